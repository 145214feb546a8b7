"""Playing out a scene's actors into a log."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, UInt8

from rad.physics.boxes import Box, overlap
from rad.physics.frames import DT, clamp, frame_at, world_from_local
from rad.physics.idm import cruise
from rad.physics.jit import Record, Records, kernel
from rad.physics.paths import SPACING, Path, frame_on, value_at
from rad.scenes.synthetic.actors import Mind
from rad.scenes.synthetic.driver import choose_lane, signal_acceleration, traffic_acceleration
from rad.scenes.synthetic.layouts import CURVATURE, SPEED_CAP

_HARDEST_BRAKING = 6.3  # under the vehicle's limit, so that the controller can follow the log
_JERK = 12.0
_STAMP = 0.25  # seconds in which a scripted driver reaches full braking
_CLEARANCE = 0.3  # metres that the reference driver must keep from everyone


class Stage(NamedTuple):
    guides: Float32[np.ndarray, "guide point 4"]
    lights: UInt8[np.ndarray, "signal step"]


@kernel
def _decide(actors: Records, index: int, stage: Stage, step: int) -> None:
    """Set an actor's acceleration and the offset that it steers for."""
    me, time = actors[index], step * DT
    guide, reference = stage.guides[me.guide], me.mind == Mind.REFERENCE
    if time >= me.shift_at:
        me.goal = me.shift_to
    elif reference:
        me.goal = choose_lane(actors, index, guide)
    cap = value_at(guide, SPACING, me.arc + me.direction * me.speed * 0.8, SPEED_CAP)
    wanted = cruise(me.speed, min(me.desired, cap)) if time >= me.wait_until else 0.0
    if me.mind != Mind.BLIND:
        wanted = min(wanted, traffic_acceleration(actors, index, guide, me.goal, reference))
    if me.signal >= 0:
        wanted = min(wanted, signal_acceleration(me, stage.lights[me.signal, step]))
    wanted = max(wanted, -_HARDEST_BRAKING)
    if time >= me.brake_at and (time - me.brake_at) % me.brake_every < me.brake_until - me.brake_at:
        wanted = min(wanted, -me.braking)
    change = max(_JERK, me.braking / _STAMP) * DT if step else math.inf
    me.acceleration = max(
        me.acceleration + clamp(wanted - me.acceleration, -change, change), -me.speed / DT
    )


@kernel
def _move(me: Record, guide: Path) -> None:
    stretch = 1 - value_at(guide, SPACING, me.arc, CURVATURE) * me.offset
    me.arc += me.direction * (me.speed + me.acceleration * DT / 2) * DT / stretch
    me.speed = max(me.speed + me.acceleration * DT, 0.0)
    wanted = clamp(1.2 * (me.goal - me.offset), -me.agility, me.agility)
    limit = 0.25 * me.speed  # a car cannot slide sideways
    me.drift = clamp(
        me.drift + clamp(wanted - me.drift, -1.6 * me.agility * DT, 1.6 * me.agility * DT),
        -limit,
        limit,
    )
    me.offset += me.drift * DT


@kernel
def _place(me: Record, guide: Path) -> None:
    frame = frame_on(guide, SPACING, me.arc)
    me.x, me.y = world_from_local(frame, 0.0, me.offset)
    along = me.direction * me.speed
    me.vx = along * frame.cos - me.drift * frame.sin
    me.vy = along * frame.sin + me.drift * frame.cos
    me.heading = math.atan2(me.direction * frame.sin, me.direction * frame.cos)
    me.heading += me.direction * math.atan2(me.drift, max(me.speed, 2.0))


@kernel
def _crashed(actors: Records) -> bool:
    for i in range(len(actors)):
        a = actors[i]
        margin = _CLEARANCE if a.mind == Mind.REFERENCE else 0.0
        for j in range(i + 1, len(actors)):
            b = actors[j]
            if (a.x - b.x) ** 2 + (a.y - b.y) ** 2 < (
                2 + (a.length + b.length) / 2
            ) ** 2 and overlap(
                Box(frame_at(a.x, a.y, a.heading), a.length / 2 + margin, a.width / 2 + margin),
                Box(frame_at(b.x, b.y, b.heading), b.length / 2, b.width / 2),
            ):
                return True
    return False


@kernel
def play(actors: Records, stage: Stage, log: Float[np.ndarray, "actor step 5"]) -> bool:
    """Fill `log` with x, y, heading, vx and vy. Returns False, early, if any two actors crash."""
    for step in range(log.shape[1]):
        for i in range(len(actors)):
            me = actors[i]
            me.hidden = step * DT < me.hidden_until
            _place(me, stage.guides[me.guide])
            for column, value in enumerate((me.x, me.y, me.heading, me.vx, me.vy)):
                log[i, step, column] = value
        if _crashed(actors):
            return False
        for i in range(len(actors)):
            _decide(actors, i, stage, step)
        for i in range(len(actors)):
            _move(actors[i], stage.guides[actors[i].guide])
    return True
