"""The simulator's state: one record per episode, holding the ego and its results so far."""

import math

import numpy as np
from jaxtyping import Complex, Float, Int

from rad.physics.bicycle import HALF_WHEELBASE, MAX_SLIP
from rad.physics.frames import DT, clamp, norm
from rad.physics.jit import Record, Records, kernel, record, wide
from rad.physics.paths import SPACING, Path, locate
from rad.scenes.pack import Pack, PackTables, clip_of

TTC_LIMIT = 3.0
"""T_max of eq. 12, in seconds (our choice)."""

MOST_DELAYED = 16
"""Vehicles at a time, in reactive traffic. Any others keep to their logs."""
AGENT, AT, SPEED, ACCELERATION = range(4)
"""Of a delayed vehicle: its index + 1 (0 for none), and the fractional step of its log it is at."""

STATE = record(
    clip="i8",  # its index in the pack
    step="i8",  # of the scene's log
    steps_driven="i8",
    steps_left="i8",  # 0 once the clip or a contact has ended the episode
    x="f8",
    y="f8",
    heading="f8",
    speed="f8",
    slip="f8",
    arc="f8",  # along the route
    start_arc="f8",
    expert_arc="f8",  # where the log is at the end of the clip
    least_ttc="f8",
    latch_ttc="f8",  # the least during the latest latch,
    threat_ahead="?",  # and whether its cause was in front
    collided="?",
    at_fault="?",
    offroad="?",
    offroute="?",
    ran_red="?",
    uncomfortable="?",
    felt_forward="f8",  # smoothed accelerations and yaw rate, for comfort
    felt_lateral="f8",
    felt_yaw_rate="f8",
    reactive="?",
    delays=f"({MOST_DELAYED},4)f4",
)
type State = Records
"""An array of STATE."""

FAULTS = ("collided", "offroad", "offroute", "ran_red")
TRACE = record(
    **dict.fromkeys(("x", "y", "heading", "speed", "ttc"), "f4"),
    **dict.fromkeys(FAULTS, "?"),
    delays=f"({MOST_DELAYED},2)f4",
)
"""The ego and the delayed vehicles after one step."""

_LOOK_BACK = 4  # steps over which the logged yaw rate is measured


def logged_state(
    pack: Pack, clips: Int[np.ndarray, " episode"], elapsed: Int[np.ndarray, " episode"] | int = 0
) -> State:
    """Episodes whose egos are where their logs are, `elapsed` steps into their clips."""
    rows = pack.tables.clips[clips]
    if not np.all((elapsed >= 0) & (elapsed <= rows["steps"])):
        raise IndexError("elapsed must lie within the clip")
    state = np.zeros(len(rows), STATE)
    state["clip"] = clips
    state["step"], state["steps_left"] = rows["start"] + elapsed, rows["steps"] - elapsed
    state["least_ttc"] = state["latch_ttc"] = TTC_LIMIT
    _copy_log(pack.tables, state)
    return state


@kernel
def logged_arc(track: Records, route: Path, first: int, last: int, arc: float) -> float:
    """Follow the log along the route from step `first`, near `arc`, to step `last`."""
    for step in range(first, last + 10, 10):
        sample = track[min(step, last)]
        arc = locate(route, SPACING, wide(sample.x), wide(sample.y), arc)[0]
    return arc


@kernel
def _logged_slip(track: Records, step: int, agent: Record) -> float:
    now, then = track[step], track[step - _LOOK_BACK]
    speed = norm(wide(now.vx), wide(now.vy))
    if not then.valid or speed < 1.0:
        return 0.0
    yaw_rate = (then.cos * now.sin - then.sin * now.cos) / (_LOOK_BACK * DT)
    return clamp(yaw_rate * HALF_WHEELBASE * agent.length / speed, -MAX_SLIP, MAX_SLIP)


@kernel
def _copy_log(pack: PackTables, state: State) -> None:
    for i in range(len(state)):
        ego = state[i]
        clip = clip_of(pack, ego.clip)
        scene, route = clip.scene, clip.route
        track = scene.samples[clip.ego]
        now = track[ego.step]
        ego.x, ego.y, ego.heading = now.x, now.y, math.atan2(wide(now.sin), wide(now.cos))
        ego.speed = max(now.vx * now.cos + now.vy * now.sin, 0.0)
        ego.slip = _logged_slip(track, ego.step, scene.agents[clip.ego])
        ego.arc = ego.start_arc = logged_arc(track, route, clip.start, ego.step, wide(0))
        ego.expert_arc = logged_arc(track, route, ego.step, clip.start + clip.steps, ego.arc)


def displaced(
    pack: Pack,
    state: State,
    shift: Complex[np.ndarray, " episode"],
    faster: Float[np.ndarray, " episode"],
) -> State:
    """The state with its ego's speed raised, and moved by ahead + aside * 1j metres."""
    state, shift = state.copy(), shift * np.exp(1j * state["heading"])
    state["x"] += shift.real
    state["y"] += shift.imag
    state["speed"] += faster
    _relocate(pack.tables, state)
    return state


@kernel
def _relocate(pack: PackTables, state: State) -> None:
    for i in range(len(state)):
        ego = state[i]
        ego.arc = locate(clip_of(pack, ego.clip).route, SPACING, ego.x, ego.y, ego.arc)[0]
