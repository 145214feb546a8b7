"""Contact with a logged agent or a road edge. Rewards, metrics and the choice of egos share it."""

from rad.physics.boxes import NEVER, Box, first_touch, overlap
from rad.physics.frames import norm, same_level
from rad.physics.jit import Record, Records, kernel
from rad.scenes.tables import agent_box, line_box

_KERB_TOLERANCE = 0.3  # metres by which a car's body may overhang an edge


@kernel
def relative_motion(before: Box, after: Box, old: Record, new: Record) -> tuple[float, float]:
    dx, dy = after.frame.x - before.frame.x, after.frame.y - before.frame.y
    return new.x - old.x - dx, new.y - old.y - dy


@kernel
def contact(before: Box, after: Box, z: float, agent: Record, old: Record, new: Record) -> float:
    """The fraction of a step at which the ego meets an agent, or NEVER.

    The ego moves from `before` to `after` while the agent moves from `old` to `new`. A contact
    begins with the two apart, so an agent that tracking drops on top of the ego does not count.
    """
    if not (old.valid and new.valid):
        return NEVER
    dx, dy = relative_motion(before, after, old, new)
    reach = after.half_length + after.half_width + (agent.length + agent.width) / 2
    reach += abs(dx) + abs(dy)
    if (new.x - after.frame.x) ** 2 + (new.y - after.frame.y) ** 2 > reach**2:
        return NEVER
    if not same_level(new.z - z, 0.0):
        return NEVER
    when = first_touch(after, agent_box(agent, new), dx, dy)
    return NEVER if when == NEVER or overlap(before, agent_box(agent, old)) else when


@kernel
def on_edge(ego: Box, z: float, edges: Records) -> bool:
    """Whether the ego is across a road edge of its own level."""
    body = Box(ego.frame, ego.half_length - _KERB_TOLERANCE, ego.half_width - _KERB_TOLERANCE)
    for i in range(len(edges)):
        edge = edges[i]
        dx, dy = edge.x - ego.frame.x, edge.y - ego.frame.y
        if abs(dy * edge.cos - dx * edge.sin) > ego.half_length + ego.half_width:
            continue
        if overlap(body, line_box(edge)) and same_level(edge.z - z, norm(dx, dy)):
            return True
    return False
