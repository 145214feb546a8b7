"""Paths: polylines with evenly spaced points, addressed by arc length and leftward offset.

A path is an array with x and y in its first two columns. It runs on straight past both ends.
"""

import numpy as np
from jaxtyping import Bool, Float

from rad.physics.frames import Frame, clamp, local_from_world, norm
from rad.physics.jit import kernel, wide

SPACING = 1.0
"""Metres between the points of routes and of synthetic lanes."""

Path = Float[np.ndarray, "point column"]


@kernel
def frame_on(path: Path, spacing: float, arc: float) -> Frame:
    """The point at `arc`, with a tangent that turns smoothly from point to point."""
    last = len(path) - 1
    i = int(clamp(arc / spacing, 0.0, last - 1.0))
    share = arc / spacing - i
    blend = clamp(share, 0.0, 1.0)
    before, after = max(i - 1, 0), min(i + 2, last)
    tx = (1 - blend) * (path[i + 1, 0] - path[before, 0]) + blend * (path[after, 0] - path[i, 0])
    ty = (1 - blend) * (path[i + 1, 1] - path[before, 1]) + blend * (path[after, 1] - path[i, 1])
    length = max(norm(tx, ty), 1e-9)
    x = path[i, 0] + share * (path[i + 1, 0] - path[i, 0])
    y = path[i, 1] + share * (path[i + 1, 1] - path[i, 1])
    return Frame(x, y, tx / length, ty / length)


@kernel
def locate(path: Path, spacing: float, x: float, y: float, hint: float) -> tuple[float, float]:
    """The arc and offset of (x, y), searching from the arc `hint`.

    The search is local, so a path that doubles back or crosses itself does not confuse it.
    """
    arc, gain, previous, offset = hint, 1.0, 0.0, 0.0
    for _ in range(24):
        ahead, offset = local_from_world(frame_on(path, spacing, arc), x, y)
        if abs(ahead) < 1e-3:
            return arc + ahead, offset
        if ahead * previous < 0 and abs(ahead) > 0.5 * abs(previous):
            gain *= 0.5  # far outside a bend, full steps overshoot
        arc, previous = arc + gain * ahead, ahead
    return arc, offset


@kernel
def value_at(path: Path, spacing: float, arc: float, column: int) -> float:
    """A further column of the path, at the point nearest to `arc`."""
    return wide(path[int(clamp(arc / spacing + 0.5, 0.0, len(path) - 1.0)), column])


def arc_lengths(points: Float[np.ndarray, "point column"]) -> Float[np.ndarray, " point"]:
    steps = np.diff(points[:, :2], axis=0)
    return np.concatenate([[0.0], np.hypot(steps[:, 0], steps[:, 1]).cumsum()])


def resample(points: Float[np.ndarray, "point column"], spacing: float = SPACING) -> Path:
    """Any polyline as a path. Further columns are interpolated along with x and y."""
    arcs = arc_lengths(points)
    even = np.arange(0.0, arcs[-1] + 1e-6, spacing)
    return np.stack([np.interp(even, arcs, column) for column in points.T], axis=1)


@kernel
def simplify(
    points: Float[np.ndarray, "point 3"], keep: Bool[np.ndarray, " point"], tolerance: float
) -> None:
    """Douglas-Peucker: mark in `keep` the points needed between those already marked."""
    start = 0
    while start < len(points) - 1:
        end = start + 1
        while not keep[end]:
            end += 1
        dx, dy = points[end, 0] - points[start, 0], points[end, 1] - points[start, 1]
        dz = points[end, 2] - points[start, 2]
        scale = 1 / max(dx * dx + dy * dy, 1e-12)
        worst, farthest = tolerance**2, -1
        for i in range(start + 1, end):
            x, y = points[i, 0] - points[start, 0], points[i, 1] - points[start, 1]
            share = clamp((x * dx + y * dy) * scale, 0.0, 1.0)
            rise = 0.1 * (points[i, 2] - points[start, 2] - share * dz)  # height matters less
            error = (x - share * dx) ** 2 + (y - share * dy) ** 2 + rise**2
            if error > worst:
                worst, farthest = error, i
        if farthest < 0:
            start = end
        else:
            keep[farthest] = True
