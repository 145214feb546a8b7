"""How far apart candidates are, by DiffusionDriveV2's measure."""

import numpy as np
from jaxtyping import Float, Float32

from rad.physics.frames import norm
from rad.physics.jit import kernel, wide

Candidates = Float[np.ndarray, "batch plan 8 2"]


def diversity(candidates: Candidates) -> Float[np.ndarray, " batch"]:
    """At each point, the mean distance between candidates over their mean distance from the ego,
    at most 1. It is averaged over the points.
    """
    return _shares(candidates).mean(axis=2).clip(max=1).mean(axis=1)


def distinctness(candidates: Candidates) -> Float[np.ndarray, "batch plan"]:
    """The same, with each candidate's own mean distance from the others."""
    return _shares(candidates).clip(max=1).mean(axis=1)


def _shares(candidates: Candidates) -> Float32[np.ndarray, "batch 8 plan"]:
    points = np.ascontiguousarray(candidates.transpose(0, 2, 1, 3), np.float32)
    apart = np.zeros(points.shape[:3], np.float32)
    _add_distances(points, apart)
    away = np.linalg.norm(points, axis=-1).mean(axis=2, keepdims=True)
    return apart / np.maximum(away * (points.shape[2] - 1), 1e-9)


@kernel
def _add_distances(
    points: Float32[np.ndarray, "batch 8 plan 2"], apart: Float32[np.ndarray, "batch 8 plan"]
) -> None:
    for i, k, m in np.ndindex(apart.shape):
        at = points[i, k]
        for n in range(m):
            distance = norm(wide(at[m, 0] - at[n, 0]), wide(at[m, 1] - at[n, 1]))
            apart[i, k, m] += distance
            apart[i, k, n] += distance
