import numpy as np
import pytest
import shapely
from shapely.affinity import rotate, translate

from rad.bevwarp.labels import logged_plans
from rad.bevwarp.rewards import ego_progress, rewards
from rad.bevwarp.state import STATE, logged_state
from rad.bevwarp.world import step
from rad.physics.plans import TIMES
from rad.scenes.scene import Kind
from rad.scenes.synthetic.synth import synthetic_scene
from tests.worlds import TIME, drive, forced_pack, moved_scene, mover, pack_of, scene_with

CRUISING, PARKED = mover(0, 0, 10), mover(0, 0)
TINY = {"size": (0.3, 0.3), "kind": Kind.CYCLIST}


@pytest.mark.parametrize(
    ("ego", "other", "steps", "at_fault"),
    [
        (CRUISING, mover(30.25, 0, 5), 53, True),
        (CRUISING, mover(30.5, 0), 27, True),
        (PARKED, mover(-30.5, 0, 10), 27, False),
        (CRUISING, mover(-30.25, 0, 15), 53, False),
        (CRUISING, mover(-0.5, 4.05, 10, -1, heading=0.0), 21, False),
        (mover(0, 1.5, 10), mover(-0.5, 5.55, 10, -1, heading=0.0), 21, True),
        (PARKED, mover(0, -62, 0, 40, **TINY), 16, False),
    ],
    ids=[
        "front",
        "into a parked car",
        "rear-ended while stopped",
        "rear-ended while moving",
        "side",
        "side, astride two lanes",
        "fast and small, between two steps",
    ],
)
def test_contact_and_blame(tmp_path, ego, other, steps, at_fault):
    (final,) = drive(forced_pack(tmp_path, ego, other))
    assert (final["collided"], final["steps_driven"], final["at_fault"]) == (True, steps, at_fault)
    assert final["least_ttc"] == 0


@pytest.mark.parametrize(
    "other",
    [
        mover(1, 0, 12),
        mover(1, 0, 12, valid=TIME > 0.5),
        mover(30, 0, z=7.0),
        mover(30, 0, valid=False),
        mover(0, 2.05, 10),
    ],
    ids=[
        "overlap at the start",
        "appears on top of the ego",
        "on an overpass",
        "never valid",
        "5 cm to the side",
    ],
)
def test_what_is_not_a_collision(tmp_path, other):
    (final,) = drive(forced_pack(tmp_path, CRUISING, other))
    assert (final["collided"], final["least_ttc"], final["steps_driven"]) == (False, 3.0, 80)


def test_the_last_of_many_agents_is_still_hit(tmp_path):
    crowd = [mover(-5.0 * i, 3.5) for i in range(400)]
    assert drive(forced_pack(tmp_path, CRUISING, *crowd, mover(60, 0)))["collided"].all()


def outline(agent, x, y, heading):
    body = shapely.box(
        -agent["length"] / 2, -agent["width"] / 2, agent["length"] / 2, agent["width"] / 2
    )
    return translate(rotate(body, heading, use_radians=True), x, y)


def test_episodes_agree_with_shapely_step_by_step(hazards):
    """With no broad phase, the first step at which boxes meet is the one that ends the episode."""
    state, ahead = logged_state(hazards, np.arange(len(hazards))), np.zeros((len(hazards), 8, 2))
    scenes = [scene.tables for scene in hazards.select(state["clip"])]
    while len(running := np.flatnonzero(state["steps_left"])):
        ahead[..., 0] = state["speed"][:, None] * TIMES
        state = step(hazards, state, ahead, 1)
        for i in running:
            ego, (agents, samples, *_) = state[i], scenes[i]
            body = outline(agents[0], ego["x"], ego["y"], ego["heading"])
            now = samples[:, ego["step"]]
            near = [
                j
                for j in range(1, len(now))
                if now[j]["valid"] and np.hypot(now[j]["x"] - ego["x"], now[j]["y"] - ego["y"]) < 12
            ]
            assert ego["collided"] == any(
                body.intersects(
                    outline(
                        agents[j],
                        now[j]["x"],
                        now[j]["y"],
                        np.arctan2(now[j]["sin"], now[j]["cos"]),
                    )
                )
                for j in near
            )
    assert 5 < state["collided"].sum() < len(state)


