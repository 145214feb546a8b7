"""Oriented boxes and the one overlap test that all geometry shares."""

import math
from typing import NamedTuple

from rad.physics.frames import Frame, local_from_world, norm, rotate_into
from rad.physics.jit import kernel

NEVER = math.inf


class Box(NamedTuple):
    frame: Frame
    half_length: float
    half_width: float


@kernel
def segment_box(x0: float, y0: float, x1: float, y1: float) -> Box:
    """A line segment of non-zero length, as a box with no width."""
    dx, dy = x1 - x0, y1 - y0
    length = norm(dx, dy)
    return Box(Frame(x0 + dx / 2, y0 + dy / 2, dx / length, dy / length), length / 2, 0.0)


@kernel
def extent(box: Box, x: float, y: float) -> float:
    """How far the box reaches from its centre along the unit vector (x, y)."""
    along, across = rotate_into(box.frame, x, y)
    return box.half_length * abs(along) + box.half_width * abs(across)


@kernel
def distance_to(box: Box, x: float, y: float) -> float:
    along, across = local_from_world(box.frame, x, y)
    return norm(max(abs(along) - box.half_length, 0.0), max(abs(across) - box.half_width, 0.0))


@kernel
def first_touch(a: Box, b: Box, dx: float, dy: float) -> float:
    """When `b`, sliding by (dx, dy) to where it is now, first touches `a`.

    Returns the fraction of the slide, or NEVER. This is the separating-axis test in continuous
    time, so a small fast box cannot pass through between two steps.
    """
    first, last = 0.0, 1.0
    p, q = a.frame, b.frame
    for x, y in ((-p.sin, p.cos), (p.cos, p.sin), (-q.sin, q.cos), (q.cos, q.sin)):
        reach = extent(a, x, y) + extent(b, x, y)
        slide = dx * x + dy * y
        start = (q.x - p.x) * x + (q.y - p.y) * y - slide
        if min(start, start + slide) > reach or max(start, start + slide) < -reach:
            return NEVER
        if abs(slide) > 1e-12:
            enter, leave = (-reach - start) / slide, (reach - start) / slide
            first, last = max(first, min(enter, leave)), min(last, max(enter, leave))
    return first if first <= last else NEVER


@kernel
def overlap(a: Box, b: Box) -> bool:
    return first_touch(a, b, 0.0, 0.0) < NEVER
