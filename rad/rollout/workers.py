"""Where jobs run: in this process, or on Ray workers. The code that runs them is the same."""

import itertools
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from typing import Protocol

from rad.cluster.config import PlaceSettings
from rad.cluster.connection import connected
from rad.console import progress
from rad.hardware import thread_pool
from rad.rollout.episodes import Episodes, join
from rad.rollout.jobs import Job, Runner, Snapshot


class Workers(Protocol):
    def submit(self, chunks: Sequence[Job], snapshot: Snapshot | None) -> Iterator[Episodes]:
        """Hand over chunks and return at once. The iterator waits for each result, in order."""


class InProcess:
    """A runner on each thread of a pool."""

    def __init__(self, pool: Executor, device: str) -> None:
        self._pool, self._device, self._own = pool, device, threading.local()

    def submit(self, chunks: Sequence[Job], snapshot: Snapshot | None) -> Iterator[Episodes]:
        return self._pool.map(self._run, chunks, itertools.repeat(snapshot))

    def _run(self, job: Job, snapshot: Snapshot | None) -> Episodes:
        if not hasattr(self._own, "runner"):
            self._own.runner = Runner(self._device)
        return self._own.runner.run(job, snapshot)


@contextmanager
def start_workers(place: PlaceSettings, reserved_gpus: int = 0) -> Iterator[Workers]:
    """Workers for the length of the block. With none, Ray is never imported."""
    if (count := place.worker_count) == 0:
        with thread_pool() as pool:
            yield InProcess(pool, place.device)
        return
    with connected(place, count):
        from rad.rollout.ray_workers import RayWorkers

        with closing(RayWorkers(count, place.device, place.ray.timeout, reserved_gpus)) as workers:
            yield workers


def run_job(
    workers: Workers, job: Job, snapshot: Snapshot | None, label: str | None = None
) -> Episodes:
    """Run a whole job and wait for it, with a progress bar if it has a label."""
    results = workers.submit(list(job.chunks()), snapshot)
    if label is None:
        return join(list(results))
    parts = []
    with progress(label, len(job.clips), "clips") as bar:
        for part in results:
            parts.append(part)
            bar.update(len(part.final) // job.group)
    return join(parts)
