from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from kornia.geometry.transform import warp_affine

from rad.bevwarp.grid import Grid
from rad.bevwarp.labels import logged_plans, nearest_agents
from rad.bevwarp.raster import Channel, rasterise
from rad.bevwarp.state import logged_state
from rad.bevwarp.warp import sampling_matrices, warp
from rad.scenes.clips import cut
from rad.scenes.pack import write_pack
from rad.scenes.scene import Lane, Light, RoadMap, Signal
from rad.scenes.synthetic.synth import synthetic_scene
from tests.worlds import STEPS, TIME, line, mover, observer, pack_of, scene_with

ODD = Grid(ahead=18, behind=6, left=9, right=3, cell=0.5)
poses = st.tuples(st.floats(-15, 15), st.floats(-15, 15), st.floats(-4, 4))


def matrix(x, y, heading):
    return np.array(
        [[np.cos(heading), -np.sin(heading), x], [np.sin(heading), np.cos(heading), y], [0, 0, 1]]
    )


def metres_from_pixels(grid):
    return np.array(
        [
            [0, grid.cell, grid.cell / 2 - grid.behind],
            [grid.cell, 0, grid.cell / 2 - grid.right],
            [0, 0, 1],
        ]
    )


def centroid(channel, grid):
    rows, columns = np.indices(channel.shape)
    pixel = [np.average(index, weights=channel.numpy()) for index in (columns, rows)]
    return (metres_from_pixels(grid) @ (*pixel, 1))[:2]


def strayed(pack, seed, rollouts=1, reach=1.0):
    state = logged_state(pack, np.repeat(np.arange(len(pack)), rollouts), 20)
    rng = np.random.default_rng(seed)
    for name, size in (("x", 3), ("y", 3), ("heading", 0.1)):
        state[name] += reach * rng.uniform(-size, size, len(state))
    return state


@given(poses, poses)
def test_the_warp_agrees_with_kornia(logged, simulated):
    reference = ODD.reference()
    frame = torch.rand(1, 2, *reference.shape, generator=torch.Generator().manual_seed(0))
    simulated_from_logged = np.linalg.inv(matrix(*simulated)) @ matrix(*logged)  # eq. 9
    pixels = (
        np.linalg.inv(metres_from_pixels(ODD))
        @ simulated_from_logged
        @ metres_from_pixels(reference)
    )
    expected = warp_affine(frame.double(), torch.tensor(pixels[None, :2]), ODD.shape)
    matrices = sampling_matrices(np.array([[logged]]), np.array([[simulated]]), reference, ODD)
    torch.testing.assert_close(
        warp(frame, torch.from_numpy(matrices), ODD)[:, 0], expected.float(), atol=2e-4, rtol=0
    )


@pytest.mark.parametrize("view", ["warp", "exact"])
def test_a_marker_lands_where_geometry_says(tmp_path, view):
    pack = pack_of(tmp_path, scene_with(mover(0, 0, 10), mover(12, 4.5, size=(1, 1))))
    state = logged_state(pack, np.array([0]))
    state["x"] += 2.3
    state["y"] -= 0.6
    state["heading"] += 0.3
    bev = observer(pack, view, ODD).observe(state).bev[0]
    expected = np.linalg.inv(matrix(2.3, -0.6, 0.3)) @ (12, 4.5, 1)
    assert centroid(bev[Channel.AGENTS], ODD) == pytest.approx(expected[:2], abs=0.05)


def test_the_warp_agrees_with_drawing_at_the_new_pose(hazards):
    state = strayed(hazards, 0)
    warped, exact = (observer(hazards, view).observe(state).bev for view in ("warp", "exact"))
    unmoved = observer(hazards, "exact").observe(logged_state(hazards, state["clip"], 20)).bev
    for channel in Channel:
        alike = torch.cosine_similarity(
            warped[:, channel].flatten(), exact[:, channel].flatten(), dim=0
        )
        assert alike > 0.97
        assert (
            torch.cosine_similarity(
                unmoved[:, channel].flatten(), exact[:, channel].flatten(), dim=0
            )
            < 0.8
        )


@pytest.mark.parametrize("reach", [1.0, 25.0])
def test_ragged_groups_and_windows_equal_warping_whole_frames(hazards, reach):
    state = strayed(hazards, 1, rollouts=4, reach=reach)[
        np.random.default_rng(0).random(4 * len(hazards)) < 0.7
    ]
    log, grid = logged_state(hazards, state["clip"], 20), Grid()
    logged, simulated = (np.column_stack([s["x"], s["y"], s["heading"]]) for s in (log, state))
    frames = torch.from_numpy(rasterise(hazards, state, logged, grid.reference()))
    matrices = torch.from_numpy(sampling_matrices(logged, simulated, grid.reference(), grid))
    torch.testing.assert_close(
        observer(hazards).observe(state).bev, warp(frames, matrices[:, None], grid)[:, 0]
    )


