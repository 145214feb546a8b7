"""Reactive traffic (ours). A vehicle keeps its logged path, but can be delayed along it.

It keeps the log's timing too, until a displaced ego or a delayed vehicle is on its path. Then it
follows by IDM, and afterwards makes up the time. It is never ahead of its log.

An episode's state lists its delayed vehicles. To drive or draw it, the scene's samples are copied
and those vehicles are moved, so every other kernel sees an ordinary log.
"""

import math

import numpy as np
from jaxtyping import Float32

from rad.bevwarp.state import ACCELERATION, AGENT, AT, SPEED, State
from rad.physics.boxes import Box, extent
from rad.physics.frames import DT, local_from_world, norm, same_level
from rad.physics.idm import cruise, follow
from rad.physics.jit import Record, Records, kernel, wide
from rad.scenes.pack import ClipView, Pack
from rad.scenes.scene import Kind
from rad.scenes.tables import SAMPLE, SceneTables, agent_box, frame_of

CATCH_UP = 1.2
"""The most that a delayed vehicle drives, as a share of its logged speed."""
PAST = 5
"""Steps before the present that the raster reads."""

_DISPLACED = 0.5  # metres from the log, within which the ego is as good as on it
_HEADWAY, _HARDEST, _MARGIN = 0.8, 8.0, 0.2  # seconds, m/s^2, and metres beside a path
_EASING = 1.0  # m/s^2, with which a vehicle that has caught up slows to its log's speed
_MOVING = 0.3  # m/s
_SMOOTHING = 0.3  # seconds over which a delayed vehicle's acceleration is averaged


def room_for(pack: Pack, state: State) -> Records:
    """Space for the samples of any one of these episodes' scenes."""
    scenes = pack.tables.clips["scene"][state["clip"][state["reactive"]]]
    return np.empty(np.diff(pack.tables.scenes["samples"][scenes]).max(initial=0), SAMPLE)


def delayed_samples(
    log: Records, first: int, delays: Float32[np.ndarray, "step slot 2"]
) -> Records:
    """The samples, with the vehicles that a trace from the step `first` lists in their places."""
    samples = log.copy()
    for step, slot in np.argwhere(delays[..., AGENT]):
        j, at = int(delays[step, slot, AGENT]) - 1, float(delays[step, slot, AT])
        _place(samples[j, first + step + 1], log[j], at, 0.0)
    return samples


@kernel
def with_samples(clip: ClipView, samples: Records) -> ClipView:
    old = clip.scene
    scene = SceneTables(old.agents, samples, old.lanes, old.edges, old.signals, old.lights)
    return ClipView(scene, clip.route, clip.ego, clip.start, clip.steps)


@kernel
def any_delayed(ego: Record) -> bool:
    for slot in range(len(ego.delays)):  # noqa: SIM110
        if ego.delays[slot, AGENT]:
            return True
    return False


@kernel
def is_displaced(body: Box, logged: Record) -> bool:
    return norm(body.frame.x - logged.x, body.frame.y - logged.y) > _DISPLACED


@kernel
def fill_in(samples: Records, log: Records, ego: Record, last: int) -> None:
    """Copy the log from just before the present up to `last`, with the delays so far applied.

    The past of a delayed vehicle is worked back from its speed and acceleration.
    """
    first = max(ego.step - PAST, 0)
    for j in range(len(log)):
        for step in range(first, min(last + 1, log.shape[1])):
            samples[j, step] = log[j, step]
    for slot in range(len(ego.delays)):
        j = int(ego.delays[slot, AGENT]) - 1
        if j >= 0:
            at, speed = wide(ego.delays[slot, AT]), wide(ego.delays[slot, SPEED])
            for step in range(ego.step, first - 1, -1):
                _place(samples[j, step], log[j], at, speed)
                at = _moved_back(log[j], at, speed * DT)
                speed = max(speed - ego.delays[slot, ACCELERATION] * DT, 0.0)


@kernel
def react(clip: ClipView, samples: Records, ego: Record, now: int, body: Box, speed: float) -> None:
    """Move traffic from the step `now` to the next, while the ego is at `body` with this speed."""
    agents, log, delays = clip.scene.agents, clip.scene.samples, ego.delays
    displaced, z = is_displaced(body, log[clip.ego, now]), wide(log[clip.ego, now].z)
    for j in range(len(agents)):
        here = samples[j, now]
        if j == clip.ego or agents[j].kind != Kind.VEHICLE or not here.valid:
            continue
        slot, logged_speed = _slot_of(ego, j + 1), _speed(log[j, now + 1])
        if slot < 0 and (logged_speed < _MOVING or not log[j, now + 1].valid):
            continue
        at, own = (
            (wide(now), _speed(here))
            if slot < 0
            else (wide(delays[slot, AT]), wide(delays[slot, SPEED]))
        )
        most = _behind(agents[j], log[j], at, here, body, speed, z) if displaced else math.inf
        for other in range(len(delays)):
            k = int(delays[other, AGENT]) - 1
            if k >= 0 and k != j:
                ahead = samples[k, now]
                box = agent_box(agents[k], ahead)
                most = min(
                    most, _behind(agents[j], log[j], at, here, box, _speed(ahead), wide(ahead.z))
                )
        if slot < 0:
            slot = _slot_of(ego, 0)
            if slot < 0 or most >= min((logged_speed - own) / DT, 0.0):
                continue
            delays[slot, AGENT], delays[slot, ACCELERATION] = j + 1, 0.0
        wanted = min(most, _recovering(agents[j], log[j], at, now, here))
        new = max(own + max(wanted, -_HARDEST) * DT, 0.0)
        at = _moved_on(log[j], at, (own + new) / 2 * DT, now + 1)
        delays[slot, AT], delays[slot, SPEED] = at, new
        delays[slot, ACCELERATION] += (new - own - DT * delays[slot, ACCELERATION]) / _SMOOTHING
        caught_up = at >= now + 1 and most >= 0
        if caught_up or (at < now + 1 and not log[j, int(at) + 1].valid):  # or its track has ended
            delays[slot, AGENT] = 0
        else:
            _place(samples[j, now + 1], log[j], at, new)


