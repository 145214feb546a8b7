"""Progress and rewards, from the final state of each episode."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rad.bevwarp.state import TTC_LIMIT, State

LEAST_PROGRESS = 5.0  # metres
_PROGRESS_LOW, _PROGRESS_HIGH = 1.05, 1.10
_STRAYING = 1.0


class Rewards(NamedTuple):
    collision: Float[np.ndarray, " episode"]
    efficiency: Float[np.ndarray, " episode"]
    road: Float[np.ndarray, " episode"]

    @property
    def total(self) -> Float[np.ndarray, " episode"]:
        return self.collision + self.efficiency + self.road


def ego_progress(state: State) -> Float[np.ndarray, " episode"]:
    """Progress along the route as a share of the expert's, or 1 if the expert hardly moves."""
    expert = state["expert_arc"] - state["start_arc"]
    driven = np.maximum(state["arc"] - state["start_arc"], 0.0)
    return np.where(expert < LEAST_PROGRESS, 1.0, driven / np.maximum(expert, LEAST_PROGRESS))


def rewards(state: State) -> Rewards:
    """Eq. 13, scaled to [-1, 0], and eq. 14.

    The road term is ours: without it the planner learns to dodge by driving off.
    """
    progress = ego_progress(state)
    return Rewards(
        collision=state["least_ttc"] / TTC_LIMIT - 1,
        efficiency=np.minimum(progress - _PROGRESS_LOW, 0)
        + np.minimum(_PROGRESS_HIGH - progress, 0)
        + 1,
        road=-_STRAYING * (state["offroad"] | state["offroute"]),
    )
