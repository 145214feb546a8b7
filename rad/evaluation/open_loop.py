"""Open-loop metrics: single plans made from the log, and compared with what it did next."""

from dataclasses import replace

import numpy as np

from rad.bevwarp.labels import logged_plans
from rad.bevwarp.pdms import epdms, extended_comfort, pdms
from rad.bevwarp.state import logged_state
from rad.bevwarp.subscores import subscores
from rad.evaluation.metrics import OPEN_LOOP, PDM_COLUMNS, RANKED, Rows
from rad.physics.plans import HORIZON, STRIDE
from rad.rollout.episodes import Episodes, Keeping
from rad.rollout.jobs import Job, Snapshot
from rad.rollout.workers import Workers, run_job

_EVERY = 20  # steps


def open_loop_rows(workers: Workers, job: Job, snapshot: Snapshot | None) -> Rows:
    """For each clip, the mean over plans made every 2 s, while 4 s of the clip remain."""
    last = job.pack.tables.clips["steps"][job.clips] - HORIZON
    totals = {name: np.zeros(len(job.clips)) for name in OPEN_LOOP}
    for moment in range(0, last.max() + 1, _EVERY):
        some = replace(job, clips=job.clips[moment <= last])
        for name, values in _rows_at(moment, workers, some, snapshot).items():
            totals[name][moment <= last] += values
    return {name: total / (last // _EVERY + 1) for name, total in totals.items()}


def _rows_at(moment: int, workers: Workers, job: Job, snapshot: Snapshot | None) -> Rows:
    def planned(at: int, latch: int, keep: Keeping | None) -> Episodes:
        driving = job.driving.model_copy(update={"latch": latch})
        return run_job(workers, replace(job, driving=driving, moment=at, keep=keep), snapshot)

    pack, state = job.pack, logged_state(job.pack, job.clips, moment)
    driven, logged = planned(moment, HORIZON, "quality"), logged_plans(pack, state)[0]
    assert driven.decisions is not None
    errors = np.linalg.norm(driven.last_plans - logged, axis=-1)
    scores, felt = subscores(pack, state, np.stack([driven.last_plans, logged], axis=1))
    own, expert = scores[:, 0], scores[:, 1]

    later = planned(moment + STRIDE, 1, None).last_plans[:, None]
    felt_later = subscores(pack, logged_state(pack, job.clips, moment + STRIDE), later).felt
    steady = extended_comfort(felt[:, 0], felt_later[:, 0])
    return {
        "ade": errors.mean(axis=1),
        "fde": errors[:, -1],
        "open_loop_collision_rate": driven.final["collided"],
        "pdms": pdms(own),
        "epdms": epdms(own, expert, steady),
        **{name: own[:, score] for name, score in PDM_COLUMNS.items()},
        "pdm_extended_comfort": steady,
        **dict(zip(RANKED, driven.decisions["ranked"].T, strict=True)),
        "diversity": driven.decisions["diversity"],
    }