def test_the_warp_stays_in_float32_under_autocast():
    grid, frames = Grid(cell=0.25), torch.rand(1, 1, 576, 256)
    matrices = torch.from_numpy(
        sampling_matrices(np.zeros((1, 1, 3)), np.ones((1, 1, 3)), grid.reference(), grid)
    )
    with torch.autocast("cpu", torch.bfloat16):
        autocast = warp(frames, matrices, grid)
    assert torch.equal(autocast, warp(frames, matrices, grid))


def test_the_blind_share_of_an_ego_that_has_fallen_behind(tmp_path):
    pack = pack_of(tmp_path, scene_with(mover(0, 0, 10)))
    state = logged_state(pack, np.array([0, 0]))
    state["x"] -= (44, 64)
    assert observer(pack).blind_share(state) == pytest.approx([0, 20 / 80])


def test_channels_show_the_past_the_extrapolation_and_the_light_but_not_the_ego(tmp_path):
    scene = scene_with(mover(0, 0, 10), mover(10, 3.5, 8))
    lights = np.where(np.arange(STEPS) <= 10, Light.RED, Light.GREEN)
    pack = pack_of(tmp_path, replace(scene, signals=[Signal(np.array([30.0, 0]), 0.0, lights)]))
    red, green = observer(pack).observe(logged_state(pack, np.array([0, 0]), np.array([0, 1]))).bev
    for channel, x in zip(
        range(Channel.AGENTS_BEFORE, len(Channel)), (6, 10, 18, 26, 34), strict=True
    ):
        assert centroid(red[channel], Grid()) == pytest.approx((x, 3.5), abs=0.01)
        trails = 8 * (channel > Channel.AGENTS)  # two of 8 m, at half strength on average
        assert red[channel].sum() == pytest.approx((4 + trails) * 2, rel=0.01)
    assert (red[Channel.STOP_LINES].max(), green[Channel.STOP_LINES].min()) == (1, -1)


def test_a_braking_car_is_forecast_to_stop(tmp_path):
    braking = np.minimum(TIME, 2)
    pack = pack_of(
        tmp_path, scene_with(mover(0, 0, 10), mover(10 + 8 * braking - 2 * braking**2, 3.5))
    )
    (bev,) = observer(pack).observe(logged_state(pack, np.array([0]))).bev
    assert centroid(bev[Channel.AGENTS_IN_3S], Grid()) == pytest.approx((18, 3.5), abs=0.01)


def test_a_mirrored_observation_is_that_of_the_mirrored_scene(tmp_path):
    def seen(side):
        lanes = [Lane(line(0), 12.0), Lane(line(3.5 * side), 12.0)]
        scene = scene_with(
            mover(0, 0, 10), mover(20, 7 * side, 9, side), road=RoadMap(lanes, [line(6 * side)])
        )
        state = logged_state(pack := pack_of(tmp_path, scene), np.array([0]))
        state["heading"] = state["slip"] = 0.1 * side
        return observer(pack).observe(state)

    torch.testing.assert_close(seen(1).mirrored(), seen(-1), atol=1e-4, rtol=0)


@pytest.mark.parametrize("view", ["warp", "exact"])
def test_logged_futures_cannot_reach_the_planner(tmp_path, view):
    """Scramble all that comes after a step, for every agent, the ego and the lights."""
    scenes, now = [synthetic_scene("safety", 3, index)[0] for index in range(11)], 30

    def seen(scramble_from):
        rng, ready = np.random.default_rng(0), []
        for scene in scenes:
            each = cut(scene, "recorded")[0]
            future = each.tables.samples[:, scramble_from:]
            for name in future.dtype.names:
                future[name] = rng.uniform(0, 2, future.shape)
            each.tables.lights[:, scramble_from:] = Light.YELLOW
            ready.append(each)
        pack = write_pack(tmp_path / str(scramble_from), ready)
        state = logged_state(pack, np.arange(len(pack)), now - 10)
        state["x"] += 1.5
        return observer(pack, view).observe(state)

    untouched = seen(STEPS)
    assert all(map(torch.equal, seen(now + 1), untouched, strict=True))
    assert not torch.equal(seen(now).bev, untouched.bev)


def test_labels_are_masked_past_the_end_of_the_log(tmp_path):
    pack = pack_of(tmp_path, scene_with(mover(0, 0, 10, valid=TIME < 8.05)))
    plans, logged = logged_plans(pack, logged_state(pack, np.array([0]), 65))
    assert list(logged[0]) == [True] * 3 + [False] * 5
    assert plans[0, :, 0] == pytest.approx(5 * np.arange(1, 9), abs=1e-3)


def test_nearest_agents_by_sector(tmp_path):
    pack = pack_of(
        tmp_path,
        scene_with(
            mover(0, 0, 10), mover(50, 0, 11), mover(20, 0, 12), mover(-9, 3.5, 7), mover(99, 3.5)
        ),
    )
    expected = np.zeros((8, 9))
    expected[2], expected[7] = (1, 20, 0, 12, 0, 1, 0, 4, 2), (1, -9, 3.5, 7, 0, 1, 0, 4, 2)
    np.testing.assert_allclose(
        nearest_agents(pack, logged_state(pack, np.array([0])), Grid())[0], expected, atol=1e-4
    )
