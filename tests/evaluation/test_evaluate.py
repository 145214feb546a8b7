import csv
import json

import numpy as np
import pytest

import rad
from rad import RadError
from rad.evaluation.metrics import summarise
from rad.physics.plans import TIMES
from rad.scenes.scene import Lane, RoadMap
from tests.worlds import TIME, line, mover, pack_of, scene_with


def rows_of(out):
    with (out / "clips.csv").open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_the_summary_by_hand():
    rows = dict.fromkeys(
        ("offroute", "red_light", "discomfort", "reward", "blind_share", "env_steps"), np.ones(4)
    ) | {
        "collision": np.array([1, 1, 0, 0]),
        "at_fault_collision": np.array([1, 0, 0, 0]),
        "min_ttc": np.array([0, 0, 2.0, 3]),
        "ego_progress": np.array([0.4, 0.895, 0.995, 1.5]),
        "offroad": np.array([1, 0, np.nan, np.nan]),
    }
    expected = {
        "collision_rate": 0.5,
        "at_fault_collision_rate": 0.25,
        "safety_1s": 0.5,
        "safety_2s": 0.25,
        "ep_mean": 3.29 / 4,
        "ep_median": 0.945,
        "ep_100": 0.5,
        "ep_90": 0.75,
        "offroad_rate": 0.5,
    }
    assert {name: summarise(rows)[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    "policy", ["trained", "imitation", "expert", "constant-speed", "stand-still"]
)
def test_the_summary_on_disk_is_that_of_the_rows(tmp_path, run, hazards, policy):
    rad.evaluate(out=tmp_path, suite=hazards, checkpoint=run, policy=policy, report=False)
    rows, saved = rows_of(tmp_path), json.loads((tmp_path / "summary.json").read_text())
    assert [row["clip"] for row in rows] == list(hazards.clip_ids)
    again = summarise(
        {name: np.array([float(row[name] or "nan") for row in rows]) for name in list(rows[0])[3:]}
    )
    assert {name: saved[name] for name in again} == pytest.approx(again)
    assert (saved["version"], saved["checkpoint"]) == (1, str(run))


def test_the_example_policy_beats_coasting(tmp_path, hazards):
    careful, coasting = (
        rad.evaluate(out=tmp_path / name[0], suite=hazards, policy=name, report=False)
        for name in ("examples.careful:make", "constant-speed")
    )
    assert careful["at_fault_collision_rate"] < coasting["at_fault_collision_rate"] - 0.2


def test_offroad_is_null_without_edges_and_names_stay_text(tmp_path):
    scene = scene_with(mover(0, 0, 10), road=RoadMap([Lane(line(0))]), name='=SUM(1,"é")')
    summary = rad.evaluate(out=tmp_path / "out", suite=pack_of(tmp_path, scene), policy="expert")
    (row,) = rows_of(tmp_path / "out")
    assert summary["red_light_rate"] is None
    assert (summary["offroad_rate"], row["offroad"], row["scene"]) == (None, "", '\'=SUM(1,"é")')


def test_open_loop_metrics_by_hand(tmp_path):
    """Coasting, where the log slows at 1 m/s^2 with a car 2.5 m ahead of its nose."""
    log = 12 * TIME - TIME**2 / 2
    pack = pack_of(tmp_path, scene_with(mover(log, 0), mover(log + 6.5, 0)))
    summary = rad.evaluate(suite=pack, policy="constant-speed")
    found = summary["ade"], summary["fde"], summary["open_loop_collision_rate"]
    assert found == pytest.approx((np.mean(TIMES**2 / 2), 8, 1), abs=0.01)


def test_training_scenes_must_be_asked_for(tmp_path, run):
    settings = {"out": tmp_path, "suite": run / "data/train-safety", "checkpoint": run}
    with pytest.raises(RadError, match="trained on the scenes of 12 of the 12"):
        rad.evaluate(**settings)
    assert rad.evaluate(**settings, allow_training_scenes=True)["clips"] == 12


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        ("misshapen", r"returned \(22, 4, 2\)"),
        ("not_finite", "not finite"),
        ("not_a_policy", "must return a callable"),
        ("failing", r"(?s)ZeroDivisionError.*policies\.py"),
        ("in_world_frame", "in the ego's frame"),
        ("absent", "could not be made"),
    ],
)
def test_a_bad_policy_scores_nothing(tmp_path, hazards, factory, message):
    with pytest.raises(RadError, match=message):
        rad.evaluate(out=tmp_path / "out", suite=hazards, policy=f"tests.policies:{factory}")
    assert not list(tmp_path.iterdir())


def test_mining_sorts_risky_from_slow_from_easy(tmp_path, run):
    pack = pack_of(
        tmp_path,
        scene_with(mover(0, 0, 10), mover(-5, 0, 10), mover(5, 0, 10), name="boxed in"),
        scene_with(mover(1.4 * np.maximum(0.1 * np.arange(-10, 121), 0) ** 2, 0), name="sprint"),
        scene_with(mover(0, 0), name="parked"),
    )
    mined = rad.mine(data=pack, checkpoint=run, out=tmp_path / "mined")
    assert {name: list(part.scene_ids) for name, part in mined.items()} == {
        "safety": ["boxed in"],
        "efficiency": ["sprint"],
    }
