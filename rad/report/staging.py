"""A clip of an exhibit, made ready to paint."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from rad.report.drawing import Drawing, draw
from rad.report.exhibits import Exhibit
from rad.report.views import Palette, Pictures, Views, observed, references


class Bev(NamedTuple):
    steps: Int[np.ndarray, " decision"]
    """At which any take decided."""
    references: Pictures
    views: list[Views]
    """Of each take."""


def row_of(exhibit: Exhibit, clip: int) -> int:
    """Rows are sorted by id, alike on every side."""
    return int(exhibit.sides[-1].rows["clip"].searchsorted(exhibit.pack.clip_ids[clip]))


def drawing_of(exhibit: Exhibit, clip: int) -> Drawing:
    (scene,), row = exhibit.pack.select(np.array([clip])), row_of(exhibit, clip)
    episodes = [
        (side.label, side.episodes[clip], bool(side.rows["at_fault_collision"][row]))
        for side in exhibit.sides
    ]
    return draw(scene, episodes)


def bev_of(exhibit: Exhibit, clip: int) -> Bev:
    """Drawn again from the recorded poses, by the code that drew them for the planner."""
    sides = exhibit.sides
    steps = np.unique(np.concatenate([side.episodes[clip].decided_at for side in sides]))
    maps = references(exhibit.observer(sides[-1]), clip, steps)
    palette = Palette.of(maps, exhibit.observer(sides[-1]).features.signature)
    views = [observed(exhibit.observer(side), clip, side.episodes[clip], palette) for side in sides]
    return Bev(steps, palette.pictures(maps), views)
