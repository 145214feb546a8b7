"""Frames, units and time. Everything else follows these conventions.

Units are metres, seconds and radians. Frames are right-handed: a heading turns anticlockwise
from +x, and a vehicle's frame has x forward and y to its left. Every pose is that of the centre
of a box.
"""

import inspect
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rad.physics.jit import kernel, wide

DT = 0.1
"""Seconds per simulation step."""

_CLEARANCE = 3.0  # height between two levels of road
_GRADE = 0.1  # steepest slope along one level


class Frame(NamedTuple):
    """An origin, and the direction of the x axis."""

    x: float
    y: float
    cos: float
    sin: float


@kernel
def frame_at(x: float, y: float, heading: float) -> Frame:
    return Frame(wide(x), wide(y), math.cos(wide(heading)), math.sin(wide(heading)))


@kernel
def rotate_into(frame: Frame, x: float, y: float) -> tuple[float, float]:
    """A world vector in the axes of `frame`."""
    return frame.cos * x + frame.sin * y, frame.cos * y - frame.sin * x


@kernel
def local_from_world(frame: Frame, x: float, y: float) -> tuple[float, float]:
    return rotate_into(frame, x - frame.x, y - frame.y)


@kernel
def world_from_local(frame: Frame, x: float, y: float) -> tuple[float, float]:
    return frame.x + frame.cos * x - frame.sin * y, frame.y + frame.sin * x + frame.cos * y


@kernel
def wrap(angle: float) -> float:
    """The same angle in [-pi, pi)."""
    return (angle + math.pi) % (2 * math.pi) - math.pi


wrap_all: Callable[[np.ndarray], np.ndarray] = inspect.unwrap(wrap)
"""The same function uncompiled, for arrays."""


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def norm(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@kernel
def same_level(rise: float, distance: float) -> bool:
    """Whether a thing `rise` above us and `distance` away is on our road, not on an overpass."""
    return abs(rise) < _CLEARANCE + _GRADE * distance
