"""Counterfactual labels: what would come of each candidate, were it driven for its whole 4 s.

They come from the controller and the checks that drive an episode, so a label cannot disagree with
a reward or a metric.
"""

from enum import IntEnum

import numpy as np
from jaxtyping import Float, Float32, Int

from rad.bevwarp.state import STATE, State, logged_arc
from rad.bevwarp.traffic import room_for
from rad.bevwarp.world import drive, in_traffic
from rad.physics.bicycle import HALF_WHEELBASE
from rad.physics.ilqr import Workspace, track, workspace
from rad.physics.jit import Record, Records, kernel, record
from rad.physics.plans import HORIZON
from rad.scenes.pack import ClipView, Pack, PackTables, clip_of
from rad.scenes.scene import MAX_AGENTS

SPANS = 5
"""Equal parts of the horizon, each with labels of its own."""


class Event(IntEnum):
    """A contact and its blame hold from their span on, which gives the time to contact."""

    CONTACT = 0
    BLAME = 1
    NEAR_MISS = 2
    OFFROAD = 3
    OFFROUTE = 4
    RED_LIGHT = 5
    DISCOMFORT = 6


OUTCOME = record(
    events=f"({SPANS},{len(Event)})u1",
    progress=f"({SPANS},)f4",  # metres along the route since the episode began
    expert_progress=f"({SPANS},)f4",
    logged=f"({SPANS},)u1",  # 0 past the end of the log, where the rest is left at 0
)

_SPAN = HORIZON // SPANS
_NEAR_MISS = 1.0  # seconds to collision


def counterfactuals(
    pack: Pack, state: State, candidates: Float[np.ndarray, "episode plan 8 2"]
) -> Records:
    """An OUTCOME for each candidate. Each drives on through a contact, for the other labels."""
    outcomes = np.zeros(candidates.shape[:2], OUTCOME)
    _label_all(
        pack.tables,
        np.ascontiguousarray(state),
        np.ascontiguousarray(candidates, np.float32),
        outcomes,
        np.empty(1, STATE),
        np.empty((HORIZON, 2)),
        workspace(),
        np.empty(MAX_AGENTS, np.int64),
        room_for(pack, state),
    )
    return outcomes


@kernel
def _label_expert(clip: ClipView, ego: Record, outcomes: Records) -> int:
    """Fill in what is the same for every candidate. Returns how many spans the log covers."""
    log = clip.scene.samples[clip.ego]
    arc = logged_arc(log, clip.route, ego.step - ego.steps_driven, ego.step, ego.start_arc)
    for span in range(SPANS):
        first = ego.step + span * _SPAN
        if first + _SPAN >= len(log) or not log[first + _SPAN].valid:
            return span
        arc = logged_arc(log, clip.route, first, first + _SPAN, arc)
        for m in range(len(outcomes)):
            outcomes[m].expert_progress[span], outcomes[m].logged[span] = arc - ego.start_arc, True
    return SPANS


@kernel
def _label(
    clip: ClipView,
    ego: Record,
    controls: Float[np.ndarray, "step 2"],
    outcome: Record,
    found: Int[np.ndarray, " agent"],
    room: Records,
) -> None:
    first, hit, blamed = ego.step, False, False
    for span in range(len(controls) // _SPAN):
        end, near_miss = (span + 1) * _SPAN, False
        ego.offroad = ego.offroute = ego.ran_red = ego.uncomfortable = False
        met = in_traffic(clip, ego, controls[end - _SPAN : end], _NEAR_MISS, room, None)
        while ego.step - first < end:
            ego.collided = ego.at_fault = False
            drive(met, ego, controls[ego.step - first : end], _NEAR_MISS, found, None)
            blamed |= ego.at_fault and not hit
            hit |= ego.collided
            near_miss |= ego.latch_ttc < _NEAR_MISS
        events = hit, blamed, near_miss, ego.offroad, ego.offroute, ego.ran_red, ego.uncomfortable
        for event, happened in enumerate(events):
            outcome.events[span, event] = happened
        outcome.progress[span] = ego.arc - ego.start_arc


@kernel
def _label_all(
    pack: PackTables,
    state: State,
    candidates: Float32[np.ndarray, "episode plan 8 2"],
    outcomes: Records,
    copy: State,
    horizon: Float[np.ndarray, "step 2"],
    work: Workspace,
    found: Int[np.ndarray, " agent"],
    room: Records,
) -> None:
    for i in range(len(state)):
        ego = state[i]
        clip = clip_of(pack, ego.clip)
        axle = HALF_WHEELBASE * clip.scene.agents[clip.ego].length
        controls = horizon[: _SPAN * _label_expert(clip, ego, outcomes[i])]
        for m in range(candidates.shape[1]):
            track(work, candidates[i, m], ego.speed, ego.slip, axle, controls)
            copy[0] = state[i]
            _label(clip, copy[0], controls, outcomes[i, m], found, room)
