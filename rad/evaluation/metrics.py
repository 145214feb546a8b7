"""Metrics: a row for each clip, and a summary computed from those rows alone."""

from typing import Any

import numpy as np
from jaxtyping import Float

from rad.bevwarp.pdms import Score
from rad.bevwarp.rewards import ego_progress, rewards
from rad.rollout.episodes import Episodes
from rad.rollout.quality import RANKS
from rad.scenes.pack import Pack

Rows = dict[str, np.ndarray]
"""Columns by name. NaN marks a value whose inputs the clip lacks."""
Summary = dict[str, Any]
Counts = Float[np.ndarray, "sample clip"]
"""How often each clip is in each of some samples of the clips."""

NAMES = ("clip", "scene", "family")
"""The columns that hold text."""
PDM_COLUMNS = {f"pdm_{each.name.lower()}": each for each in Score if each != Score.CLEARANCE}
SUBSCORES = *PDM_COLUMNS, "pdm_extended_comfort"
RANKED = tuple(f"pdms_{rank}" for rank in RANKS)
OPEN_LOOP = (
    "ade",
    "fde",
    "open_loop_collision_rate",
    "pdms",
    "epdms",
    *SUBSCORES,
    *RANKED,
    "diversity",
)
"""Columns that validation during training does without."""
AUDIT = ("rank_correlation",)
"""Columns that only studies have."""

_TRACKING = 0.01  # the thresholds on progress allow this much, so that the expert passes them


def clip_rows(pack: Pack, episodes: Episodes) -> Rows:
    state = episodes.final
    clips = state["clip"]
    edges = pack.tables.scenes["edges"][pack.tables.clips["scene"][clips]]
    return {
        "clip": pack.clip_ids[clips],
        "scene": pack.scene_ids[clips],
        "family": pack.families[clips],
        "collision": state["collided"],
        "at_fault_collision": state["at_fault"],
        "min_ttc": state["least_ttc"],
        "ego_progress": ego_progress(state),
        "offroad": np.where(edges[:, 1] > edges[:, 0], state["offroad"], np.nan),
        "offroute": state["offroute"],
        "red_light": np.where(len(pack.tables.signals), state["ran_red"], np.nan),
        "discomfort": state["uncomfortable"],
        "reward": rewards(state).total,
        "blind_share": episodes.blind_share,
        "env_steps": state["steps_driven"],
    }


def audit_rows(episodes: Episodes) -> Rows:
    """Each clip's mean over those of its decisions where the value is defined."""
    decisions, count = episodes.decisions, len(episodes.final)
    assert decisions is not None

    def mean(values: np.ndarray) -> np.ndarray:
        known = ~np.isnan(values)
        episode = decisions["episode"][known]
        with np.errstate(invalid="ignore"):
            return np.bincount(episode, values[known], count) / np.bincount(episode, None, count)

    return {name: mean(decisions[name]) for name in AUDIT}


def rates(rows: Rows) -> Rows:
    """For each metric that is a share of the clips, whether each clip counts."""
    progress = rows["ego_progress"]
    return {
        "collision_rate": rows["collision"],
        "at_fault_collision_rate": rows["at_fault_collision"],
        "safety_1s": rows["min_ttc"] > 1,
        "safety_2s": rows["min_ttc"] > 2,
        "ep_100": progress >= 1.0 - _TRACKING,
        "ep_90": progress >= 0.9 - _TRACKING,
        **{
            f"{name}_rate": rows[name]
            for name in ("offroad", "offroute", "red_light", "discomfort")
        },
    }


def estimates(rows: Rows, counts: Counts) -> dict[str, Float[np.ndarray, " sample"]]:
    """Every metric in each sample. NaN where no clip of the sample has its inputs."""
    averaged: Rows = {
        **rates(rows),
        "ep_mean": rows["ego_progress"].clip(max=1),
        **{
            name: rows[name]
            for name in (*OPEN_LOOP, *AUDIT, "reward", "blind_share")
            if name in rows
        },
    }
    values = np.stack(list(averaged.values()), axis=1, dtype=float)
    with np.errstate(invalid="ignore"):
        means = (counts @ np.nan_to_num(values)) / (counts @ ~np.isnan(values))
    return {
        **{name: means[:, index] for index, name in enumerate(averaged)},
        "ep_median": _median(rows["ego_progress"], counts),
    }


def summarise(rows: Rows) -> Summary:
    clips = len(rows["env_steps"])
    means = {name: number(value) for name, (value,) in estimates(rows, np.ones((1, clips))).items()}
    return {"clips": clips, **means, "env_steps": int(rows["env_steps"].sum())}


def number(value: float) -> float | None:
    """As JSON holds it."""
    return float(value) if np.isfinite(value) else None


def subset(rows: Rows, which: np.ndarray) -> Rows:
    return {name: column[which] for name, column in rows.items()}


def _median(values: Float[np.ndarray, " clip"], counts: Counts) -> Float[np.ndarray, " sample"]:
    order = values.argsort()
    below = counts[:, order].cumsum(axis=1)
    half = below[:, -1:] / 2
    return (values[order[(below < half).sum(1)]] + values[order[(below <= half).sum(1)]]) / 2
