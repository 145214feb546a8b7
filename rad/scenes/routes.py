"""Routes: where the ego is meant to go, with nothing about when.

A route is a path with the columns x, y, z and speed limit. It keeps to lane centres and runs on
past the end of the log, so it shows neither how the driver dodged nor where they stopped.
"""

import math

import numpy as np
from jaxtyping import Float

from rad.physics.boxes import distance_to
from rad.physics.frames import (
    Frame,
    clamp,
    local_from_world,
    norm,
    rotate_into,
    same_level,
    world_from_local,
)
from rad.physics.jit import Records, kernel, wide
from rad.physics.paths import SPACING, Path, resample
from rad.scenes.tables import frame_of, line_box

HEIGHT, SPEED_LIMIT = 2, 3
RUN_ON = 130
"""Metres of route beyond the end of the log."""

_SNAP = 2.2  # metres within which a point belongs to a lane
_ALIGNED = math.cos(0.6)
_JUMP = 0.4  # metres aside from one point to the next


@kernel
def nearest_lane(lanes: Records, frame: Frame, z: float, reach: float) -> int:
    """The lane segment within `reach` that best fits this place and direction, or -1."""
    best, best_cost = -1, math.inf
    for i in range(len(lanes)):
        lane = lanes[i]
        dx, dy = lane.x - frame.x, lane.y - frame.y
        if abs(dx) + abs(dy) > 1.5 * (lane.half_length + reach):
            continue
        along, across = rotate_into(frame, lane.cos, lane.sin)
        distance = distance_to(line_box(lane), frame.x, frame.y)
        cost = distance + 4 * abs(across)
        fits = distance < reach and along > _ALIGNED and same_level(lane.z - z, norm(dx, dy))
        if fits and cost < best_cost:
            best, best_cost = i, cost
    return best


@kernel
def _snapped(lanes: Records, frame: Frame, z: float) -> tuple[Frame, int]:
    index = nearest_lane(lanes, frame, z, _SNAP)
    if index < 0:
        return frame, index
    lane = frame_of(lanes[index])
    x, y = world_from_local(lane, local_from_world(lane, frame.x, frame.y)[0], 0.0)
    return Frame(x, y, lane.cos, lane.sin), index


@kernel
def _follow_lanes(track: Records, lanes: Records, out: Float[np.ndarray, "point 6"]) -> int:
    """Snap the logged path to the lanes, then walk on along them. Returns the count of points.

    Each row is a point of the route, then the cosine and sine of the direction of travel.
    """
    count, limit = 0, 0.0
    frame, z, last_x, last_y = Frame(0.0, 0.0, 1.0, 0.0), 0.0, math.inf, math.inf
    for step in range(len(track) + RUN_ON):
        if step < len(track):
            sample = track[step]
            if not sample.valid or norm(sample.x - last_x, sample.y - last_y) < SPACING:
                continue
            frame, z = frame_of(sample), wide(sample.z)
            last_x, last_y = frame.x, frame.y
        else:
            x, y = world_from_local(frame, SPACING, 0.0)
            frame = Frame(x, y, frame.cos, frame.sin)
        frame, lane = _snapped(lanes, frame, z)
        if lane >= 0:
            limit = wide(lanes[lane].speed_limit)
            z += clamp(lanes[lane].z - z, -0.1, 0.1)
        for column, value in enumerate((frame.x, frame.y, z, limit, frame.cos, frame.sin)):
            out[count, column] = value
        count += 1
    return count


def _smoothed(line: np.ndarray, points: int) -> np.ndarray:
    window, pad = np.hanning(points), points // 2
    padded = np.concatenate(
        [2 * line[0] - line[pad:0:-1], line, 2 * line[-1] - line[-2 : -pad - 2 : -1]]
    )
    return np.convolve(padded, window / window.sum(), mode="valid")


def route_from_log(track: Records, lanes: Records) -> Path:
    """The route of a vehicle whose samples, from the start of its clip on, are `track`."""
    points = np.empty((len(track) + RUN_ON, 6))
    points = points[: _follow_lanes(track, lanes, points)]
    # Snapping turns a lane change into a jump. Take the jumps out, and put them back spread wide.
    direction = points[1:, 4:] @ (1, 1j)
    aside = (np.diff(points[:, :2] @ (1, 1j)) / direction).imag
    jumps = np.append(0, 1j * direction * aside * (np.abs(aside) > _JUMP)).cumsum()
    jumps = np.column_stack([jumps.real, jumps.imag])
    path = resample(np.column_stack([points[:, :2] - jumps, points[:, 2:4], jumps]))
    for axis in range(2):
        path[:, axis] = _smoothed(path[:, axis], 9) + _smoothed(path[:, 4 + axis], 41)
    return resample(path[:, :4]).astype(np.float32)
