"""A run's curves, read back from its TensorBoard files."""

import math
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator

from rad.report.plots import Series

_MOST_POINTS = 60


def read_curves(run: Path) -> dict[str, Series]:
    """By tag. Steps that were repeated after a stop count once, and long curves are averaged."""
    if not (run / "tensorboard").is_dir():
        return {}
    events = EventAccumulator(str(run / "tensorboard"), {SCALARS: 0}, purge_orphaned_data=False)
    events.Reload()

    def curve(tag: str) -> Series:
        points = np.array(sorted({each.step: each.value for each in events.Scalars(tag)}.items()))
        size = math.ceil(len(points) / _MOST_POINTS)
        parts = np.split(points, range(size, len(points), size))
        return Series(*np.array([part.mean(axis=0) for part in parts]).T)

    return {tag: curve(tag) for tag in events.Tags()["scalars"]}
