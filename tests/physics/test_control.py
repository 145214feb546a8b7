import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rad.physics.bicycle import MAX_LATERAL, Bicycle, advance, linearise, pull_back
from rad.physics.idm import cruise, follow
from rad.physics.ilqr import track, workspace
from rad.physics.plans import TIMES, position_at

AXLE = 1.4


def driven(plan, speed, slip=0.0, steps=30):
    controls, cars = np.empty((steps, 2)), [Bicycle(0.0, 0.0, 0.0, speed, slip)]
    track(workspace(), np.asarray(plan, np.float32), speed, slip, AXLE, controls)
    for control in controls:
        cars.append(advance(cars[-1], AXLE, *control))
    return np.array(cars), controls


def test_steady_steering_drives_a_circle():
    cars = [Bicycle(0.0, 0.0, 0.0, 1.0, 0.2)]
    for _ in range(500):
        cars.append(advance(cars[-1], AXLE, 0.0, 0.0))
    assert np.ptp(np.array(cars)[:, 1]) == pytest.approx(2 * AXLE / np.sin(0.2), rel=1e-3)


@given(st.floats(-3, 3), st.floats(1, 30), st.floats(-0.4, 0.4), st.floats(-7, 3))
def test_the_jacobian_matches_finite_differences(heading, speed, slip, acceleration):
    def after(z):
        return np.array(advance(Bicycle(*z[:5]), AXLE, *z[5:]))

    z = np.array([1, 2, heading, speed, slip, acceleration, 0.1])
    slopes = linearise(Bicycle(*z[:5]), AXLE, acceleration)
    jacobian = [pull_back(slopes, *row) for row in np.eye(5)]
    numeric = np.array([(after(z + h) - after(z - h)) / 2e-6 for h in 1e-6 * np.eye(7)]).T
    np.testing.assert_allclose(jacobian, numeric, atol=1e-6)


def test_the_spline_passes_through_the_plan():
    plan = np.random.default_rng(0).normal(size=(8, 2)).astype(np.float32)
    assert [position_at(plan, 3.0, 5 * k, 1) for k in range(9)] == pytest.approx(
        [0, *plan[:, 1]], abs=1e-6
    )


@pytest.mark.parametrize(
    ("speed", "x", "y"),
    [
        (10.0, 10 * TIMES, 0 * TIMES),
        (0.0, TIMES**2, 0 * TIMES),
        (15.0, 15 * np.minimum(TIMES, 2.5) - 3 * np.minimum(TIMES, 2.5) ** 2, 0 * TIMES),
        (15.0, 15 * TIMES, 1.75 * (1 - np.cos(np.pi * TIMES / 4))),
        (5.0, 12 * np.sin(5 * TIMES / 12), 12 * (1 - np.cos(5 * TIMES / 12))),
    ],
    ids=["cruise", "pull away", "emergency stop", "lane change", "tight turn"],
)
def test_ilqr_follows_a_feasible_plan(speed, x, y):
    plan = np.column_stack([x, y])
    cars, _ = driven(plan, speed)
    assert np.abs(cars[5::5, :2] - plan[:6]).max() < 0.2


@given(arrays(np.float32, (8, 2), elements=st.floats(-200, 200, width=32)), st.floats(0, 35))
def test_no_plan_gets_past_the_vehicles_limits(plan, speed):
    cars, controls = driven(plan, speed)
    assert np.isfinite(cars).all()
    assert (cars[:, 3] >= 0).all()
    assert ((controls[:, 0] >= -7) & (controls[:, 0] <= 3)).all()
    assert np.abs(cars[:-1, 3] ** 2 * np.sin(cars[1:, 4]) / AXLE).max() <= MAX_LATERAL + 1e-6


def test_idm_stops_short_of_a_stopped_leader():
    speed, gap = 15.0, 80.0
    for _ in range(400):
        speed = max(speed + 0.1 * min(cruise(speed, 15.0), follow(speed, gap, 0.0, 1.2)), 0.0)
        gap -= 0.1 * speed
    assert speed < 0.01
    assert gap == pytest.approx(2.5, abs=0.3)
