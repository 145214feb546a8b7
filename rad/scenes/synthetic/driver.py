"""The reference driver, and the simpler drivers around it.

A driver sees only the present: where the others are, and how fast they move. It never reads
their scripts.
"""

import math
from typing import NamedTuple

from rad.physics.frames import clamp, frame_at, rotate_into
from rad.physics.idm import follow
from rad.physics.jit import Record, Records, kernel
from rad.physics.paths import SPACING, Path, frame_on, locate
from rad.scenes.scene import Light

_SIGHT = 70.0  # metres
_FORESIGHT, _GLANCE = 4.0, 0.4  # seconds
_SIDE_MARGIN = 0.4  # metres
_LANE_CHANGE_GAIN = 0.5  # m/s^2


class Sighting(NamedTuple):
    """Another actor, relative to a driver's own position along its guide."""

    ahead: float
    offset: float
    speed: float
    drift: float
    length_reach: float
    """Centres closer than this along the guide, and than `side_reach` across it, touch."""
    side_reach: float


@kernel
def _sight(me: Record, other: Record, guide: Path, seconds: float, hint: float) -> Sighting:
    """Where `other` will be in `seconds`, if it carries on as it moves now."""
    if other.guide == me.guide:
        speed, drift = other.speed * other.direction, other.drift
        arc, offset = other.arc + speed * seconds, other.offset + drift * min(seconds, 1.5)
        along, across = 1.0, abs(drift) / max(other.speed, 1.0)
    else:
        x, y = other.x + other.vx * seconds, other.y + other.vy * seconds
        arc, offset = locate(guide, SPACING, x, y, hint)
        frame, facing = frame_on(guide, SPACING, arc), frame_at(0.0, 0.0, other.heading)
        speed, drift = rotate_into(frame, other.vx, other.vy)
        along, across = rotate_into(frame, facing.cos, facing.sin)
    return Sighting(
        (arc - me.arc) * me.direction,
        offset,
        speed * me.direction,
        drift,
        (me.length + abs(along) * other.length + abs(across) * other.width) / 2,
        (me.width + abs(across) * other.length + abs(along) * other.width) / 2 + _SIDE_MARGIN,
    )


@kernel
def _in_sight(me: Record, other: Record) -> bool:
    return not other.hidden and (other.x - me.x) ** 2 + (other.y - me.y) ** 2 < _SIGHT**2


@kernel
def _in_the_way(me: Record, seen: Sighting, lane: float) -> bool:
    """Whether we would meet `seen`, given how far towards `lane` we get before we reach it."""
    seconds = (seen.ahead - seen.length_reach) / max(me.speed - seen.speed, 0.5)
    sideways = min(me.agility, 0.25 * me.speed) * max(seconds - 0.7, 0.0)
    offset = me.offset + clamp(lane - me.offset, -sideways, sideways)
    return abs(seen.offset - offset) < seen.side_reach or abs(seen.offset - lane) < seen.side_reach


@kernel
def _foresee(me: Record, other: Record, guide: Path, now: Sighting, lane: float) -> float:
    """The acceleration that gives way to `other`, should it be about to enter `lane`."""
    seen = now
    for look in range(1, round(_FORESIGHT / _GLANCE)):
        seconds = look * _GLANCE
        seen = _sight(me, other, guide, seconds, me.arc + seen.ahead * me.direction)
        if abs(seen.offset - lane) > seen.side_reach or seen.ahead < 0:
            continue
        if seen.speed > 2.0:  # it joins our lane
            gap = seen.ahead - seen.speed * seconds - seen.length_reach
            if gap > -2 * seen.length_reach:
                return follow(me.speed, max(gap, 0.0) + 3 * seconds, seen.speed, me.headway)
            return math.inf
        late = seconds + 1.5
        arrived = me.speed * late + 0.5 * late**2 > seen.ahead - seen.length_reach
        early = max(seconds - 1.2, 0.0)
        cleared = me.speed * early + 0.25 * early**2 > seen.ahead + seen.length_reach
        gap = seen.ahead - seen.length_reach
        if arrived and not cleared and me.speed**2 < 16 * gap:
            return follow(me.speed, gap, 0.0, me.headway / 2)
    return math.inf


