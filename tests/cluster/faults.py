"""Workers that die, hang, fail or come late, all on one private Ray: python -m … PACK"""

import sys
import threading

import numpy as np
import pytest

import rad
from rad.cluster.config import PlaceSettings
from rad.cluster.connection import connected
from rad.evaluation.policies import driver_named
from rad.rollout.config import DrivingSettings
from rad.rollout.jobs import Job
from rad.rollout.workers import run_job, start_workers


def drive(workers, policy, pack=None):
    pack = pack or rad.Pack(sys.argv[1])
    job = Job(pack, np.arange(len(pack)), driver_named(policy), DrivingSettings(), 0)
    return run_job(workers, job, None).final


def one_worker():
    return start_workers(PlaceSettings(workers=1, device="cpu"))


with start_workers(PlaceSettings()) as here:
    expected = drive(here, "examples.careful:make")

with connected(PlaceSettings(), cpus=1):
    import ray

    @ray.remote(num_cpus=1)
    class Occupant:
        def arrive(self):
            pass

    ray.get((occupant := Occupant.remote()).arrive.remote())
    threading.Timer(2, ray.kill, [occupant]).start()
    with one_worker() as workers:
        assert np.array_equal(drive(workers, "tests.policies:dying_once"), expected)
        workers._timeout = 8.0  # now that the kernels are compiled
        assert np.array_equal(drive(workers, "tests.policies:hanging_once"), expected)
        with pytest.raises(rad.RadError, match=r"Return a tensor of the shape \(22, 8, 2\)"):
            drive(workers, "tests.policies:misshapen")

    with one_worker() as workers, pytest.raises(rad.RadError, match=r"On the node .* is not the"):
        (other := rad.Pack(sys.argv[1])).fingerprint = "0" * 64
        drive(workers, "expert", other)

    from rad.rollout import ray_workers

    ray_workers._MOST_LOSSES = 2
    with one_worker() as workers, pytest.raises(rad.RadError, match="2 workers in turn failed"):
        drive(workers, "tests.policies:always_dying")
