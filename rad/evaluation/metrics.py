"""Metrics: a row for each clip, and a summary computed from those rows alone."""

from typing import Any

import numpy as np

from rad.bevwarp.rewards import ego_progress, rewards
from rad.rollout.episodes import Episodes
from rad.scenes.pack import Pack

VERSION = 1
"""Of the definitions of the metrics, and of the files that hold them."""

Rows = dict[str, np.ndarray]
"""Columns by name. NaN marks a value whose inputs the clip lacks."""
Summary = dict[str, Any]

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


def summarise(rows: Rows) -> Summary:
    progress, offroad = rows["ego_progress"], rows["offroad"][~np.isnan(rows["offroad"])]
    values = {
        "collision_rate": rows["collision"].mean(),
        "at_fault_collision_rate": rows["at_fault_collision"].mean(),
        "safety_1s": (rows["min_ttc"] > 1).mean(),
        "safety_2s": (rows["min_ttc"] > 2).mean(),
        "ep_mean": progress.clip(max=1).mean(),
        "ep_median": np.median(progress),
        "ep_100": (progress >= 1.0 - _TRACKING).mean(),
        "ep_90": (progress >= 0.9 - _TRACKING).mean(),
        "offroad_rate": offroad.mean() if len(offroad) else None,
        "offroute_rate": rows["offroute"].mean(),
        "red_light_rate": np.nan_to_num(rows["red_light"]).mean(),
        "discomfort_rate": rows["discomfort"].mean(),
        "reward": rows["reward"].mean(),
        "blind_share": rows["blind_share"].mean(),
    }
    means = {name: None if value is None else float(value) for name, value in values.items()}
    return {"clips": len(progress), **means, "env_steps": int(rows["env_steps"].sum())}
