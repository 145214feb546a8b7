import math

import numpy as np
import pytest
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st
from shapely.affinity import rotate, translate

from rad.physics.boxes import NEVER, Box, distance_to, first_touch, overlap
from rad.physics.frames import frame_at, local_from_world, world_from_local, wrap
from rad.physics.paths import frame_on, locate, resample, simplify

metres, angles = st.floats(-6, 6), st.floats(-10, 10)
boxes = st.tuples(metres, metres, angles, st.floats(0.1, 4), st.floats(0.1, 2))


def ours(x, y, heading, half_length, half_width):
    return Box(frame_at(x, y, heading), half_length, half_width)


def theirs(x, y, heading, half_length, half_width):
    upright = shapely.box(-half_length, -half_width, half_length, half_width)
    return translate(rotate(upright, heading, use_radians=True), x, y)


def test_overlap_agrees_with_shapely():
    rng = np.random.default_rng(0)
    pairs = rng.uniform((-4, -4, -7, 0.1, 0.1), (4, 4, 7, 4, 1.5), (3000, 2, 5))
    expected = [theirs(*a).intersects(theirs(*b)) for a, b in pairs]
    assert 0.2 < np.mean(expected) < 0.8
    assert [overlap(ours(*a), ours(*b)) for a, b in pairs] == expected


@given(boxes, boxes, st.floats(-12, 12), st.floats(-12, 12))
def test_a_slide_touches_exactly_when_shapely_says(a, b, dx, dy):
    start = translate(theirs(*b), -dx, -dy)
    swept = shapely.union(start, theirs(*b)).convex_hull
    assume(swept.intersects(theirs(*a).buffer(1e-6)) == swept.intersects(theirs(*a).buffer(-1e-6)))
    when = first_touch(ours(*a), ours(*b), dx, dy)
    assert (when < NEVER) == swept.intersects(theirs(*a))
    if 0 < when < NEVER:
        then = translate(start, when * dx, when * dy)
        assert then.distance(theirs(*a)) < 1e-6
        assert then.intersection(theirs(*a)).area < 1e-6


@given(boxes, metres, metres)
def test_distance_agrees_with_shapely(box, x, y):
    assert distance_to(ours(*box), x, y) == pytest.approx(
        theirs(*box).distance(shapely.Point(x, y)), abs=1e-9
    )


def test_left_of_a_car_that_faces_north_is_west():
    frame = frame_at(10.0, 20.0, math.pi / 2)
    assert world_from_local(frame, 3.0, 1.0) == pytest.approx((9, 23))
    assert local_from_world(frame, 9.0, 23.0) == pytest.approx((3, 1))


@given(st.floats(-100, 100))
def test_wrapping_keeps_the_direction(angle):
    assert -math.pi <= wrap(angle) <= math.pi
    assert np.exp(1j * wrap(angle)) == pytest.approx(np.exp(1j * angle))


@given(st.floats(-10, 50), st.floats(-25, 5), st.floats(-3, 3))
def test_locating_undoes_placing_on_a_bend(arc, offset, error):
    turn = np.linspace(0, math.pi, 400)
    path = resample(12 * np.column_stack([np.sin(turn), 1 - np.cos(turn)]))
    x, y = world_from_local(frame_on(path, 1.0, arc), 0.0, offset)
    assert locate(path, 1.0, x, y, arc + error) == pytest.approx((arc, offset), abs=0.01)


def test_simplifying_stays_within_its_tolerance():
    x = np.linspace(0, 100, 500)
    points = np.column_stack([x, 5 * np.sin(x / 10), 0 * x])
    keep = np.isin(np.arange(500), (0, 499))
    simplify(points, keep, 0.05)
    assert keep.sum() < 60
    assert shapely.distance(shapely.LineString(points[keep]), shapely.points(points)).max() <= 0.05
