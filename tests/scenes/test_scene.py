from dataclasses import replace

import numpy as np
import pytest

from rad import RadError
from rad.scenes.clips import cut
from rad.scenes.resampling import resample_tracks, ticks
from rad.scenes.scene import Kind, Lane, RoadMap
from tests.worlds import STEPS, TIME, line, mover, pack_of, scene_with

EGO = mover(0, 0, 10)


@pytest.mark.parametrize("padding", [-1.0, -10000.0, np.nan, np.inf])
def test_what_invalid_steps_hold_never_reaches_a_pack(tmp_path, padding):
    gappy = mover(30, 3.5, 8, valid=(TIME < 1) | (TIME > 3))
    padded = {**gappy, **{key: np.array(gappy[key]) for key in ("position", "heading", "velocity")}}
    for key in ("position", "heading", "velocity"):
        padded[key][~gappy["valid"]] = padding
    clean, dirty = (pack_of(tmp_path, scene_with(EGO, other)) for other in (gappy, padded))
    assert clean.fingerprint == dirty.fingerprint


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"heading": np.zeros((STEPS, 1))}, "heading has the shape"),
        ({"velocity": np.full((1, STEPS, 2), np.nan)}, "velocity is not finite"),
        ({"size": np.array([[4, -1]])}, "must be positive"),
        ({"kinds": np.array([9])}, "kinds must be codes"),
        ({"ids": ["a", "b"]}, "id of its own"),
        ({"valid": np.ones((1, 27000))}, "27000 steps"),
    ],
)
def test_bad_tracks_are_refused_by_name(change, message):
    with pytest.raises(RadError, match=message):
        replace(scene_with(EGO).tracks, **change)


def test_headings_are_wrapped_and_interpolated_across_pi():
    tracks = scene_with(
        mover(0, 0, -5, heading=np.where(np.arange(STEPS) % 2, 3.1, 3.2 + 4 * np.pi))
    ).tracks
    assert tracks.heading[0, :2] == pytest.approx([3.2 - 2 * np.pi, 3.1])
    assert resample_tracks(tracks, np.array([0.5])).heading[0, 0] == pytest.approx(3.15 - 2 * np.pi)


def test_a_dropped_frame_is_filled_in_and_jitter_is_not():
    assert ticks(np.array([5.0, 5.101, 5.3, 5.399])) == pytest.approx([0, 1, 1.5, 2, 3], abs=0.01)


def test_which_vehicles_become_egos():
    scene = scene_with(
        mover(0, 0),  # the recorder, parked
        mover(20, 0, 10),
        mover(-40, 3.5),  # parked
        mover(60, 3.5, 10, valid=TIME < 5),  # lost halfway
        mover(0, 10, 2, kind=Kind.PEDESTRIAN),
        mover(-60, 0, -3, heading=0.0),
        mover(-150, 0, 5, -0.5),
    )
    ready, refused = cut(scene)
    assert [clip.id for clip in ready.clips] == ["made/0/10", "made/1/10"]
    assert refused == {"reverses": 1, "crosses a road edge in the log": 1}
    assert [clip.ego for clip in cut(scene, "recorded")[0].clips] == [0]


def test_the_route_hides_a_swerve_and_where_the_log_stops():
    swerving = mover(0, 0.8 * np.exp(-((TIME - 3) ** 2)), 10)
    stopping = mover(10 * np.minimum(TIME, 3), 0)
    for ego in (swerving, stopping):
        ready = cut(scene_with(ego), "recorded")[0]
        route = ready.clips[0].route
        assert len(route) > 150
        assert np.abs(route[:, 1] + ready.origin[1]).max() < 0.01
        assert route[:, 3] == pytest.approx(12.0)


def test_a_lane_change_is_a_gentle_bend_in_the_route():
    ready = cut(scene_with(mover(0, 1.75 + 1.75 * np.tanh(TIME - 4), 10)), "recorded")[0]
    y = ready.clips[0].route[:, 1] + ready.origin[1]
    assert (y[0], y[-1]) == pytest.approx((0, 3.5), abs=0.05)
    assert np.abs(np.diff(y)).max() < 0.2


def test_an_edge_may_be_crossed_in_a_driveway_or_at_another_level():
    kerb = np.array([[40.0, -30, 0], [40, 30, 0]])
    driveway = np.array([[38.0, -3], [44, -3], [44, 3], [38, 3]])

    def usable(edge, *driveways):
        return bool(cut(scene_with(EGO, road=RoadMap([Lane(line(0))], [edge], driveways)))[0].clips)

    assert not usable(kerb)
    assert not usable(kerb, np.add(driveway, (0, 10)))
    assert usable(kerb, driveway)
    assert usable(np.add(kerb, (0, 0, 6)))
