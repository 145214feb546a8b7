"""Progress bars and notices. Both go to stderr, which leaves stdout to results."""

import sys
from typing import Any

from tqdm import tqdm


def progress(label: str, total: int, unit: str, done: int = 0) -> Any:
    """A progress bar. Outside a terminal it redraws rarely, so that logs stay short."""
    interval = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        unit=f" {unit}",
        mininterval=interval,
        maxinterval=2 * interval,
        smoothing=0.05,
    )


def say(message: str) -> None:
    """Print a notice without tearing a progress bar."""
    tqdm.write(message, file=sys.stderr)
