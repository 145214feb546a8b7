"""Collisions with logged agents, time to collision, and blame."""

import math

import numpy as np
from jaxtyping import Int

from rad.bevwarp.state import TTC_LIMIT
from rad.physics.bicycle import HALF_WHEELBASE
from rad.physics.boxes import NEVER, Box, extent, first_touch
from rad.physics.frames import DT, Frame, local_from_world, norm, world_from_local
from rad.physics.jit import Record, Records, kernel, wide
from rad.scenes.contact import contact
from rad.scenes.routes import nearest_lane
from rad.scenes.scene import Kind
from rad.scenes.tables import agent_box, frame_of

TTC_STEPS = round(TTC_LIMIT / DT)

_STOPPED = 0.05  # m/s
_BEHIND = math.radians(150)
_HALF_LANE = 1.85  # metres; maps give centre lines, not widths


@kernel
def moved(box: Box, distance: float) -> Box:
    """The box, `distance` further along its heading."""
    x, y = world_from_local(box.frame, distance, 0.0)
    return Box(Frame(x, y, box.frame.cos, box.frame.sin), box.half_length, box.half_width)


@kernel
def time_to_collision(
    agents: Records,
    samples: Records,
    near: Int[np.ndarray, " agent"],
    step: int,
    ego: Box,
    z: float,
    speed: float,
) -> tuple[float, int]:
    """Eq. 12: when the ego, held at its speed and heading, would meet a logged agent, and which."""
    least, threat = TTC_LIMIT, -1
    for j in near:
        before = ego
        for k in range(min(TTC_STEPS, samples.shape[1] - 1 - step)):
            if k * DT >= least:
                break
            after = moved(ego, speed * (k + 1) * DT)
            when = contact(
                before, after, z, agents[j], samples[j, step + k], samples[j, step + k + 1]
            )
            if when < NEVER and (k + when) * DT < least:
                least, threat = (k + when) * DT, j
            before = after
    return least, threat


@kernel
def _within_one_lane(lanes: Records, ego: Box, z: float) -> bool:
    index = nearest_lane(lanes, ego.frame, z, _HALF_LANE)
    if index < 0:
        return len(lanes) == 0
    lane = frame_of(lanes[index])
    offset = local_from_world(lane, ego.frame.x, ego.frame.y)[1]
    return abs(offset) + extent(ego, -lane.sin, lane.cos) < _HALF_LANE


@kernel
def is_at_fault(
    state: Record,
    ego: Box,
    z: float,
    agent: Record,
    sample: Record,
    lanes: Records,
    dx: float,
    dy: float,
) -> bool:
    """nuPlan's rules of blame. The first that applies decides.

    During the step of the contact the agent moved by (dx, dy) relative to the ego.
    """
    if state.speed <= _STOPPED:
        return False
    if agent.kind == Kind.OBJECT or norm(wide(sample.vx), wide(sample.vy)) <= _STOPPED:
        return True
    rear_axle = moved(ego, -2 * HALF_WHEELBASE * ego.half_length).frame
    x, y = local_from_world(rear_axle, wide(sample.x), wide(sample.y))
    if abs(math.atan2(y, x)) > _BEHIND:
        return False
    front_edge = Box(moved(ego, ego.half_length).frame, 0.0, ego.half_width)
    if first_touch(front_edge, agent_box(agent, sample), dx, dy) < NEVER:
        return True
    return state.offroad or not _within_one_lane(lanes, ego, z)
