"""Plans: 8 points over 4 s, in the frame of the ego at the moment of the decision."""

import numpy as np
from jaxtyping import Float

from rad.physics.frames import DT
from rad.physics.jit import kernel, wide

POINTS = 8
STRIDE = 5
"""Simulation steps from one point to the next."""
HORIZON = POINTS * STRIDE
TIMES = DT * STRIDE * np.arange(1, POINTS + 1, dtype=np.float32)

Plan = Float[np.ndarray, "8 2"]
Plans = Float[np.ndarray, "batch 8 2"]


def stride_lengths(plans: Plans) -> Float[np.ndarray, "batch 8"]:
    return np.linalg.norm(np.diff(plans, axis=1, prepend=0.0), axis=-1)


@kernel
def _knot(plan: Plan, index: int, axis: int) -> float:
    """Point `index` of the plan, counting the origin as 0 and continuing past the end."""
    if index > POINTS:
        return 2.0 * plan[-1, axis] - plan[-2, axis]
    return wide(plan[index - 1, axis]) if index > 0 else 0.0


@kernel
def position_at(plan: Plan, start_velocity: float, step: int, axis: int) -> float:
    """One coordinate of the plan after `step` steps, on a Catmull-Rom spline."""
    index = min(step // STRIDE, POINTS - 1)
    t = step / STRIDE - index
    p0, p1 = _knot(plan, index, axis), _knot(plan, index + 1, axis)
    m0 = (p1 - _knot(plan, index - 1, axis)) / 2 if index else start_velocity * DT * STRIDE
    m1 = (_knot(plan, index + 2, axis) - p0) / 2
    return p0 + t * (m0 + t * (3 * (p1 - p0) - 2 * m0 - m1 + t * (2 * (p0 - p1) + m0 + m1)))
