"""Whole pieces of work, such as training runs, as Ray tasks."""

import threading
from collections.abc import Callable, Iterator, Sequence

import ray
from ray.exceptions import NodeDiedError, OutOfMemoryError, WorkerCrashedError
from tqdm import tqdm

from rad.cluster.remote import gpu_share, granted_device, naming_the_node, result_of
from rad.errors import RadError

_RETRIES = 10  # after its process or its node has died


def ray_tasks[Item, Result](
    work: Callable[[Item, str], Result], items: Sequence[Item], at_once: int, device: str
) -> Iterator[Result]:
    """`work` of each item and a device, as they finish. Each has one core, and a fresh process."""

    @ray.remote(num_cpus=1, num_gpus=gpu_share(at_once, device), max_calls=1, max_retries=_RETRIES)
    def task(item: Item) -> Result:
        # tqdm's own lock starts a helper process, and Python warns of a leak when Ray ends that.
        tqdm.set_lock(threading.RLock())
        with naming_the_node():
            return work(item, granted_device())

    waiting, running = list(reversed(items)), list[ray.ObjectRef]()
    while waiting or running:
        while waiting and len(running) < at_once:
            running.append(task.remote(waiting.pop()))
        (done,), running = ray.wait(running)
        try:
            yield result_of(done)
        except (WorkerCrashedError, NodeDiedError, OutOfMemoryError) as error:
            raise RadError(
                "A trial's process died again and again, perhaps for lack of memory. "
                "Run the same command with fewer workers=."
            ) from error
