"""Rollout workers as RLlib `EnvRunner` actors."""

import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from queue import SimpleQueue
from typing import Any

import ray
import torch
from ray.exceptions import RayActorError, RayTaskError, WorkerCrashedError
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
        worker = ray.remote(num_cpus=1, num_gpus=gpu_share(count, device))(RolloutWorker)
        self._waiters, self._free = waiters, SimpleQueue[Any]()
        for index in range(count):
            self._free.put(worker.remote(index, kind))

    def submit(self, chunks: Sequence[Job], snapshot: Snapshot | None) -> Iterator[Episodes]:
        return self._waiters.map(self._run, chunks, itertools.repeat(ray.put(snapshot)))

    def _run(self, job: Job, snapshot: "ray.ObjectRef[Snapshot | None]") -> Episodes:
        worker = self._free.get()
        try:
            return result_of(worker.sample.remote(job=job, snapshot=snapshot))
        finally:
            self._free.put(worker)


def gpu_share(count: int, device: str) -> float:
    """How much of a GPU each of so many workers takes."""
    if pick_device(device).type != "cuda":
        return 0
    return math.floor(1e4 / math.ceil(count / torch.cuda.device_count())) / 1e4


def result_of(promise: "ray.ObjectRef[Any]") -> Any:
    try:
        return ray.get(promise)
    except RayTaskError as error:
        if isinstance(error.cause, RadError | OSError):
            raise error.cause from None
        raise
    except (RayActorError, WorkerCrashedError) as error:
        raise RadError(
            "A worker died, perhaps for lack of memory. Run the same command again."
        ) from error
