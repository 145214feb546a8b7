"""Observations of logged moments, for trying a planner from Python."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from rad.bevwarp.features import open_features
from rad.bevwarp.grid import Grid
from rad.bevwarp.observer import Observation, Observer
from rad.bevwarp.state import logged_state
from rad.errors import RadError
from rad.evaluation.suites import open_suite
from rad.factories import forget_made
from rad.scenes.pack import Pack


def observe(
    suite: str | os.PathLike[str] | Pack,
    clips: Sequence[int],
    step: int = 0,
    grid: Grid | None = None,
    features: str | os.PathLike[str] = "raster",
) -> Observation:
    """What a planner sees in these clips of a suite or pack, `step` tenths of a second in."""
    pack = suite if isinstance(suite, Pack) else open_suite(Path(suite))
    rows = np.array(clips, ndmin=1)
    if rows.ndim > 1 or rows.dtype.kind not in "iu" or not ((rows >= 0) & (rows < len(pack))).all():
        raise RadError(f"clips must be one or more numbers from 0 to {len(pack) - 1}.")
    if step not in range((last := pack.tables.clips["steps"][rows].min()) + 1):
        raise RadError(f"step={step!r} is not a step of these clips. Choose from 0 to {last}.")
    forget_made()
    source = open_features(str(features), device := torch.device("cpu"))
    source.require(pack, rows)
    observer = Observer(pack, grid or Grid(), "warp", device, source)
    return observer.observe(logged_state(pack, rows, step))
