"""Comfort: nuPlan's bounds, on signals smoothed by a first-order filter (our choice)."""

import math

from rad.physics.frames import DT, norm
from rad.physics.jit import Record, Records, kernel, wide

_SMOOTHING = 0.8  # seconds


@kernel
def recall(ego: Record, log: Records, axle: float) -> None:
    """Give an ego that has not driven yet what its passengers felt in the log."""
    if ego.steps_driven == 0:
        steps = round(_SMOOTHING / DT)
        now, then = log[ego.step], log[ego.step - steps]
        gain = norm(wide(now.vx), wide(now.vy)) - norm(wide(then.vx), wide(then.vy))
        feel(ego, gain / _SMOOTHING if then.valid else 0.0, axle)
        ego.steps_driven = steps


@kernel
def feel(ego: Record, acceleration: float, axle: float) -> None:
    """Update what the passengers feel after a step, and note if it is out of bounds."""
    yaw_rate = ego.speed * math.sin(ego.slip) / axle
    if ego.steps_driven == 0:
        ego.felt_forward = acceleration
        ego.felt_lateral = ego.speed * yaw_rate
        ego.felt_yaw_rate = yaw_rate
    forward_jerk = (acceleration - ego.felt_forward) / _SMOOTHING
    lateral_jerk = (ego.speed * yaw_rate - ego.felt_lateral) / _SMOOTHING
    yaw_acceleration = (yaw_rate - ego.felt_yaw_rate) / _SMOOTHING
    ego.felt_forward += forward_jerk * DT
    ego.felt_lateral += lateral_jerk * DT
    ego.felt_yaw_rate += yaw_acceleration * DT
    ego.uncomfortable |= not (
        -4.05 < ego.felt_forward < 2.40
        and abs(ego.felt_lateral) < 4.89
        and norm(forward_jerk, lateral_jerk) < 8.37
        and abs(forward_jerk) < 4.13
        and abs(ego.felt_yaw_rate) < 0.95
        and abs(yaw_acceleration) < 1.93
    )