@pytest.mark.parametrize(("other", "ahead"), [(mover(18, 0, 5), True), (mover(-18, 0, 15), False)])
def test_time_to_collision_by_hand(tmp_path, other, ahead):
    pack = forced_pack(tmp_path, CRUISING, other)
    start = logged_state(pack, np.array([0]))
    (after,) = step(pack, start, logged_plans(pack, start)[0], 8)
    assert after["latch_ttc"] == pytest.approx((14 - 0.8 * 5) / 5, abs=1e-3)
    assert after["threat_ahead"] == ahead
    assert start["steps_driven"] == 0  # the caller's state is untouched


@pytest.mark.parametrize(
    ("aside", "offroad", "offroute"), [(3.5, False, False), (-2.2, True, False), (7.0, True, True)]
)
def test_leaving_the_road_and_the_route(tmp_path, aside, offroad, offroute):
    pack = pack_of(tmp_path, scene_with(CRUISING))
    plan = np.column_stack([10 * TIMES, aside * (1 - np.cos(np.pi * TIMES / 4)) / 2])
    final = step(pack, logged_state(pack, np.array([0])), plan[None], 40)
    assert (final["offroad"][0], final["offroute"][0]) == (offroad, offroute)


@pytest.mark.parametrize(("braking", "uncomfortable"), [(2.0, False), (6.0, True)])
def test_comfort(tmp_path, braking, uncomfortable):
    pack = pack_of(tmp_path, scene_with(mover(0, 0, 25)))
    plan = np.column_stack([25 * TIMES - braking * TIMES**2 / 2, 0 * TIMES])
    assert (
        step(pack, logged_state(pack, np.array([0])), plan[None], 20)["uncomfortable"][0]
        == uncomfortable
    )


def test_progress_of_a_parked_expert_and_past_the_end_of_the_route(tmp_path):
    assert ego_progress(drive(pack_of(tmp_path, scene_with(PARKED)), "stand-still")) == [1.0]
    stops_early = pack_of(tmp_path, scene_with(mover(30 * np.minimum(TIME, 1), 0)))
    assert ego_progress(drive(stops_early, "constant-speed")) == pytest.approx([8.0], rel=1e-3)


def test_rewards_by_hand():
    state = np.zeros(4, STATE)
    state["expert_arc"], state["arc"] = 100, [50, 107, 130, 100]
    state["least_ttc"], state["offroute"] = [0, 3, 1.5, 3], [0, 0, 0, 1]
    assert rewards(state).total == pytest.approx([-1 + 0.45, 1.0, -0.5 + 0.8, 0.95 - 1])


def test_moving_the_whole_scene_to_utm_keeps_every_result(tmp_path):
    scenes = [synthetic_scene("safety", 2, index)[0] for index in range(11)]
    far = [moved_scene(scene, 512_345.6, 4_182_000.7, 2.5) for scene in scenes]
    here, there = (drive(pack_of(tmp_path, *each), "constant-speed") for each in (scenes, far))
    for name in ("collided", "at_fault", "offroad", "offroute", "uncomfortable", "steps_driven"):
        assert np.array_equal(here[name], there[name])
    np.testing.assert_allclose(rewards(here).total, rewards(there).total, atol=2e-3)


def test_a_batch_equals_a_loop(hazards):
    start = logged_state(hazards, np.arange(len(hazards)), 30)
    plans = logged_plans(hazards, start)[0] * 1.2
    looped = [step(hazards, start[i : i + 1], plans[i : i + 1], 8) for i in range(len(start))]
    assert np.array_equal(step(hazards, start, plans, 8), np.concatenate(looped))
