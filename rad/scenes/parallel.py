"""Making scenes on every core, in order."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed

from rad.console import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def each_made(
    make: Callable[[Item], Result], items: Sequence[Item], alone: int, label: str, unit: str
) -> Iterator[Result]:
    """`make` of each item, with a progress bar.

    Up to `alone` items do not repay starting processes. The first item is always made here, so that
    the processes find the kernels compiled.
    """
    with progress(label, len(items), unit) as bar:
        bar.update()
        yield make(items[0])
        pool = Parallel(-1 if len(items) > alone else 1, return_as="generator", max_nbytes=None)
        for result in pool(map(delayed(make), items[1:])):
            bar.update()
            yield result
