"""NAVSIM's PDMS and EPDMS, from the sub-scores of `rad.bevwarp.subscores`."""

from enum import IntEnum

import numpy as np
from jaxtyping import Bool, Float
from torch import Tensor

from rad.physics.frames import DT
from rad.physics.plans import STRIDE

Feelings = Float[np.ndarray, "*plan step 3"]
"""Smoothed forward acceleration, lateral acceleration and yaw rate."""

_STEADY = 0.7, 0.5, 0.1, 0.1  # acceleration, jerk, yaw rate and yaw acceleration


class Score(IntEnum):
    """Each runs from 0 to 1, which is best. The first five make up PDMS."""

    NO_COLLISION = 0
    DRIVABLE_AREA = 1
    PROGRESS = 2
    TTC = 3
    COMFORT = 4
    DIRECTION = 5
    LIGHTS = 6
    LANE_KEEPING = 7
    HISTORY_COMFORT = 8
    CLEARANCE = 9
    """DIVER's, not NAVSIM's: the share of the plan's points that keep clear of every agent."""


PDMS_SCORES = Score.COMFORT + 1


def pdms[Array: (np.ndarray, Tensor)](scores: Array) -> Array:
    """Over the last axis. Given chances of independent sub-scores, it is their expectation."""
    of = {each: scores[..., each] for each in Score if each < PDMS_SCORES}
    mean = (5 * of[Score.PROGRESS] + 5 * of[Score.TTC] + 2 * of[Score.COMFORT]) / 12
    return of[Score.NO_COLLISION] * of[Score.DRIVABLE_AREA] * mean


def epdms(
    scores: Float[np.ndarray, "*plan score"],
    expert: Float[np.ndarray, "*#plan score"],
    steady: Bool[np.ndarray, "*plan"] | None = None,
) -> Float[np.ndarray, "*plan"]:
    """What the expert fails is forgiven. Without extended comfort, the other weights add to 1."""
    forgiven = np.where(expert == 0, 1, scores)
    gates = [Score.NO_COLLISION, Score.DRIVABLE_AREA, Score.DIRECTION, Score.LIGHTS]
    terms = [Score.PROGRESS, Score.TTC, Score.LANE_KEEPING, Score.HISTORY_COMFORT]
    weighted = forgiven[..., terms] @ (5, 5, 2, 2)
    mean = weighted / 14 if steady is None else (weighted + 2 * steady) / 16
    return forgiven[..., gates].prod(axis=-1) * mean


def extended_comfort(earlier: Feelings, later: Feelings) -> Bool[np.ndarray, "*plan"]:
    """Whether two plans, made 0.5 s apart, feel alike while they overlap."""

    def signals(felt: np.ndarray) -> np.ndarray:
        levels = np.stack([np.hypot(felt[..., 0], felt[..., 1]), felt[..., 2]], axis=-1)
        both = np.stack([levels, np.gradient(levels, DT, axis=-2)], axis=-1)
        return both.reshape(*felt.shape[:-1], len(_STEADY))

    gaps = signals(earlier[..., STRIDE:, :]) - signals(later[..., :-STRIDE, :])
    return (np.sqrt(np.square(gaps).mean(axis=-2)) <= _STEADY).all(axis=-1)
