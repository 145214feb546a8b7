import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rad
from rad import RadError
from rad.evaluation.results import read_rows

NAME = "rad.env:BEVWarp-v0"


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")  # plans are in metres
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kinds", [{}, {"observation": "flat"}])
def test_gymnasiums_checks(hazards, kinds):
    check_env(gymnasium.make(NAME, suite=hazards.path, **kinds).unwrapped)


def test_a_return_is_the_episodes_reward_and_the_next_step_resets(tmp_path, hazards):
    rad.evaluate(out=tmp_path, suite=hazards, policy="constant-speed", report=False)
    rows, order = read_rows(tmp_path), hazards.clip_ids.argsort()
    envs = gymnasium.make_vec(NAME, 22, suite=hazards.path)
    envs.reset(seed=0, options={"clip": order})
    returns, collided, running, ended = np.zeros(22), np.zeros(22, bool), np.ones(22, bool), False
    for _ in range(11):
        seen, reward, terminated, truncated, info = envs.step(np.zeros((22, 2)))
        assert seen in envs.observation_space
        assert not (reward * ended).any() and not (info["collided"] & ended).any()
        returns += reward * running
        collided |= terminated & running
        ended = terminated | truncated
        running &= ~ended
    assert not running.any()
    assert returns == pytest.approx(rows["reward"], abs=1e-4)
    assert np.array_equal(collided, rows["collision"])


def test_a_mask_resets_only_its_episodes_and_a_typo_is_named(hazards):
    envs = gymnasium.make_vec(NAME, 3, suite=hazards.path, render_mode=None)
    envs.reset(options={"clip": [0, 1, 2]})
    before = envs.step(np.full((3, 2), -0.3))[0]["speed"]
    seen, info = envs.reset(options={"clip": 7, "reset_mask": np.array([False, True, False])})
    assert info["clip"].tolist() == [0, 7, 2]
    assert np.array_equal(seen["speed"][::2], before[::2])
    with pytest.raises(RadError, match="no option 'clips'"):
        envs.reset(options={"clips": 2})


def test_actions_brake_steer_or_are_whole_plans(hazards):
    env, whole = (gymnasium.make(NAME, suite=hazards.path, action=a) for a in ("manoeuvre", "plan"))
    speed = env.reset(options={"clip": 0})[0]["speed"][0]
    seen, *_ = env.step(np.float32([-0.5, 0.5]))
    assert seen["speed"][0] == pytest.approx(speed - 3.5 * 0.8, abs=0.5)
    assert seen["route"][8, 1] < -0.1  # the route is now to the right
    whole.reset(options={"clip": 0})
    seen, *_ = whole.step(np.float32(speed * 0.5 * np.arange(1, 9)[:, None] * [1, 0]))
    assert seen["speed"][0] == pytest.approx(speed, abs=0.05)
    with pytest.raises(RadError, match="must be finite"):
        env.step(np.float32([np.nan, 0]))
    with pytest.raises(RadError, match="from 0 to 21"):
        env.reset(options={"clip": 22})
