import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from rad.bevwarp.state import logged_state
from rad.bevwarp.world import step
from rad.ogo.config import OgoSettings
from rad.ogo.retiming import retime
from rad.ogo.targets import find_targets
from rad.physics.plans import TIMES, stride_lengths
from rad.rollout.episodes import lesson_type
from tests.worlds import forced_pack, mover, observer


def straight(distances):
    return np.column_stack([distances, np.zeros(len(distances))])[None]


@pytest.mark.parametrize("offset", [-1.0, 0.5])
def test_retiming_adds_a_constant_acceleration(offset):
    retimed = retime(straight(10 * TIMES), np.array([40 + offset * 8]), straight([90.0]))
    np.testing.assert_allclose(retimed, straight(10 * TIMES + offset * TIMES**2 / 2), atol=1e-3)


@given(st.floats(0.5, 20), st.floats(0.02, 1), st.floats(10, 100))
def test_shortening_keeps_the_path_and_never_reverses(speed, ratio, radius):
    turn = np.minimum(speed * TIMES / radius, 2.0)
    plan = radius * np.column_stack([np.sin(turn), 1 - np.cos(turn)])[None]
    path = shapely.LineString([(0, 0), *plan[0]])
    points = shapely.points(retime(plan, np.array([ratio * path.length]), plan[:, :0])[0])
    assert shapely.distance(path, points).max() < 1e-3
    arcs = shapely.line_locate_point(path, points)
    assert (np.diff(arcs) > -1e-4).all()
    assert arcs[-1] == pytest.approx(ratio * path.length, abs=0.01) or ratio < 0.1


def target_length(folder, others, speed=10.0, lag=0.0):
    pack = forced_pack(folder, mover(0, 0, 10), *others)
    before = logged_state(pack, np.array([0]))
    before["speed"] = speed
    before["x"] -= lag
    before["arc"] -= lag
    plan = straight(speed * TIMES).astype(np.float32)
    decisions = np.zeros(1, lesson_type(1))
    decisions["before"] = before
    decisions["after"] = step(pack, before, plan, 8)
    decisions["candidates"] = plan
    return (
        stride_lengths(find_targets(observer(pack), decisions, OgoSettings())["plan"])
        .sum(axis=1)
        .tolist()
    )


@pytest.mark.parametrize(
    ("others", "state", "expected"),
    [
        ([mover(14, 0, 5)], {}, [34]),
        ([mover(-14, 0, 15)], {}, [42]),
        ([], {"lag": 3.0}, [42]),
        ([], {"lag": 3.0, "speed": 0.0}, [1]),
        ([], {}, []),
        ([mover(18, 0, 5)], {"lag": 3.0}, []),
    ],
    ids=[
        "threat ahead",
        "threat behind",
        "lagging",
        "standing",
        "all is well",
        "faster would be less safe",
    ],
)
def test_targets(tmp_path, others, state, expected):
    assert target_length(tmp_path, others, **state) == pytest.approx(expected, abs=0.01)
