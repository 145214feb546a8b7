"""The simulator's parts: the world step, counterfactual labels and the warp."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from kornia.geometry.transform import warp_affine

from benchmarks.measuring import Row, median_seconds
from rad.bevwarp.counterfactuals import counterfactuals
from rad.bevwarp.grid import Grid
from rad.bevwarp.raster import CHANNELS
from rad.bevwarp.subscores import subscores
from rad.bevwarp.warp import sampling_matrices, warp
from rad.bevwarp.world import step
from rad.cluster.config import PlaceSettings
from rad.hardware import thread_pool
from rad.rollout.config import DrivingSettings
from rad.rollout.drivers import Parts
from rad.rollout.jobs import CHUNK, Job, Snapshot
from rad.rollout.workers import run_job, start_workers
from rad.scenes.pack import Pack

_REPEATS = 10


def world_step(name: str, pack: Pack, snapshot: Snapshot) -> Iterator[Row]:
    """Drive again, without the networks, the plans that the planner sampled on every clip."""
    driving = DrivingSettings()
    with start_workers(PlaceSettings(device="cpu")) as workers:
        job = Job(pack, np.arange(len(pack)), Parts("sampled"), driving, 0, keep="lessons")
        rows = run_job(workers, job, snapshot).decisions
    states, plans = rows["before"].copy(), rows["candidates"][np.arange(len(rows)), rows["chosen"]]
    steps = _REPEATS * (rows["after"]["steps_driven"] - states["steps_driven"]).sum()

    def drive(first: int) -> None:
        step(pack, states[first : first + CHUNK], plans[first : first + CHUNK], driving.latch)

    with thread_pool() as pool:
        (time,) = median_seconds(
            lambda: list(pool.map(drive, [*range(0, len(rows), CHUNK)] * _REPEATS))
        )
    agents = np.diff(pack.tables.scenes["agents"][pack.tables.clips["scene"]]).mean()
    yield Row(
        f"world step, {name}",
        steps / time,
        "steps/s",
        4200,
        against_peer=True,
        note=f"{agents:.0f} agents a clip",
    )


def labels(name: str, pack: Pack, snapshot: Snapshot) -> Iterator[Row]:
    """On one thread: every candidate of the decisions that the planner made in some clips."""
    with start_workers(PlaceSettings(device="cpu")) as workers:
        clips = np.random.default_rng(0).choice(len(pack), CHUNK)
        drivings = (DrivingSettings(traffic=traffic) for traffic in ("replay", "reactive"))
        jobs = (Job(pack, clips, Parts("sampled"), each, 0, keep="lessons") for each in drivings)
        both = [run_job(workers, job, snapshot).decisions for job in jobs]
    times = median_seconds(
        *(partial(counterfactuals, pack, each["before"], each["candidates"]) for each in both)
    )
    replay, reactive = (
        rows["confidence"].size / time for rows, time in zip(both, times, strict=True)
    )
    note = f"{replay / reactive:.1f} x the time in reactive traffic"
    yield Row(f"counterfactual labels, {name}", replay, "plans/s a core", note=note)
    rows = both[0]
    (time,) = median_seconds(partial(subscores, pack, rows["before"], rows["candidates"]))
    rate = rows["confidence"].size / time
    yield Row(f"PDMS and EPDMS sub-scores, {name}", rate, "plans/s a core", 50_000)


def warp_against_kornia(frames: int, group: int = 4) -> Iterator[Row]:
    """Each is given its matrices and one thread.

    kornia is timed both on copied frames and with a call for each frame, and the faster counts.
    """
    view, rng = Grid(), np.random.default_rng(0)
    reference = view.reference()
    maps = torch.rand(frames, CHANNELS, *reference.shape)
    poses = rng.normal(0, (5, 1, 0.1), (frames, group, 3))
    pixels = torch.from_numpy(_pixel_matrices(poses, reference, view)).float()
    matrices = torch.from_numpy(sampling_matrices(0 * poses, poses, reference, view))

    def ours() -> torch.Tensor:
        return warp(maps, matrices, view)

    def copied() -> torch.Tensor:
        return warp_affine(maps.repeat_interleave(group, 0), pixels.flatten(0, 1), view.shape)

    def looped() -> list[torch.Tensor]:
        return [
            warp_affine(frame.expand(group, -1, -1, -1), each, view.shape)
            for frame, each in zip(maps, pixels, strict=True)
        ]

    with thread_pool():
        torch.testing.assert_close(ours().flatten(0, 1), copied(), atol=1e-3, rtol=0)
        time, *theirs = median_seconds(ours, copied, looped, rounds=40)
    note = f"{frames * group / time:,.0f} views/s"
    yield Row(f"warp, {frames} groups of {group}", min(theirs) / time, "x kornia", 2, note=note)


def _pixel_matrices(poses: np.ndarray, reference: Grid, view: Grid) -> np.ndarray:
    def metres_from_pixels(grid: Grid) -> np.ndarray:
        x, y = grid.cell / 2 - grid.behind, grid.cell / 2 - grid.right
        return np.array([[0, grid.cell, x], [grid.cell, 0, y], [0, 0, 1]])

    x, y, heading = np.moveaxis(poses, -1, 0)
    cos, sin, zero = np.cos(heading), np.sin(heading), 0 * x
    logged_from_ego = np.moveaxis(
        np.array([[cos, -sin, x], [sin, cos, y], [zero, zero, zero + 1]]), (0, 1), (2, 3)
    )
    return (
        np.linalg.inv(logged_from_ego @ metres_from_pixels(view)) @ metres_from_pixels(reference)
    )[..., :2, :]
