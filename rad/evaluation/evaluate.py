"""An evaluation: drive every clip of a suite, in closed and in open loop, and score each."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Int

from rad.bevwarp.grid import Grid
from rad.bevwarp.signature import Signature
from rad.errors import RadError
from rad.evaluation.config import EvalSettings
from rad.evaluation.intervals import describe
from rad.evaluation.metrics import Summary, audit_rows, clip_rows
from rad.evaluation.open_loop import open_loop_rows
from rad.evaluation.policies import driver_named
from rad.evaluation.results import write_results
from rad.evaluation.suites import open_suite, suite_name
from rad.hardware import pick_device
from rad.rollout.config import BUNDLED, DrivingSettings
from rad.rollout.drivers import STAGES, Parts
from rad.rollout.fitting import features_for, require_trained_on
from rad.rollout.jobs import Job, Snapshot
from rad.rollout.planner import Planner
from rad.rollout.stored import scene_keys, training_scenes
from rad.rollout.workers import Workers, run_job
from rad.scenes.pack import Pack


@dataclass(frozen=True)
class Evaluation:
    job: Job
    snapshot: Snapshot | None
    policy: str
    checkpoint: Path | None
    features: Signature

    @classmethod
    def of(cls, settings: EvalSettings, clips: Int[np.ndarray, " clip"] | None = None) -> Self:
        """Open and check all that the settings name. By default, every clip is driven."""
        source = features_for(settings, pick_device(settings.device))
        learned = settings.policy == settings.stage
        driver = _parts(settings) if learned else driver_named(settings.policy)
        checkpoint = settings.checkpoint or (BUNDLED if learned else None)
        snapshot = Snapshot.of(Planner.load(checkpoint, settings.stage)) if checkpoint else None
        pack = open_suite(settings.suite)
        if checkpoint and learned and not settings.allow_training_scenes:
            _require_unseen(pack, checkpoint)
        clips = np.arange(len(pack)) if clips is None else clips
        if snapshot and learned:
            require_trained_on(snapshot.settings, source, settings)
            count = settings.candidates or snapshot.settings.candidates
            settings = settings.model_copy(update={"candidates": count})
        source.require(pack, clips)
        job = Job(pack, clips, driver, settings, settings.seed)
        return cls(job, snapshot, settings.policy, checkpoint, source.signature)

    def score(self, workers: Workers, out: Path | None, audit: bool = False) -> Summary:
        """Write the results to the new folder `out`. `audit` adds the `AUDIT` metrics."""
        job, pack = self.job, self.job.pack
        closed = replace(job, keep="recording" if out or audit else None)
        if audit and isinstance(job.driver, Parts):
            closed = replace(closed, driver=job.driver._replace(audited=True))
        started = time.perf_counter()
        episodes = run_job(workers, closed, self.snapshot, self.policy)
        seconds = time.perf_counter() - started
        assert np.array_equal(episodes.final["clip"], job.clips), "some clips were not scored"
        rows = clip_rows(pack, episodes) | open_loop_rows(workers, job, self.snapshot)
        rows |= audit_rows(episodes) if audit else {}
        summary = {**self._how(pack), "seconds": seconds, **describe(rows)}
        if out:
            write_results(out, rows, summary, episodes)
        return summary

    def _how(self, pack: Pack) -> Summary:
        job, snapshot = self.job, self.snapshot
        parts = job.driver if isinstance(job.driver, Parts) else None
        return {
            "policy": self.policy,
            "chooser": parts and parts.chooser,
            "generator": parts and (parts.generator or "planner"),
            "checkpoint": self.checkpoint and str(self.checkpoint.absolute()),
            "weights_fingerprint": snapshot and snapshot.fingerprint,
            **job.driving.model_dump(include=set(DrivingSettings.model_fields)),
            "features_signature": str(self.features),
            "grid": (snapshot.settings.encoder.grid if snapshot else Grid()).model_dump(),
            "seed": job.seed,
            "suite": suite_name(pack),
            "suite_fingerprint": pack.fingerprint,
        }


def _parts(settings: EvalSettings) -> Parts:
    if settings.stage == "imitation":
        return STAGES[settings.stage]
    parts = Parts(settings.chooser, None if settings.generator == "planner" else settings.generator)
    parts.load()
    return parts


def _require_unseen(pack: Pack, checkpoint: Path) -> None:
    if seen := np.isin(scene_keys(pack.scene_ids), training_scenes(checkpoint)).sum():
        raise RadError(
            f"{checkpoint} trained on the scenes of {seen} of the {len(pack)} clips in "
            f"{suite_name(pack)}. Use other scenes, or add allow_training_scenes=true."
        )
