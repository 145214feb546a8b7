"""The kinematic bicycle, written at the centre of the box, midway between the axles.

Steering is held as the slip angle between heading and course: tan(slip) = tan(steering) / 2.
The limits are our choice.
"""

import math
from typing import NamedTuple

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


class Slopes(NamedTuple):
    """All that varies in the Jacobian of `advance`."""

    distance: float
    x: float
    """What each metre driven adds to x; and likewise to y and the heading."""
    y: float
    heading: float
    heading_by_slip: float


@kernel
def linearise(car: Bicycle, axle: float, acceleration: float) -> Slopes:
    distance, course = (car.speed + acceleration * DT / 2) * DT, car.heading + car.slip
    turn, by_slip = math.sin(car.slip) / axle, distance * math.cos(car.slip) / axle
    return Slopes(distance, math.cos(course), math.sin(course), turn, by_slip)


@kernel
def pull_back(
    slopes: Slopes, x: float, y: float, heading: float, speed: float, slip: float
) -> tuple[float, float, float, float, float, float, float]:
    """A gradient by the state after a step, as one by the state before it and by the controls."""
    by_distance = x * slopes.x + y * slopes.y + heading * slopes.heading
    by_course = (y * slopes.x - x * slopes.y) * slopes.distance
    return (
        x,
        y,
        heading + by_course,
        speed + by_distance * DT,
        slip + by_course + heading * slopes.heading_by_slip,
        (speed + by_distance * DT / 2) * DT,
        slip * DT,
    )