@kernel
def traffic_acceleration(
    actors: Records, index: int, guide: Path, lane: float, foresight: bool
) -> float:
    """The most that the traffic in `lane` lets an actor accelerate."""
    me, allowed = actors[index], math.inf
    for j in range(len(actors)):
        other = actors[j]
        if j == index or not _in_sight(me, other):
            continue
        now = _sight(me, other, guide, 0.0, me.arc)
        may_cross = other.guide != me.guide or abs(other.drift) > 0.1
        if now.ahead > 0 and _in_the_way(me, now, lane):
            gap = now.ahead - now.length_reach
            allowed = min(allowed, follow(me.speed, gap, now.speed, me.headway))
        elif foresight and may_cross and abs(now.offset - lane) > now.side_reach:
            allowed = min(allowed, _foresee(me, other, guide, now, lane))
    return allowed


@kernel
def signal_acceleration(me: Record, light: int) -> float:
    """Stop at the line unless the light is green or it is too late to stop."""
    gap = (me.stop_at - me.arc) * me.direction - me.length / 2
    bearable = 3.0 if light == Light.YELLOW else 6.0
    if light == Light.GREEN or me.speed**2 > 2 * bearable * gap or gap > _SIGHT:
        return math.inf
    return follow(me.speed, gap + 1.5, 0.0, me.headway / 2)


@kernel
def _lane_is_open(actors: Records, index: int, guide: Path, lane: float) -> bool:
    """Whether nobody is alongside in `lane`, or closing fast from behind."""
    me = actors[index]
    for j in range(len(actors)):
        if j != index and _in_sight(me, actors[j]):
            seen = _sight(me, actors[j], guide, 0.0, me.arc)
            behind = seen.length_reach + 3.0 + 2.5 * max(seen.speed - me.speed, 0.0)
            if (
                abs(seen.offset - lane) < seen.side_reach
                and -behind < seen.ahead < seen.length_reach + 3.0
            ):
                return False
    return True


@kernel
def _lane_appeal(actors: Records, index: int, guide: Path, lane: float) -> float:
    """The acceleration that the cars ahead in `lane` would allow at our desired speed."""
    me, appeal = actors[index], 0.0
    for j in range(len(actors)):
        if j != index and _in_sight(me, actors[j]):
            seen = _sight(me, actors[j], guide, 0.0, me.arc)
            if (
                seen.ahead > 0
                and abs(seen.offset - lane) < seen.side_reach
                and seen.speed < 0.8 * me.desired
            ):
                gap = seen.ahead - seen.length_reach
                appeal = min(appeal, follow(me.desired, gap, seen.speed, 2 * me.headway))
    return appeal


@kernel
def choose_lane(actors: Records, index: int, guide: Path) -> float:
    """The offset to steer for: a clearly better lane, or one nearer the route and no worse."""
    me = actors[index]
    if me.lane_width == 0 or abs(me.offset - me.goal) > 0.5 or me.speed < 2.0:
        return me.goal
    here = _lane_appeal(actors, index, guide, me.goal)
    best, best_gain = me.goal, 0.0
    for lane in (me.goal + me.lane_width, me.goal - me.lane_width):
        if me.rightmost - 0.1 < lane < me.leftmost + 0.1 and _lane_is_open(
            actors, index, guide, lane
        ):
            homeward = abs(lane - me.home) < abs(me.goal - me.home)
            gain = (
                _lane_appeal(actors, index, guide, lane)
                - here
                + (0.01 if homeward else -_LANE_CHANGE_GAIN)
            )
            if gain > best_gain:
                best, best_gain = lane, gain
    return best
