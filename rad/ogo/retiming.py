"""Retiming a plan: one constant added to its acceleration, along the same path."""

import numpy as np
from jaxtyping import Float

from rad.physics.frames import DT
from rad.physics.plans import STRIDE, TIMES, Plans, stride_lengths

_INTERVAL = STRIDE * DT
_BISECTIONS = 24
_WIDEST_OFFSET = 64.0  # m/s^2


def retime(
    plans: Plans, distances: Float[np.ndarray, " batch"], onward: Float[np.ndarray, "batch point 2"]
) -> Plans:
    """Plans that cover `distances` over the horizon. Speed never falls below 0.

    Where a plan's own path runs out, it continues through the points `onward`.
    """
    strides = stride_lengths(plans)

    def arcs(offsets: np.ndarray) -> np.ndarray:
        return np.maximum(
            strides + offsets[:, None] * (TIMES - _INTERVAL / 2) * _INTERVAL, 0
        ).cumsum(axis=1)

    offsets = np.zeros(len(plans))
    for halvings in range(1, _BISECTIONS + 1):
        offsets += np.sign(distances - arcs(offsets)[:, -1]) * _WIDEST_OFFSET / 2**halvings

    paths = np.concatenate([np.zeros_like(plans[:, :1]), plans, onward], axis=1)
    lengths = stride_lengths(paths)[:, 1:]
    covered = arcs(offsets)[:, :, None] - (lengths.cumsum(axis=1) - lengths)[:, None]
    shares = np.clip(covered / np.maximum(lengths, 1e-9)[:, None], 0, 1)
    return (shares @ np.diff(paths, axis=1)).astype(np.float32)
