"""Whole pieces of work, such as training runs, as Ray tasks."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import ray

from rad.rollout.ray_workers import gpu_share, result_of

Item = TypeVar("Item")
Result = TypeVar("Result")


def ray_tasks(
    work: Callable[[Item], Result], items: Sequence[Item], at_once: int, device: str
) -> Iterator[Result]:
    """The results as they finish. Each task has one core, and a fresh process."""
    share = gpu_share(at_once, device)
    task = ray.remote(num_cpus=1, num_gpus=share, max_calls=1)(lambda item: work(item))
    waiting, running = list(reversed(items)), list[ray.ObjectRef]()
    while waiting or running:
        while waiting and len(running) < at_once:
            running.append(task.remote(waiting.pop()))
        (done,), running = ray.wait(running)
        yield result_of(done)
