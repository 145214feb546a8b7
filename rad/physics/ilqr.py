"""iLQR: the controls that make the bicycle follow a plan (RAD-2, eq. 10).

The weights are ours. nuPlan's put as much weight on acceleration as on position, which rounds off
an emergency stop, and a plan has no headings to track.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rad.physics.bicycle import Bicycle, advance, feasible, linearise, pull_back
from rad.physics.jit import kernel
from rad.physics.plans import HORIZON, Plan, position_at

_Q = (20.0, 20.0, 0.0, 0.0, 1.0)  # x, y, heading, speed, slip
_R_ACCELERATION = 0.2
_R_SLIP_RATE = 4.0
_R_LATERAL_JERK = 0.02
_PREVIEW = 10  # steps solved beyond those executed
_ITERATIONS = 6
_SETTLED = 0.02  # stop when an iteration gains less than this share of the cost


class Workspace(NamedTuple):
    """Arrays that one solve after another reuses. Trials are double-buffered on the first axis."""

    target: Float[np.ndarray, "step 5"]
    states: Float[np.ndarray, "2 step 5"]
    controls: Float[np.ndarray, "2 step 2"]
    gains: Float[np.ndarray, "step 2 6"]  # five feedback gains, then the feed-forward term
    value: Float[np.ndarray, "5 6"]  # Hessian of the cost-to-go, then its gradient
    product: Float[np.ndarray, "5 8"]
    quality: Float[np.ndarray, "7 8"]  # the same for state and control together


def workspace() -> Workspace:
    steps = HORIZON + 1
    shapes = (steps, 5), (2, steps, 5), (2, steps, 2), (steps, 2, 6), (5, 6), (5, 8), (7, 8)
    return Workspace(*map(np.zeros, shapes))


@kernel
def _roll_out(
    work: Workspace,
    old: int,
    start: Bicycle,
    axle: float,
    r: tuple[float, float],
    steps: int,
    size: float,
) -> float:
    """Apply the gains around trial `old`, write the other trial, and return its cost."""
    states, controls, gains, target = work.states, work.controls, work.gains, work.target
    car, cost, new = start, 0.0, 1 - old
    for k in range(steps + 1):
        acceleration = controls[old, k, 0] + size * gains[k, 0, 5]
        slip_rate = controls[old, k, 1] + size * gains[k, 1, 5]
        for i in range(5):
            states[new, k, i] = car[i]
            cost += _Q[i] * (car[i] - target[k, i]) ** 2
            acceleration += gains[k, 0, i] * (car[i] - states[old, k, i])
            slip_rate += gains[k, 1, i] * (car[i] - states[old, k, i])
        if k < steps:
            acceleration, slip_rate = feasible(car, axle, acceleration, slip_rate)
            controls[new, k, 0], controls[new, k, 1] = acceleration, slip_rate
            cost += r[0] * acceleration**2 + r[1] * slip_rate**2
            car = advance(car, axle, acceleration, slip_rate)
    return cost


@kernel
def _backward_pass(
    work: Workspace, trial: int, axle: float, r: tuple[float, float], steps: int
) -> None:
    """The Riccati recursion along `trial`, leaving its result in the gains."""
    target, states, controls, gains, value, product, quality = work
    value.fill(0.0)
    for k in range(steps - 1, -1, -1):
        for i in range(5):
            value[i, i] += _Q[i]
            value[i, 5] += _Q[i] * (states[trial, k + 1, i] - target[k + 1, i])
        car = Bicycle(0.0, 0.0, states[trial, k, 2], states[trial, k, 3], states[trial, k, 4])
        slopes = linearise(car, axle, controls[trial, k, 0])
        for i in range(5):
            row = value[i, 0], value[i, 1], value[i, 2], value[i, 3], value[i, 4]
            for j, each in enumerate(pull_back(slopes, *row)):
                product[i, j] = each
            product[i, 7] = value[i, 5]
        for j in range(8):
            column = product[0, j], product[1, j], product[2, j], product[3, j], product[4, j]
            for i, each in enumerate(pull_back(slopes, *column)):
                quality[i, j] = each
        aa, ab, bb = quality[5, 5] + r[0], quality[5, 6], quality[6, 6] + r[1]
        inverse = 1 / (aa * bb - ab * ab)
        for j in range(6):
            a = quality[j, 5] if j < 5 else quality[5, 7] + r[0] * controls[trial, k, 0]
            b = quality[j, 6] if j < 5 else quality[6, 7] + r[1] * controls[trial, k, 1]
            gains[k, 0, j] = (ab * b - bb * a) * inverse
            gains[k, 1, j] = (ab * a - aa * b) * inverse
        for i in range(5):
            for j in range(i, 6):
                value[i, j] = quality[i, j if j < 5 else 7]
                value[i, j] += quality[i, 5] * gains[k, 0, j] + quality[i, 6] * gains[k, 1, j]
                if j < 5:
                    value[j, i] = value[i, j]


@kernel
def track(
    work: Workspace,
    plan: Plan,
    speed: float,
    slip: float,
    axle: float,
    out: Float[np.ndarray, "step 2"],
) -> None:
    """Fill `out` with feasible (acceleration, slip rate) for as many steps as it has rows."""
    steps = min(len(out) + _PREVIEW, HORIZON)
    start = Bicycle(0.0, 0.0, 0.0, speed, slip)
    r = (_R_ACCELERATION, _R_SLIP_RATE + _R_LATERAL_JERK * (speed**2 / axle) ** 2)
    for k in range(steps + 1):
        work.target[k, 0] = position_at(plan, speed * math.cos(slip), k, 0)
        work.target[k, 1] = position_at(plan, speed * math.sin(slip), k, 1)
    work.controls.fill(0.0)
    work.gains.fill(0.0)
    best = 1
    cost = _roll_out(work, 1 - best, start, axle, r, steps, 0.0)
    for _ in range(_ITERATIONS):
        _backward_pass(work, best, axle, r, steps)
        before = cost
        for size in (1.0, 0.4, 0.1):
            tried = _roll_out(work, best, start, axle, r, steps, size)
            if tried < cost:
                best, cost = 1 - best, tried
                break
        if before - cost < _SETTLED * before + 1e-3:
            break
    for k in range(len(out)):
        out[k, 0], out[k, 1] = work.controls[best, k, 0], work.controls[best, k, 1]
