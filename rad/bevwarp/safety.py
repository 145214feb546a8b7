"""Time to collision, blame, and running red lights."""

import math

import numpy as np
from jaxtyping import Int

from rad.physics.bicycle import HALF_WHEELBASE
from rad.physics.boxes import NEVER, Box, extent, first_touch
from rad.physics.frames import (
    DT,
    Frame,
    frame_at,
    local_from_world,
    norm,
    same_level,
    world_from_local,
)
from rad.physics.jit import Record, Records, kernel, wide
from rad.scenes.contact import contact
from rad.scenes.routes import nearest_lane
from rad.scenes.scene import Kind, Light
from rad.scenes.tables import SceneTables, agent_box, frame_of

_STOPPED = 0.05  # m/s
_BEHIND = math.radians(150)
HALF_LANE = 1.85  # metres; maps give centre lines, not widths
_SAME_WAY = math.cos(math.radians(45))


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
    limit: float,
) -> tuple[float, int]:
    """Eq. 12: when the ego, held at its speed and heading, would meet a logged agent, and which."""
    least, threat = limit, -1
    for j in near:
        before = ego
        for k in range(samples.shape[1] - 1 - step):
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
    index = nearest_lane(lanes, ego.frame, z, HALF_LANE)
    if index < 0:
        return len(lanes) == 0
    lane = frame_of(lanes[index])
    offset = local_from_world(lane, ego.frame.x, ego.frame.y)[1]
    return abs(offset) + extent(ego, -lane.sin, lane.cos) < HALF_LANE


@kernel
def bearing(ego: Box, sample: Record) -> float:
    """The angle from the ego's heading to an agent, at the rear axle."""
    rear_axle = moved(ego, -2 * HALF_WHEELBASE * ego.half_length).frame
    x, y = local_from_world(rear_axle, wide(sample.x), wide(sample.y))
    return math.atan2(y, x)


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
    if abs(bearing(ego, sample)) > _BEHIND:
        return False
    front_edge = Box(moved(ego, ego.half_length).frame, 0.0, ego.half_width)
    if first_touch(front_edge, agent_box(agent, sample), dx, dy) < NEVER:
        return True
    return state.offroad or not _within_one_lane(lanes, ego, z)


@kernel
def runs_red(scene: SceneTables, step: int, before: Box, after: Box, z: float) -> bool:
    """Whether the ego's nose crosses a stop line that faces it and shows red.

    Lanes that fork share a stop line. It is run only if none of them may go.
    """
    old, new = moved(before, before.half_length).frame, moved(after, after.half_length).frame
    reach = HALF_LANE + abs(new.x - old.x) + abs(new.y - old.y)
    red = False
    for k in range(len(scene.signals)):
        signal, light = scene.signals[k], scene.lights[k, step]
        if max(abs(signal.x - new.x), abs(signal.y - new.y)) > reach:
            continue
        line = frame_at(signal.x, signal.y, signal.heading)
        past, aside = local_from_world(line, new.x, new.y)
        crossed = local_from_world(line, old.x, old.y)[0] < 0 <= past and abs(aside) < HALF_LANE
        facing = line.cos * new.cos + line.sin * new.sin > _SAME_WAY
        if crossed and facing and same_level(signal.z - z, 0.0):
            if light in (Light.GREEN.value, Light.YELLOW.value):
                return False
            red |= light == Light.RED.value
    return red
