from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rad.bevwarp.labels import logged_plans
from rad.bevwarp.pdms import Score, epdms, extended_comfort, pdms
from rad.bevwarp.state import logged_state
from rad.bevwarp.subscores import subscores
from rad.bevwarp.world import step
from rad.physics.plans import TIMES
from rad.scenes.scene import Kind, Lane, Light, RoadMap, Signal
from tests.bevwarp.test_counterfactuals import CRUISING, plan
from tests.worlds import STEPS, TIME, forced_pack, line, mover, pack_of, scene_with


def scored(pack, *plans, elapsed=0):
    return subscores(pack, logged_state(pack, np.array([0]), elapsed), np.array([plans]))


def failed(pack, *plans, elapsed=0):
    """Each plan's sub-scores that are not 1."""
    return [
        {each.name: round(float(row[each]), 2) for each in Score if row[each] < 0.99}
        for row in scored(pack, *plans, elapsed=elapsed).scores[0]
    ]


def row(**scores):
    return np.array([scores.get(each.name.lower(), 1.0) for each in Score])


def test_the_formulas_by_hand():
    assert pdms(row(no_collision=0.5, progress=0.8, comfort=0)) == pytest.approx(0.5 * 9 / 12)
    assert pdms(row(drivable_area=0)) == 0
    assert pdms(row(lights=0, lane_keeping=0)) == 1
    mine = row(direction=0.5, progress=0.6, lane_keeping=0, comfort=0)
    assert epdms(mine, row(), np.array(False)) == pytest.approx(0.5 * (3 + 5 + 2) / 16)
    assert epdms(mine, row()) == pytest.approx(0.5 * 10 / 14)
    assert epdms(row(lights=0), row(), np.array(True)) == 0
    assert epdms(row(lights=0), row(lights=0), np.array(True)) == 1


def test_each_way_to_meet_a_parked_car_by_hand(tmp_path):
    pack = forced_pack(tmp_path, CRUISING, mover(32, 0))  # 28 m from our nose
    onward, gently, hard, passing = failed(pack, plan(), plan(2.5), plan(6), plan(aside=3.5))
    assert onward == {"NO_COLLISION": 0, "TTC": 0, "CLEARANCE": 0.75}  # at 3 s and 3.5 s
    assert gently == {"PROGRESS": 0.5}
    assert hard == {"PROGRESS": 0.21, "COMFORT": 0, "HISTORY_COMFORT": 0}
    assert passing == {"LANE_KEEPING": 0}


def test_an_object_costs_half_and_a_blow_from_behind_nothing(tmp_path):
    cone = mover(32, 0, size=(0.4, 0.4), kind=Kind.OBJECT)
    assert failed(forced_pack(tmp_path, CRUISING, cone), plan())[0]["NO_COLLISION"] == 0.5
    (braking,) = failed(forced_pack(tmp_path, CRUISING, mover(-8, 0, 10)), plan(2))
    assert "CLEARANCE" in braking
    assert "NO_COLLISION" not in braking


@pytest.mark.parametrize(("gap", "fails"), [(8.5, True), (9.5, False)])
def test_ttc_looks_nine_tenths_of_a_second_ahead(tmp_path, gap, fails):
    """At 3.1 s, the last step that is checked, our nose is at 33 m."""
    (found,) = failed(forced_pack(tmp_path, CRUISING, mover(35 + gap, 0)), plan())
    assert ("TTC" in found) == fails


def test_only_history_makes_a_sudden_change_uncomfortable(tmp_path):
    speeding_up = mover(np.where(TIME < 0, TIME**2, 0), 0, 10)  # at 2 m/s^2 until now
    (braking,) = failed(pack_of(tmp_path, scene_with(speeding_up)), plan(2))
    assert "HISTORY_COMFORT" in braking
    assert "COMFORT" not in braking


def test_kerbs_lights_and_oncoming_lanes(tmp_path):
    road = RoadMap([Lane(line(0)), Lane(line(3.5)[::-1])], [line(-2.5), line(6)])
    scene = scene_with(CRUISING, road=road)
    kerb, oncoming, wide, central = failed(
        pack_of(tmp_path, scene), *(plan(aside=each) for each in (-1.84, 3.5, 1.2, 0.4))
    )
    assert (kerb["DRIVABLE_AREA"], wide, central) == (0, {"LANE_KEEPING": 0}, {})
    assert oncoming == {"DIRECTION": 0, "LANE_KEEPING": 0}
    red = Signal(np.array([30.0, 0, 0]), 0.0, np.full(STEPS, Light.RED))
    running, stopping = failed(pack_of(tmp_path, replace(scene, signals=[red])), plan(), plan(2.5))
    assert (running, "LIGHTS" in stopping) == ({"LIGHTS": 0}, False)


def test_progress_is_full_if_the_expert_hardly_moves(tmp_path):
    pack = pack_of(tmp_path, scene_with(mover(0, 0, 1.2)))
    assert "PROGRESS" not in failed(pack, 0 * plan())[0]


def test_only_the_road_counts_past_the_end_of_the_log(tmp_path):
    pack = forced_pack(tmp_path, mover(0, 0, 10, valid=TIME < 8.05), mover(95, 0))
    assert failed(pack, plan(), elapsed=60) == [{}]
    assert "DRIVABLE_AREA" in failed(pack, plan(aside=-1.9), elapsed=70)[0]


def test_extended_comfort_wants_the_same_plan_again(tmp_path):
    pack = pack_of(tmp_path, scene_with(CRUISING))
    first = scored(pack, plan()).felt
    later = scored(pack, plan(), plan(0.3), plan(1.5), elapsed=5).felt
    assert extended_comfort(first, later).tolist() == [[True, True, False]]


@given(st.integers(0, 40), st.floats(0.5, 1.6), st.floats(-0.2, 0.2))
def test_scores_agree_with_driving_the_plan_whatever_is_beside_it(hazards, elapsed, stretch, turn):
    state = logged_state(hazards, np.arange(len(hazards)), elapsed)
    logged = logged_plans(hazards, state)[0]
    plans = logged @ [[stretch, turn], [-turn, stretch]]
    scores = subscores(hazards, state, plans[:, None]).scores[:, 0]
    beside = subscores(hazards, state, np.stack([logged + TIMES[:, None], plans], 1)).scores[:, 1]
    assert np.array_equal(scores, beside)
    after = step(hazards, state, plans, 40)
    whole = ~after["collided"]
    assert (scores[after["at_fault"], Score.NO_COLLISION] < 1).all()
    assert (scores[whole, Score.NO_COLLISION] == 1).all()
    for score, fault in (
        (Score.DRIVABLE_AREA, "offroad"),
        (Score.LIGHTS, "ran_red"),
        (Score.COMFORT, "uncomfortable"),
    ):
        assert np.array_equal(scores[whole, score] == 0, after[fault][whole])
