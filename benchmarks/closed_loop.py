"""The whole closed loop: in one process, on Ray workers, and on a large pack."""

import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measuring import ROUNDS, Row, median_seconds, seconds
from rad.bevwarp.observer import Observer
from rad.bevwarp.state import logged_state
from rad.cluster.config import PlaceSettings
from rad.cluster.connection import connected
from rad.hardware import has_bfloat16, thread_pool
from rad.rollout.config import DrivingSettings
from rad.rollout.drivers import Parts, planner_driver
from rad.rollout.episodes import run_episodes
from rad.rollout.jobs import CHUNK, Job, Snapshot
from rad.rollout.planner import Planner
from rad.rollout.seeds import derive
from rad.rollout.workers import Workers, run_job, start_workers
from rad.scenes.pack import Pack

_CPU = torch.device("cpu")
_CLIPS = 512


class Drive:
    """Each call drives other clips of a pack, as `rad eval` does, and counts the steps."""

    def __init__(
        self, workers: Workers, pack: Pack, snapshot: Snapshot, traffic: str = "replay"
    ) -> None:
        self._driving = DrivingSettings(traffic=traffic)
        self._workers, self._pack, self._snapshot = workers, pack, snapshot
        self._rng, self._steps = np.random.default_rng(0), []

    def __call__(self) -> None:
        clips = self._rng.choice(len(self._pack), _CLIPS, replace=len(self._pack) < _CLIPS)
        job = Job(self._pack, clips, Parts(), self._driving, 0)
        self._steps.append(run_job(self._workers, job, self._snapshot).final["steps_driven"].sum())

    @property
    def steps(self) -> float:
        return float(np.mean(self._steps))


def rates(*drives: Drive, rounds: int = ROUNDS) -> list[float]:
    times = median_seconds(*drives, rounds=rounds)
    return [drive.steps / time for time, drive in zip(times, drives, strict=True)]


def in_process(name: str, pack: Pack, snapshot: Snapshot) -> Iterator[Row]:
    with start_workers(PlaceSettings(device="cpu")) as workers:
        rate, reactive = rates(
            Drive(workers, pack, snapshot), Drive(workers, pack, snapshot, "reactive")
        )
    yield Row(f"closed loop in one process, {name}", rate, "steps/s", 150, against_peer=True)
    yield Row(
        f"the same in reactive traffic, {name}", rate / reactive, "x the time", 2, at_most=True
    )


def outside_the_networks(name: str, pack: Pack, planner: Planner) -> Iterator[Row]:
    """On one thread: the time of whole episodes, less the time inside `Planner.decide`."""
    timed, inside, decisions = Planner(planner.settings), [], []
    timed.load_state_dict(planner.state_dict())
    decide: Callable = timed.decide

    def timed_decide(seen, *others):
        started = time.perf_counter()
        decision = decide(seen, *others)
        inside.append(time.perf_counter() - started)
        decisions.append(len(set(others[0])))  # by their seeds, so that padding does not count
        return decision

    timed.decide = timed_decide
    observer, outside = Observer(pack, planner.settings.encoder.grid, "warp", _CPU), []
    with thread_pool():
        for clips in np.random.default_rng(0).choice(len(pack), (12, CHUNK)):
            inside.clear()
            decisions.clear()
            total = seconds(
                lambda clips=clips: run_episodes(
                    observer, planner_driver(timed, Parts(), 32), clips, seed=0, latch=8
                )
            )
            outside.append((total - sum(inside)) / sum(decisions))
    yield Row(
        f"outside the networks, {name}",
        1e3 * np.median(outside[1:]),
        "ms a decision",
        0.25,
        at_most=True,
    )


def share_of_peak(pack: Pack, planner: Planner) -> Iterator[Row]:
    seen = Observer(pack, planner.settings.encoder.grid, "warp", _CPU).observe(
        logged_state(pack, np.arange(CHUNK), 20)
    )
    seeds = derive(np.arange(CHUNK))
    square = torch.randn(1024, 1024, dtype=torch.bfloat16 if has_bfloat16(_CPU) else torch.float32)
    with thread_pool():
        with FlopCounterMode(display=False) as counter:
            planner.decide(seen, seeds)
        ours, product = median_seconds(
            lambda: planner.decide(seen, seeds), lambda: square @ square, rounds=40
        )
    rate, peak = counter.get_total_flops() / ours, 2 * 1024**3 / product
    note = f"{rate / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s on a core; "
    note += f"{1e3 * ours / CHUNK:.2f} ms a decision"
    yield Row("networks", 100 * rate / peak, "% of matrix rate", note=note)


def on_ray(packs: dict[str, Pack], large: Pack, snapshot: Snapshot) -> Iterator[Row]:
    """A pool of one worker and a pool of two share a Ray, and take turns."""
    with (
        connected(PlaceSettings(device="cpu"), 3),
        start_workers(PlaceSettings(workers=1, device="cpu")) as one,
        start_workers(PlaceSettings(workers=2, device="cpu")) as two,
    ):
        for name, pack in packs.items():
            alone, together = rates(Drive(one, pack, snapshot), Drive(two, pack, snapshot))
            yield Row(
                f"closed loop on 2 Ray workers, {name}", together, "steps/s", 150, against_peer=True
            )
            yield Row(f"2 Ray workers against 1, {name}", together / alone, "x", 1.7)

        before = _private_megabytes()
        usual, big = rates(Drive(two, packs["synthetic"], snapshot), Drive(two, large, snapshot))
        after, label = _private_megabytes(), f"pack of {len(large):,} clips"
    yield Row(
        f"{label}: opening",
        median_seconds(lambda: Pack(large.path).clip_ids)[0],
        "s",
        1,
        at_most=True,
    )
    yield Row(f"{label}: steps/s", big / usual, f"x that of {len(packs['synthetic']):,}", 0.95)
    yield Row(
        f"{label}: private memory of a worker",
        after / before,
        "x",
        1.05,
        at_most=True,
        note=f"{after:.0f} MB",
    )


def _private_megabytes() -> float:
    """The most anonymous memory that any of our workers holds. Mapped packs are not anonymous."""
    workers = [
        child
        for child in psutil.Process().children(recursive=True)
        if "RolloutWorker" in " ".join(child.cmdline())
    ]
    statuses = (Path(f"/proc/{worker.pid}/status").read_text() for worker in workers)
    return max(int(re.findall(r"RssAnon:\s+(\d+)", status)[0]) for status in statuses) / 1024
