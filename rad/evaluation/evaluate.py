"""`rad eval`: drive every clip of a suite, and write the results."""

import time
from pathlib import Path

import numpy as np

from rad.errors import RadError
from rad.evaluation.config import EvalSettings
from rad.evaluation.intervals import describe
from rad.evaluation.metrics import Summary, clip_rows
from rad.evaluation.open_loop import open_loop_rows
from rad.evaluation.policies import CHOOSERS, driver_named
from rad.evaluation.results import write_results
from rad.evaluation.suites import open_suite, suite_name
from rad.hardware import pick_device
from rad.rollout.config import BUNDLED, DrivingSettings
from rad.rollout.jobs import Job, Snapshot
from rad.rollout.planner import Planner
from rad.rollout.stored import Stage, scene_keys, training_scenes
from rad.rollout.workers import Workers, run_job, start_workers
from rad.scenes.pack import Pack
from rad.storage import require_unused


def evaluate(settings: EvalSettings) -> Summary:
    if settings.out:
        require_unused(settings.out)
    pick_device(settings.device)
    learned, driver = settings.policy in CHOOSERS, driver_named(settings.policy)
    checkpoint, snapshot = settings.checkpoint or (BUNDLED if learned else None), None
    if checkpoint:
        stage: Stage = "imitation" if settings.policy == "imitation" else "trained"
        snapshot = Snapshot.of(Planner.load(checkpoint, stage))
    pack = open_suite(settings.suite)
    if checkpoint and learned and not settings.allow_training_scenes:
        _require_unseen(pack, checkpoint)
    job = Job(pack.path, np.arange(len(pack)), driver, settings, settings.seed)
    with start_workers(settings.workers, settings.device) as workers:
        return score(workers, job, snapshot, settings.out, settings.policy, checkpoint)


def score(
    workers: Workers,
    job: Job,
    snapshot: Snapshot | None,
    out: Path | None,
    policy: str,
    checkpoint: Path | None,
) -> Summary:
    """Run a job in closed loop and in open loop, and write its results to the new folder `out`."""
    pack, started = Pack(job.pack), time.perf_counter()
    episodes = run_job(workers, job, snapshot, policy)
    seconds = time.perf_counter() - started
    assert np.array_equal(episodes.final["clip"], job.clips), "some clips were not scored"
    rows = clip_rows(pack, episodes) | open_loop_rows(workers, job, snapshot)
    how = {
        "policy": policy,
        "checkpoint": checkpoint and str(checkpoint.absolute()),
        "weights_fingerprint": snapshot and snapshot.fingerprint,
        **job.driving.model_dump(include=set(DrivingSettings.model_fields)),
        "seed": job.seed,
        "suite": suite_name(pack),
        "suite_fingerprint": pack.fingerprint,
    }
    summary = {**how, "seconds": seconds, **describe(rows)}
    if out:
        write_results(out, rows, summary)
    return summary


def _require_unseen(pack: Pack, checkpoint: Path) -> None:
    if seen := np.isin(scene_keys(pack.scene_ids), training_scenes(checkpoint)).sum():
        raise RadError(
            f"{checkpoint} trained on the scenes of {seen} of the {len(pack)} clips in "
            f"{suite_name(pack)}. Use other scenes, or add allow_training_scenes=true."
        )
