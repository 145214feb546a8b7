"""Where jobs run: in this process, or on Ray workers. The code that runs them is the same."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol, TypeVar

from rad.console import progress
from rad.hardware import thread_pool
from rad.rollout.episodes import Episodes, join
from rad.rollout.jobs import Job, Runner, Snapshot

Item = TypeVar("Item")
Result = TypeVar("Result")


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
def start_workers(count: int, device: str) -> Iterator[Workers]:
    """`count` Ray workers for the length of the block. With 0, Ray is never imported."""
    if count == 0:
        with thread_pool() as pool:
            yield InProcess(pool, device)
        return
    from rad.rollout.local_ray import local_ray

    with local_ray(count), ThreadPoolExecutor(count) as waiters:
        from rad.rollout.ray_workers import RayWorkers

        yield RayWorkers(count, device, waiters)


def run_tasks(
    work: Callable[[Item], Result], items: Sequence[Item], at_once: int, device: str
) -> Iterator[Result]:
    """So many at a time as Ray tasks, in no fixed order. With 0, in turn in this process."""
    if at_once == 0:
        yield from map(work, items)
        return
    from rad.rollout.local_ray import local_ray

    with local_ray(at_once):
        from rad.rollout.ray_tasks import ray_tasks

        yield from ray_tasks(work, items, at_once, device)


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