@kernel
def carry_on(log: Records, samples: Records, ego: Record, now: int, last: int) -> None:
    """For the time to collision: delayed vehicles hold their speed from `now` to `last`."""
    for slot in range(len(ego.delays)):
        j = int(ego.delays[slot, AGENT]) - 1
        if j >= 0:
            at, speed = wide(ego.delays[slot, AT]), wide(ego.delays[slot, SPEED])
            for step in range(now + 1, min(last + 1, log.shape[1])):
                at = _moved_on(log[j], at, speed * DT, step)
                _place(samples[j, step], log[j], at, speed)


@kernel
def _slot_of(ego: Record, value: int) -> int:
    for slot in range(len(ego.delays)):
        if ego.delays[slot, AGENT] == value:
            return slot
    return -1


@kernel
def _speed(sample: Record) -> float:
    return norm(wide(sample.vx), wide(sample.vy))


@kernel
def _apart(a: Record, b: Record) -> float:
    return norm(wide(a.x - b.x), wide(a.y - b.y))


@kernel
def _behind(
    agent: Record, track: Records, at: float, here: Record, other: Box, other_speed: float, z: float
) -> float:
    """IDM's acceleration behind `other`, or infinity if that is not on the path ahead."""
    speed, size = _speed(here), agent.length / 2 + other.half_length + other.half_width
    ahead, aside = local_from_world(frame_of(here), other.frame.x, other.frame.y)
    distance, sight = norm(ahead, aside), size + 8 + speed * (1 + speed / 4)
    if ahead <= 0 or distance > sight or not same_level(z - here.z, distance):
        return math.inf
    step = int(at)
    while step < len(track) and track[step].valid and _apart(track[step], here) < distance + size:
        frame = frame_of(track[step])
        along, across = local_from_world(frame, other.frame.x, other.frame.y)
        room = along - agent.length / 2 - extent(other, frame.cos, frame.sin)
        beside = abs(across) - agent.width / 2 - extent(other, -frame.sin, frame.cos)
        if along > 0 and room < agent.stride + _MARGIN and beside < _MARGIN:
            gap = room + local_from_world(frame_of(here), frame.x, frame.y)[0]
            away = other_speed * (frame.cos * other.frame.cos + frame.sin * other.frame.sin)
            return follow(speed, gap, away, _HEADWAY)
        step += max(int((norm(along, across) - size) / max(agent.stride, 0.01)), 1)
    return math.inf


@kernel
def _recovering(agent: Record, track: Records, at: float, now: int, here: Record) -> float:
    """The acceleration on a free path: to catch up with its log, and arrive at its speed."""
    ghost, speed = track[now], _speed(here)
    wanted = max(CATCH_UP * _speed(track[int(at)]), min(_speed(ghost), 8.0), 2.0)
    most = CATCH_UP * agent.stride / DT
    if ghost.valid:
        most = min(most, _speed(ghost) + math.sqrt(2 * _EASING * _apart(ghost, here)) + _MOVING)
    return min(cruise(speed, wanted), (most - speed) / DT)


@kernel
def _moved_on(track: Records, at: float, distance: float, last: int) -> float:
    """The fractional step so much further along the track, up to `last` or the track's end."""
    while at < last and track[int(at) + 1].valid:
        length = _apart(track[int(at)], track[int(at) + 1])
        left = length * (int(at) + 1 - at)
        if left > distance:
            return at + distance / length
        at, distance = wide(int(at) + 1), distance - left
    return at


@kernel
def _moved_back(track: Records, at: float, distance: float) -> float:
    while at > 0 and track[math.ceil(at) - 1].valid:
        step = math.ceil(at) - 1
        length = _apart(track[step], track[step + 1])
        left = length * (at - step)
        if left > distance:
            return at - distance / length
        at, distance = wide(step), distance - left
    return at


@kernel
def _place(out: Record, track: Records, at: float, speed: float) -> None:
    a, b, share = track[int(at)], track[math.ceil(at)], at - int(at)
    out.x, out.y = a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)
    cos, sin = a.cos + share * (b.cos - a.cos), a.sin + share * (b.sin - a.sin)
    size = max(norm(cos, sin), 1e-6)
    out.z, out.cos, out.sin, out.valid = a.z, cos / size, sin / size, 1
    out.vx, out.vy = speed * out.cos, speed * out.sin
