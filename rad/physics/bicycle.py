"""The kinematic bicycle, written at the centre of the box, midway between the axles.

Steering is held as the slip angle between heading and course: tan(slip) = tan(steering) / 2.
The limits are our choice.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rad.physics.frames import DT, clamp
from rad.physics.jit import kernel

MAX_BRAKING = 7.0
MAX_ACCELERATION = 3.0
MAX_LATERAL = 7.0
MAX_SLIP = 0.4
MAX_SLIP_RATE = 0.6
HALF_WHEELBASE = 0.3
"""From the centre to either axle, as a share of the vehicle's length."""


class Bicycle(NamedTuple):
    x: float
    y: float
    heading: float
    speed: float
    slip: float


@kernel
def feasible(
    car: Bicycle, axle: float, acceleration: float, slip_rate: float
) -> tuple[float, float]:
    """The nearest controls that engine, brakes, steering and tyres allow. No reversing."""
    acceleration = clamp(acceleration, max(-MAX_BRAKING, -car.speed / DT), MAX_ACCELERATION)
    limit = min(MAX_SLIP, MAX_LATERAL * axle / max(car.speed**2, 1e-6))
    slip_rate = clamp(slip_rate, (-limit - car.slip) / DT, (limit - car.slip) / DT)
    return acceleration, clamp(slip_rate, -MAX_SLIP_RATE, MAX_SLIP_RATE)


@kernel
def advance(car: Bicycle, axle: float, acceleration: float, slip_rate: float) -> Bicycle:
    """One step under feasible controls. `axle` is the distance from centre to axle."""
    distance = (car.speed + acceleration * DT / 2) * DT
    course = car.heading + car.slip
    return Bicycle(
        car.x + distance * math.cos(course),
        car.y + distance * math.sin(course),
        car.heading + distance * math.sin(car.slip) / axle,
        max(car.speed + acceleration * DT, 0.0),
        car.slip + slip_rate * DT,
    )


@kernel
def linearise(
    car: Bicycle, axle: float, acceleration: float, out: Float[np.ndarray, "5 7"]
) -> None:
    """Fill the non-zero entries of the Jacobian of `advance`, by state and then by control."""
    distance = (car.speed + acceleration * DT / 2) * DT
    cos, sin = math.cos(car.heading + car.slip), math.sin(car.heading + car.slip)
    for row, per_metre in enumerate((cos, sin, math.sin(car.slip) / axle)):
        out[row, 3], out[row, 5] = per_metre * DT, per_metre * DT * DT / 2
    for i in range(5):
        out[i, i] = 1.0
    out[0, 2] = out[0, 4] = -distance * sin
    out[1, 2] = out[1, 4] = distance * cos
    out[2, 4] = distance * math.cos(car.slip) / axle
    out[3, 5] = out[4, 6] = DT
