import numpy as np
import pytest

import rad
from rad.bevwarp.counterfactuals import Event, counterfactuals
from rad.bevwarp.raster import Channel
from rad.bevwarp.state import AGENT, AT, SPEED, logged_state
from rad.bevwarp.world import step
from rad.evaluation.recording import read_recording
from rad.physics.plans import TIMES
from rad.report.exhibits import Exhibit
from rad.report.staging import drawing_of
from tests.worlds import STEPS, TIME, mover, observer, pack_of, scene_with


def reactive(pack):
    state = logged_state(pack, np.array([0]))
    state["reactive"] = True
    return state


def plan(state, acceleration):
    speed = state["speed"][0]
    moving = np.minimum(TIMES, speed / -acceleration) if acceleration < 0 else TIMES
    return np.stack([speed * moving + acceleration * moving**2 / 2, 0 * TIMES], axis=-1)[None]


def driven(pack, *accelerations):
    states = [reactive(pack)]
    for acceleration in accelerations:
        states.append(step(pack, states[-1], plan(states[-1], acceleration), 8))
    return np.concatenate(states)


@pytest.fixture
def queue(tmp_path):
    """Behind the ego: two followers. Beside it: a parked car, and one in the next lane."""
    cars = mover(-15, 0, 10), mover(-30, 0, 10), mover(20, -4.5), mover(-12, 3.5, 10)
    return pack_of(tmp_path, scene_with(mover(0, 0, 10), *cars))


def test_followers_queue_behind_a_stopped_ego_and_others_keep_to_the_log(queue):
    final = driven(queue, *[-4] * 10)[-1]
    delays = final["delays"][final["delays"][:, AGENT] > 0]
    assert not final["collided"] and delays[:, AGENT].tolist() == [2, 3]
    places = np.array([-15, -30]) + (delays[:, AT] - 10)  # a metre a step
    assert -np.diff([12.5, *places]) - 4 == pytest.approx(2.5, abs=0.7)
    assert delays[:, SPEED].max() < 0.5


def test_a_follower_recovers_when_the_ego_drives_on(queue):
    states = driven(queue, -4, 3, 3, 1, *[0] * 6)
    delayed = states["delays"][..., AGENT].any(axis=1)
    assert delayed.any() and not delayed[-1] and not states["collided"].any()
    assert (states["delays"][..., AT] <= states["step"][:, None]).all()


def test_the_planner_sees_the_delayed_car_and_labels_agree_with_driving(queue):
    state = driven(queue, *[-4] * 8)[-1:]
    for view in ("warp", "exact"):
        bev = observer(queue, view).observe(np.repeat(state, 2)).bev
        if view == "exact":
            assert (
                bev[0, Channel.AGENTS, 13, 20] > 0.9 > 0.1 > bev[0, Channel.AGENTS, 25:, 20].max()
            )
        assert (bev[0] == bev[1]).all()
    start = reactive(queue)
    replayed = logged_state(queue, np.array([0]))
    for each, hit in ((start, False), (replayed, True)):
        braking = plan(each, -5)
        labelled = counterfactuals(queue, each, braking[None])["events"][0, 0, -1, Event.CONTACT]
        assert labelled == step(queue, each, braking, 40)["collided"][0] == hit


def test_a_delayed_car_vanishes_where_its_track_ends(tmp_path):
    short = mover(-15, 0, 10, valid=np.arange(STEPS) < 34)
    states = driven(pack_of(tmp_path, scene_with(mover(0, 0, 10), short)), -5, -5, -5, *[3] * 7)
    delayed = states["delays"][..., AGENT].any(axis=1)
    assert delayed[states["step"] == 34] and not delayed[-1]


def test_crossing_traffic_waits_for_an_ego_that_is_in_its_way(tmp_path):
    crossing = mover(12.5, 10 * (TIME - 5), heading=np.pi / 2)
    final = driven(pack_of(tmp_path, scene_with(mover(0, 0, 10), crossing)), *[-4] * 10)[-1]
    assert not final["collided"] and final["delays"][0, AT] < 57


def test_the_expert_leaves_traffic_on_its_log_and_stand_still_is_not_rear_ended(tmp_path):
    results = {
        (policy, traffic): rad.evaluate(
            out=tmp_path / policy / traffic, policy=policy, traffic=traffic, report=False
        )
        for policy in ("expert", "stand-still")
        for traffic in ("replay", "reactive")
    }
    moved = [each.delayed.any() for each in read_recording(tmp_path / "expert/reactive").values()]
    assert np.mean(moved) < 0.01 and results["expert", "reactive"]["collision_rate"] == 0
    hit = [results["stand-still", traffic]["collision_rate"] for traffic in ("replay", "reactive")]
    assert hit[0] > 0.5 and hit[1] < 0.03


def test_a_replay_shows_the_traffic_that_was_driven(tmp_path, queue):
    rad.evaluate(out=tmp_path / "out", suite=queue, policy="stand-still", traffic="reactive")
    (take,) = drawing_of(Exhibit.of(tmp_path / "out"), 0).takes
    assert take.layers[-1].centres[0, -1] == pytest.approx([12.5 - 6.5, 0], abs=0.8)
    assert b"reactive traffic" in (tmp_path / "out/report.html").read_bytes()


def test_training_in_reactive_traffic(tmp_path, run):
    results = rad.train(out=tmp_path, init=run, preset="smoke", workers=0, traffic="reactive")
    assert results["safety-512"]["trained"]["traffic"] == "reactive"
    file = "planner/trained.safetensors"
    assert (tmp_path / file).read_bytes() != (run / file).read_bytes()
