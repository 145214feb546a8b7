"""Open-loop metrics: single plans made from the log, and compared with what it did next."""

from dataclasses import replace

import numpy as np

from rad.bevwarp.labels import logged_plans
from rad.bevwarp.state import logged_state
from rad.evaluation.metrics import OPEN_LOOP, Rows
from rad.physics.plans import HORIZON
from rad.rollout.jobs import Job, Snapshot
from rad.rollout.workers import Workers, run_job

_EVERY = 20  # steps


def open_loop_rows(workers: Workers, job: Job, snapshot: Snapshot | None) -> Rows:
    """For each clip, the mean over plans made every 2 s, while 4 s of the clip remain."""
    pack, driving = job.pack, job.driving.model_copy(update={"latch": HORIZON})
    last = pack.tables.clips["steps"][job.clips] - HORIZON
    totals = np.zeros((3, len(job.clips)))
    for moment in range(0, last.max() + 1, _EVERY):
        clips = job.clips[moment <= last]
        driven = run_job(
            workers, replace(job, clips=clips, driving=driving, moment=moment), snapshot
        )
        logged = logged_plans(pack, logged_state(pack, clips, moment))[0]
        errors = np.linalg.norm(driven.last_plans - logged, axis=-1)
        totals[:, moment <= last] += errors.mean(axis=1), errors[:, -1], driven.final["collided"]
    return dict(zip(OPEN_LOOP, totals / (last // _EVERY + 1), strict=True))
