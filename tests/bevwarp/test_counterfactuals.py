from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rad.bevwarp.counterfactuals import Event, counterfactuals
from rad.bevwarp.labels import logged_plans
from rad.bevwarp.state import logged_state
from rad.bevwarp.world import step
from rad.physics.plans import TIMES
from rad.scenes.scene import Light, Signal
from tests.worlds import STEPS, TIME, drive, forced_pack, mover, pack_of, scene_with

CRUISING = mover(0, 0, 10)


def plan(braking=0.0, aside=0.0):
    moving = np.minimum(TIMES, 10 / braking) if braking > 0 else TIMES
    swerve = (1 - np.cos(np.pi * np.minimum(TIMES / 3, 1))) / 2
    return np.column_stack([10 * moving - braking * moving**2 / 2, aside * swerve])


def label(pack, *plans, elapsed=0):
    return counterfactuals(pack, logged_state(pack, np.array([0]), elapsed), np.array([plans]))[0]


def spans(outcome):
    """The spans in which each event happens."""
    found = {event.name: np.flatnonzero(outcome["events"][:, event]).tolist() for event in Event}
    return {name: each for name, each in found.items() if each}


def test_each_way_to_meet_a_parked_car_by_hand(tmp_path):
    pack = forced_pack(tmp_path, CRUISING, mover(32, 0))  # 28 m from our nose
    onward, gently, hard, passing = label(pack, plan(), plan(2.5), plan(6), plan(aside=3.5))
    assert spans(onward) == {"CONTACT": [3, 4], "BLAME": [3, 4], "NEAR_MISS": [2, 3]}
    assert spans(gently) == {}
    assert set(spans(hard)) == {"DISCOMFORT"}
    assert "CONTACT" not in spans(passing)
    assert onward["progress"] == pytest.approx([8, 16, 24, 32, 40], abs=0.01)
    assert gently["progress"][-1] == pytest.approx(20, abs=0.2)
    assert gently["expert_progress"] == pytest.approx([8, 16, 24, 32, 40], abs=0.01)


def test_being_hit_from_behind_is_a_contact_without_blame(tmp_path):
    (braking,) = label(forced_pack(tmp_path, CRUISING, mover(-8, 0, 10)), plan(2))
    assert spans(braking)["CONTACT"] == [2, 3, 4]
    assert "BLAME" not in spans(braking)


def test_leaving_the_road_and_the_route(tmp_path):
    kerb, far = label(pack_of(tmp_path, scene_with(CRUISING)), plan(aside=-2.2), plan(aside=7))
    assert (spans(kerb)["OFFROAD"], spans(far)["OFFROUTE"]) == ([2, 3, 4], [2, 3, 4])


def test_nothing_is_labelled_past_the_end_of_the_log(tmp_path):
    pack = pack_of(tmp_path, scene_with(mover(0, 0, 10, valid=TIME < 8.05)))
    (outcome,) = label(pack, plan(aside=-3), elapsed=60)
    assert outcome["logged"].tolist() == [1, 1, 0, 0, 0]
    assert not outcome["events"][2:].any()


@given(st.integers(0, 40), st.floats(0.5, 1.6), st.floats(-0.2, 0.2))
def test_labels_agree_with_driving_the_plan(hazards, elapsed, stretch, turn):
    state = logged_state(hazards, np.arange(len(hazards)), elapsed)
    plans = logged_plans(hazards, state)[0] @ [[stretch, turn], [-turn, stretch]]
    events = counterfactuals(hazards, state, plans[:, None])["events"][:, 0]
    after = step(hazards, state, plans, 40)
    hit = after["collided"]
    assert np.array_equal(events[:, -1, Event.CONTACT], hit)
    assert np.array_equal(events[:, -1, Event.BLAME], after["at_fault"])
    assert np.array_equal(
        events[hit, :, Event.CONTACT].argmax(1), (after["steps_driven"][hit] - 1) // 8
    )
    for event, name in (
        (Event.OFFROAD, "offroad"),
        (Event.RED_LIGHT, "ran_red"),
        (Event.DISCOMFORT, "uncomfortable"),
    ):
        assert np.array_equal(events[~hit, :, event].any(1), after[name][~hit])


@pytest.mark.parametrize(
    ("signals", "ran"),
    [
        ([(0, 0, Light.RED)], True),
        ([(0, 0, Light.YELLOW)], False),
        ([(0, 0, Light.STOP_SIGN)], False),
        ([(3.5, 0, Light.RED)], False),
        ([(0, np.pi, Light.RED)], False),
        ([(0, 0, Light.RED), (0, 0.1, Light.GREEN)], False),
        ([(0, 0, np.where(TIME < 2.5, Light.RED, Light.GREEN))], False),
        ([(0, 0, np.where(TIME < 3.0, Light.GREEN, Light.RED))], False),
    ],
    ids=[
        "red",
        "yellow",
        "stop sign",
        "next lane",
        "oncoming",
        "red arrow",
        "in time",
        "just over",
    ],
)
def test_running_a_red_light(tmp_path, signals, ran):
    lines = [Signal(np.array([30.5, y]), way, np.full(STEPS, light)) for y, way, light in signals]
    pack = pack_of(tmp_path, replace(scene_with(CRUISING), signals=lines))
    assert drive(pack)["ran_red"].tolist() == [ran]
    assert spans(label(pack, plan())[0]) == ({"RED_LIGHT": [3]} if ran else {})
