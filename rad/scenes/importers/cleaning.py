"""What the readers share: tracks from raw arrays, stop lines, and road edges from areas."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import shapely
from jaxtyping import Float

from rad.errors import RadError
from rad.scenes.scene import Kind, Lane, Light, Points, RoadMap, Signal, Tracks

KINDS = {"vehicle": Kind.VEHICLE, "pedestrian": Kind.PEDESTRIAN, "cyclist": Kind.CYCLIST}
WAYMO_LIGHTS = {
    "unknown": Light.UNKNOWN,
    "arrow_stop": Light.RED,
    "arrow_caution": Light.YELLOW,
    "arrow_go": Light.GREEN,
    "stop": Light.RED,
    "caution": Light.YELLOW,
    "go": Light.GREEN,
    "flashing_stop": Light.STOP_SIGN,
    "flashing_caution": Light.YELLOW,
}
"""In the order of their codes."""

_SMALLEST = 0.1  # metres
_MOST_TURNS = 3  # Waymo's headings pass ±π, but degrees go much further
_SEAM = 0.15  # metres; narrower gaps between areas are not off the road
_JOINED = 1.0  # metres between one lane's end and the next one's start
_GATE = np.array([0.7 + 2.4j, 0.7 - 2.4j, -0.7 - 2.4j, -0.7 + 2.4j])


def tracks_of(
    ids: Sequence[Any],
    kinds: Sequence[int],
    states: Float[np.ndarray, "agent step 9"],
    lanes: Iterable[Lane],
) -> Tracks:
    """From rows of x, y, z, heading, vx, vy, length, width and validity. Sizes become medians."""
    valid = states[..., 8] > 0
    if (np.abs(states[..., 3][valid]) > 2 * np.pi * _MOST_TURNS).any():
        raise RadError("its headings look like degrees. Convert them to radians")
    sizes = np.sort(np.where(valid[..., None], states[..., 6:8], np.inf), axis=1)
    # Without heights in the map, those of the tracks have nothing to agree with.
    axes = 3 if any(lane.centre[:, 2].any() for lane in lanes) else 2
    return Tracks(
        ids=[str(each) for each in ids],
        kinds=np.array(kinds),
        size=np.maximum(sizes[np.arange(len(ids)), valid.sum(axis=1) // 2], _SMALLEST),
        position=states[..., :axes],
        heading=states[..., 3],
        velocity=states[..., 4:6],
        valid=valid,
    )


def stop_line(lane: Lane, lights: np.ndarray, place: Any = None, at_end: bool = False) -> Signal:
    """It faces along the lane's first or last stretch, and by default stands there."""
    dx, dy, _ = np.diff(lane.centre, axis=0)[-at_end]
    return Signal(lane.centre[-at_end] if place is None else place, math.atan2(dy, dx), lights)


def road_within(areas: Sequence[Points], lanes: Sequence[Lane]) -> RoadMap:
    """For formats that give drivable areas in place of edges.

    Where a lane runs off the map, the outline of the areas is left open.
    """
    flat = [np.asarray(area, float)[:, :2] for area in areas if len(area) > 2]
    if not all(np.abs(area).max() < 1e8 for area in flat):
        raise RadError("a drivable area has a point that is not finite, or absurdly far away")
    grown = shapely.buffer(
        shapely.make_valid([*map(shapely.Polygon, flat)]), _SEAM, join_style="mitre"
    )
    whole = shapely.union_all(grown).buffer(-_SEAM, join_style="mitre")
    edges = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(whole))]
    tips = np.array([lane.centre[[0, 1, -1, -2], :2] @ (1, 1j) for lane in lanes]).reshape(-1, 2, 2)
    gates = []
    for ours, theirs in ((tips[:, 0], tips[:, 1, 0]), (tips[:, 1], tips[:, 0, 0])):
        for tip, inner in ours:
            if np.abs(theirs - tip).min() > _JOINED:
                corners = tip + _GATE * np.exp(1j * np.angle(tip - inner))
                gates.append(np.column_stack([corners.real, corners.imag]))
    return RoadMap(lanes, edges, gates)
