import shutil

import numpy as np
import pytest
from PIL import Image

import rad
from rad import RadError
from rad.bevwarp.signature import RASTER
from rad.report import views
from rad.report.drawing import EGO, FAILURE
from rad.report.exhibits import Evaluated, Exhibit, shown_in
from rad.report.gallery import gallery
from rad.report.staging import bev_of, drawing_of, row_of
from tests import policies
from tests.worlds import mover, pack_of, scene_with


def pixels_of(image, colour):
    return (np.array(image.convert("RGB")) == [*bytes.fromhex(colour[1:])]).all(-1).sum()


@pytest.mark.parametrize("latch", [3, 8, 40])
def test_the_recording_is_the_episode_that_was_scored(tmp_path, hazards, latch):
    rad.evaluate(out=tmp_path, suite=hazards, policy="imitation", latch=latch, report=False)
    exhibit = Exhibit.of(tmp_path)
    (side,) = exhibit.sides
    assert side.rows["collision"].any()
    for clip, episode in side.episodes.items():
        row = {name: column[row_of(exhibit, clip)] for name, column in side.rows.items()}
        assert episode.decided_at.tolist() == list(range(0, int(row["env_steps"]), latch))
        assert len(episode.trace) == row["env_steps"]
        assert episode.trace[:, 4].min() == pytest.approx(row["min_ttc"])
        assert episode.faults[:, 0].sum() == episode.faults[-1, 0] == row["collision"]
        before = episode.trace[episode.decided_at[1:] - 1, :4]
        assert before == pytest.approx(episode.poses[1:], abs=1e-4)


@pytest.mark.parametrize("view", ["warp", "exact"])
def test_the_pictures_are_of_what_the_planner_saw(tmp_path, view):
    pack = pack_of(tmp_path, scene_with(mover(0, 0, 10), mover(30, 3.5, 6)))
    policies.SEEN.clear()
    rad.evaluate(
        out=tmp_path / "out", suite=pack, policy="tests.policies:spying", view=view, report=False
    )
    (shown,) = bev_of(Exhibit.of(tmp_path / "out"), 0).views
    for picture, bev in zip(shown.observed, policies.SEEN[:10], strict=True):
        assert (
            np.abs(picture.astype(int) - views.Palette.of(bev, RASTER).pictures(bev)[0]).max() <= 1
        )
    row, column = np.unravel_index(shown.observed[0].sum(-1).argmax(), (40, 80))
    assert (row, column) == pytest.approx((20 - 3.5, 20 + 30), abs=2.5)  # left is up
    assert shown.corners[0, 0] == pytest.approx([124 / 144, 12 / 64], abs=1e-3)


def test_a_drawing_by_hand(tmp_path):
    """Coasting at 10 m/s, with 30 m of free road to a car that the log stops behind."""
    log = np.minimum(np.arange(-10, 121), 0) + 25 * np.tanh(np.maximum(np.arange(-10, 121), 0) / 25)
    pack = pack_of(tmp_path, scene_with(mover(log + 500, 0), mover(534.55, 0)))
    rad.evaluate(out=tmp_path / "out", suite=pack, policy="constant-speed", report=False)
    (take,) = drawing_of(Exhibit.of(tmp_path / "out"), 0).takes
    assert (take.verdict, take.failed_at) == ("collision at 3.1 s, at fault", 31)
    latched = next(layer for layer in take.layers if layer.level == 6)
    assert latched.points[1, :, 0] == pytest.approx(8 + 5 * np.arange(9), abs=0.1)
    assert latched.span[:2].tolist() == [[0, 8], [8, 16]]


def test_a_small_report_keeps_the_worst_clips_replays(evaluated):
    exhibits = [Exhibit.of(*sides) for sides in shown_in(evaluated)]
    whole, small = gallery(exhibits, 10**8), gallery(exhibits, 100_000)
    assert all("bev" in clip for clip in whole)
    assert len(ascii(small)) <= 100_000
    kept = ["drawing" in clip for clip in small]
    assert kept == sorted(kept, reverse=True) and kept[0] and not kept[-1]
    severities = [clip["severities"][::-1] for clip in small]
    assert severities == sorted(severities, reverse=True) and any(severities[0])


def test_a_picture_and_a_film_show_the_failure(tmp_path, evaluated, hazards):
    rows = Evaluated(evaluated / "imitation").rows
    clip = rows["clip"][rows["collision"].argmax()]
    failure, start = (
        Image.open(rad.replay(run=evaluated, clip=clip, out=tmp_path / f"{at}.png", at=at))
        for at in (None, 0)
    )
    assert pixels_of(failure, FAILURE) > pixels_of(start, FAILURE) + 500
    assert pixels_of(start, EGO) > 2000
    number = list(hazards.clip_ids).index(clip)
    assert Image.open(rad.replay(run=evaluated, clip=number, out=tmp_path / "a.gif")).n_frames == 81


def test_a_training_run_replays_either_suite(tmp_path, run):
    assert b"Training run" in (run / "report.html").read_bytes()
    for suite in (None, "efficiency-512"):
        page = rad.replay(run=run, clip=3, suite=suite, out=tmp_path / f"{suite}.html").read_text()
        assert f"<title>Clip {(suite or 'safety').partition('-')[0]}-" in page


def test_what_is_wrong_is_named_with_what_exists(tmp_path, evaluated, hazards, run):
    settings = {"run": evaluated, "clip": 1, "out": tmp_path / "a.png"}
    for changes, message in [
        (
            {"clip": "safety-5-7"},
            r"ids are safety-5-7/ego/10, .* 18 more\. Its numbers are 0 to 21",
        ),
        ({"clip": 22}, "no clip '22'"),
        ({"run": evaluated.parent / "typo"}, f"such as .*{evaluated.name}"),
        ({"suite": "safety-512"}, "was not evaluated on"),
        ({"at": 9}, "Choose up to 8.0"),
        ({"out": evaluated / "report.html"}, "already exists"),
    ]:
        with pytest.raises(RadError, match=message):
            rad.replay(**settings | changes)
    shutil.copytree(run, tmp_path / "runs/first")
    with pytest.raises(RadError, match=r"such as .*runs/first\.$"):
        rad.evaluate(checkpoint=tmp_path / "runs/frist")


def test_a_pack_that_has_moved_is_asked_for(tmp_path, hazards):
    pack = shutil.copytree(hazards.path, tmp_path / "pack")
    rad.evaluate(out=tmp_path / "out", suite=pack, policy="expert", report=False)
    moved, settings = pack.rename(tmp_path / "moved"), {"run": tmp_path / "out", "clip": 0}
    with pytest.raises(RadError, match="has gone"):
        rad.replay(**settings, out=tmp_path / "a.html")
    rad.synth(out=pack, count=22)
    with pytest.raises(RadError, match="has changed"):
        rad.replay(**settings, out=tmp_path / "a.html")
    assert rad.replay(**settings, suite=moved, out=tmp_path / "a.html").exists()
