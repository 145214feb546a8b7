"""Making scenes on every core, in order."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from joblib import Parallel, delayed

from rad.console import progress
from rad.cores import cores


def each_made[Item, Result](
    make: Callable[[Item], Result], items: Sequence[Item], alone: int, label: str, unit: str
) -> Iterator[Result]:
    """`make` of each item, with a progress bar.

    Up to `alone` items do not repay starting processes. The first item is always made here, so that
    the processes find the kernels compiled.
    """
    with progress(label, len(items), unit) as bar:
        bar.update()
        yield make(items[0])
        processes, follow = cores() if len(items) > alone else 1, partial(_follow, os.getpid())
        pool = Parallel(processes, return_as="generator", max_nbytes=None, initializer=follow)
        for result in pool(map(delayed(make), items[1:])):
            bar.update()
            yield result


def _follow(parent: int) -> None:
    """End this process when its parent ends, even by `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
