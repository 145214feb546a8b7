"""Rollout workers as RLlib `EnvRunner` actors."""

import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from queue import SimpleQueue
from typing import Any

import ray
import torch
from ray.exceptions import RayActorError, RayTaskError
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.env.env_runner import EnvRunner

from rad.errors import RadError
from rad.hardware import keep_freed_memory, pick_device
from rad.rollout.episodes import Episodes
from rad.rollout.jobs import Job, Runner, Snapshot


class RolloutWorker(EnvRunner):
    """A `Runner` on one thread. Its `sample` returns whole groups of episodes, as arrays."""

    def __init__(self, index: int, device: str) -> None:
        super().__init__(config=AlgorithmConfig(), worker_index=index)
        torch.set_num_threads(1)
        keep_freed_memory()
        self._runner = Runner(device)

    def sample(self, *, job: Job, snapshot: Snapshot | None) -> Episodes:
        return self._runner.run(job, snapshot)

    def assert_healthy(self) -> None:
        assert self._runner

    def get_spaces(self) -> dict[str, Any]:
        """None: the planner is not an RLModule, and takes whole batches of typed observations."""
        return {}


class RayWorkers:
    """Each chunk goes to whichever worker is free. `waiters` needs a thread for each worker."""

    def __init__(self, count: int, device: str, waiters: Executor) -> None:
        kind = pick_device(device).type
        gpus = 1 / math.ceil(count / torch.cuda.device_count()) if kind == "cuda" else 0
        worker = ray.remote(num_cpus=1, num_gpus=math.floor(gpus * 1e4) / 1e4)(RolloutWorker)
        self._waiters, self._free = waiters, SimpleQueue[Any]()
        for index in range(count):
            self._free.put(worker.remote(index, kind))

    def submit(self, chunks: Sequence[Job], snapshot: Snapshot | None) -> Iterator[Episodes]:
        return self._waiters.map(self._run, chunks, itertools.repeat(ray.put(snapshot)))

    def _run(self, job: Job, snapshot: "ray.ObjectRef[Snapshot | None]") -> Episodes:
        worker = self._free.get()
        try:
            return _result(worker.sample.remote(job=job, snapshot=snapshot))
        finally:
            self._free.put(worker)


def _result(promise: "ray.ObjectRef[Episodes]") -> Episodes:
    try:
        return ray.get(promise)
    except RayTaskError as error:
        if isinstance(error.cause, RadError):
            raise error.cause from None
        raise
    except RayActorError as error:
        raise RadError(
            "A rollout worker died, perhaps for lack of memory. Run the same command again."
        ) from error
