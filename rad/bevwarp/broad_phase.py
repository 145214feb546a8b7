"""The broad phase: once for each latch, rule out the agents and edges that it cannot meet."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from rad.bevwarp.traffic import CATCH_UP
from rad.physics.boxes import Box, distance_to, extent, overlap
from rad.physics.frames import Frame, local_from_world, world_from_local
from rad.physics.jit import Record, Records, kernel, wide
from rad.scenes.tables import SceneTables, agent_box, line_box


class Sweep(NamedTuple):
    """The ranges, in some frame, of a moving box's centre, and its largest extents."""

    back: float = math.inf
    front: float = -math.inf
    right: float = math.inf
    left: float = -math.inf
    along: float = 0.0
    across: float = 0.0


NO_SWEEP = Sweep()


@kernel
def widened(sweep: Sweep, frame: Frame, box: Box) -> Sweep:
    x, y = local_from_world(frame, box.frame.x, box.frame.y)
    along = max(sweep.along, extent(box, frame.cos, frame.sin))
    across = max(sweep.across, extent(box, -frame.sin, frame.cos))
    return Sweep(
        min(sweep.back, x),
        max(sweep.front, x),
        min(sweep.right, y),
        max(sweep.left, y),
        along,
        across,
    )


@kernel
def enclosing(sweep: Sweep, frame: Frame) -> Box:
    x, y = world_from_local(frame, (sweep.back + sweep.front) / 2, (sweep.right + sweep.left) / 2)
    half_length = (sweep.front - sweep.back) / 2 + sweep.along
    return Box(
        Frame(x, y, frame.cos, frame.sin),
        half_length,
        (sweep.left - sweep.right) / 2 + sweep.across,
    )


@kernel
def swept(agent: Record, track: Records, frame: Frame) -> Box:
    """A box, turned like `frame`, around every sighting of an agent. It needs one or more."""
    sweep = NO_SWEEP
    for step in range(len(track)):
        if track[step].valid:
            sweep = widened(sweep, frame, agent_box(agent, track[step]))
    return enclosing(sweep, frame)


@kernel
def _may_enter(agent: Record, track: Records, area: Box) -> bool:
    for step in range(len(track)):
        first = track[step]
        if first.valid:  # which is enough to rule out most agents
            reach = (agent.length + agent.width) / 2 + CATCH_UP * agent.stride * (len(track) - step)
            within = distance_to(area, wide(first.x), wide(first.y)) <= reach
            return within and overlap(area, swept(agent, track, area.frame))
    return False


@kernel
def agents_near(
    scene: SceneTables, ego: int, first: int, last: int, area: Box, found: Int[np.ndarray, " agent"]
) -> int:
    """List in `found` the agents that may enter `area` between two steps. Returns how many."""
    count = 0
    for j in range(len(scene.agents)):
        if j != ego and _may_enter(scene.agents[j], scene.samples[j, first : last + 1], area):
            found[count] = j
            count += 1
    return count


@kernel
def touches(edge: Record, area: Box) -> bool:
    reach = edge.half_length + area.half_length + area.half_width
    apart = max(abs(edge.x - area.frame.x), abs(edge.y - area.frame.y))
    return apart < reach and overlap(area, line_box(edge))


@kernel
def edges_near(edges: Records, area: Box) -> bool:
    for i in range(len(edges)):  # noqa: SIM110 (kernels have no generators)
        if touches(edges[i], area):
            return True
    return False


@kernel
def segments_near(segments: Records, area: Box, found: Records) -> int:
    """Copy to `found` those that touch `area`. Returns how many."""
    count = 0
    for i in range(len(segments)):
        if touches(segments[i], area):
            found[count] = segments[i]
            count += 1
    return count
