"""`rad eval`: drive every clip of a pack in closed loop, and write the results."""

import csv
import time
from pathlib import Path

import numpy as np

from rad.errors import RadError
from rad.evaluation.config import EvalSettings
from rad.evaluation.metrics import VERSION, Rows, Summary, clip_rows, summarise
from rad.evaluation.policies import CHOOSERS, driver_named
from rad.hardware import pick_device
from rad.rollout.config import DrivingSettings
from rad.rollout.jobs import Job, Snapshot
from rad.rollout.planner import Planner
from rad.rollout.stored import scene_keys, training_scenes
from rad.rollout.workers import Workers, run_job, start_workers
from rad.scenes.pack import Pack
from rad.storage import new_folder, require_unused, write_versioned


def evaluate(settings: EvalSettings) -> Summary:
    require_unused(settings.out)
    pick_device(settings.device)
    pack, snapshot = Pack(settings.suite), None
    if settings.checkpoint:
        planner = Planner.load(
            settings.checkpoint, "imitation" if settings.policy == "imitation" else "trained"
        )
        snapshot = Snapshot.of(planner)
        seen = np.isin(scene_keys(pack.scene_ids), training_scenes(settings.checkpoint)).sum()
        if seen and settings.policy in CHOOSERS and not settings.allow_training_scenes:
            raise RadError(
                f"{settings.checkpoint} trained on the scenes of {seen} of the {len(pack)} "
                f"clips in {settings.suite}. Use other scenes, or add allow_training_scenes=true."
            )
    job = Job(
        pack.path, np.arange(len(pack)), driver_named(settings.policy), settings, settings.seed
    )
    with start_workers(settings.workers, settings.device) as workers:
        return score(workers, job, snapshot, settings.out, settings.policy, settings.checkpoint)


def score(
    workers: Workers,
    job: Job,
    snapshot: Snapshot | None,
    out: Path,
    policy: str,
    checkpoint: Path | None,
) -> Summary:
    """Run a job, and write clips.csv and summary.json into the new folder `out`."""
    pack, started = Pack(job.pack), time.perf_counter()
    episodes = run_job(workers, job, snapshot, policy)
    seconds = time.perf_counter() - started
    assert np.array_equal(episodes.final["clip"], job.clips), "some clips were not scored"
    rows = clip_rows(pack, episodes)
    driving = job.driving.model_dump(include=set(DrivingSettings.model_fields))
    how = {
        "policy": policy,
        "checkpoint": checkpoint and str(checkpoint.absolute()),
        "weights_fingerprint": snapshot and snapshot.fingerprint,
        **driving,
        "seed": job.seed,
        "suite": str(pack.path),
        "suite_fingerprint": pack.fingerprint,
    }
    summary = {**summarise(rows), "seconds": seconds, **how}
    with new_folder(out) as draft:
        _write_csv(draft / "clips.csv", rows)
        write_versioned(draft / "summary.json", "results", VERSION, summary)
    return summary


def _write_csv(file: Path, rows: Rows) -> None:
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(rows)
        writer.writerows(
            zip(*(map(_cell, column.tolist()) for column in rows.values()), strict=True)
        )


def _cell(value: str | float) -> str | float:
    if isinstance(value, str):  # a spreadsheet would run a name that starts like a formula
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r", "'")) else value
    if np.isnan(value):
        return ""
    return int(value) if value == int(value) else value
