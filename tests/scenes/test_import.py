import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rad
from rad import RadError
from rad.bevwarp.rewards import ego_progress
from rad.cli.main import main
from rad.scenes.importers.report import ImportReport
from rad.scenes.importers.scenarionet import read_scenarionet
from rad.scenes.scene import Light
from tests.worlds import STEPS, drive, mover, pack_of, save, scenario, scene_with

SCENE = scene_with(mover(0, 0, 10), mover(30, 3.5, 8))


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_scenario_comes_back_as_the_same_pack(tmp_path, protocol):
    file = save(tmp_path / "log.pkl", scenario(SCENE), protocol)
    pack, _ = rad.import_logs(source=file, out=tmp_path / "pack", egos="recorded")
    assert pack.fingerprint == pack_of(tmp_path, SCENE).fingerprint


def test_lights_stop_signs_and_a_swapped_ego_size(tmp_path):
    data = scenario(SCENE)
    shown = ["LANE_STATE_STOP"] * 50 + [None] + ["LANE_STATE_ARROW_GO"] * (STEPS - 51)
    data["dynamic_map_states"]["7"] = {
        "lane": 0,
        "stop_point": np.array([50.0, 0, 0]),
        "state": {"object_state": shown},
    }
    data["map_features"]["9"] = {"type": "STOP_SIGN", "lane": [1, 404]}
    ego = data["tracks"]["0"]["state"]
    ego["length"], ego["width"] = ego["width"][:, None], ego["length"][:, None]
    for key in ("length", "width"):
        data["tracks"]["1"]["state"][key] = data["tracks"]["1"]["state"][key][:, None]
    scene = read_scenarionet(save(tmp_path / "log.pkl", data))
    assert list(scene.tracks.size[0]) == [4, 2]
    light, sign = scene.signals
    assert list(light.lights[49:52]) == [Light.RED, Light.UNKNOWN, Light.GREEN]
    assert set(sign.lights) == {Light.STOP_SIGN}


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_a_pickle_cannot_run_code(tmp_path):
    file = save(
        tmp_path / "log.pkl", {**scenario(SCENE), "extra": Call(os.mkdir, str(tmp_path / "ran"))}
    )
    with pytest.raises(RadError, match=r"would run \w+\.mkdir"):
        read_scenarionet(file)
    assert not (tmp_path / "ran").exists()


def test_a_pickle_cannot_call_the_array_type(tmp_path):
    with pytest.raises(RadError, match="not a pickle"):
        read_scenarionet(save(tmp_path / "log.pkl", Call(np.ndarray, (1,), "O", bytes(8))))


@given(st.floats(0, 0.999))
def test_a_file_cut_anywhere_is_refused(tmp_path_factory, share):
    content, file = pickle.dumps(scenario(SCENE)), tmp_path_factory.getbasetemp() / "cut.pkl"
    file.write_bytes(content[: int(share * len(content))])
    with pytest.raises(RadError, match="cut short"):
        read_scenarionet(file)


def test_an_import_keeps_what_it_can_and_lists_the_rest(tmp_path, capsys):
    logs, short = tmp_path / "my logs, é=1", scenario(SCENE, ts=0.1 * np.arange(11))
    for track in short["tracks"].values():
        track["state"] = {key: value[:11] for key, value in track["state"].items()}
    save(logs / "a" / "good.pkl", scenario(SCENE))
    save(logs / "b" / "again.pkl", scenario(SCENE))
    save(logs / "dataset_summary.pkl", {})
    save(logs / "foreign.pkl", [1, 2])
    save(logs / "holed.pkl", {**scenario(SCENE), "tracks": {"0": {}}})
    save(logs / "test-split.pkl", short)
    assert main(["import", f"source={logs}", f"out={tmp_path / 'pack'}"]) == 1
    out, err = capsys.readouterr()
    assert "2 clips from 1 scenes" in out
    assert "(seen twice): 1" in out
    for expected in (
        "3 file(s)",
        "foreign.pkl: not a ScenarioNet",
        "holed.pkl: cut short, or a malformed",
        "test-split.pkl: scene made has no future",
    ):
        assert expected in err
    assert len(rad.Pack(tmp_path / "pack")) == 2


def test_links_are_followed_once_and_a_dangling_one_is_listed(tmp_path):
    save(tmp_path / "disk" / "log.pkl", scenario(SCENE))
    (tmp_path / "logs").mkdir()
    for name, target in {"disk": "../disk", "loop": ".", "gone.pkl": "nowhere"}.items():
        (tmp_path / "logs" / name).symlink_to(target)
    pack, report = rad.import_logs(source=tmp_path / "logs", out=tmp_path / "pack")
    assert (len(pack), report.duplicates, [file.name for file in report.unreadable]) == (
        2,
        0,
        ["gone.pkl"],
    )


def test_a_stray_file_in_the_output_costs_no_work(tmp_path, monkeypatch):
    file, out = save(tmp_path / "log.pkl", scenario(SCENE)), tmp_path / "pack"
    monkeypatch.setattr(ImportReport, "require_clips", lambda *_: (out / "notes.txt").touch())
    with pytest.raises(RadError, match="holds something else"):
        rad.import_logs(source=file, out=out)
    monkeypatch.undo()
    (out / "notes.txt").unlink()
    monkeypatch.delattr("rad.scenes.importers.logs.cut")
    assert len(rad.import_logs(source=file, out=out)[0]) == 2


def test_an_import_with_no_clips_still_says_why(tmp_path):
    save(
        tmp_path / "logs/masked.pkl",
        scenario(scene_with(mover(0, 0, 10, valid=np.arange(STEPS) < 11))),
    )
    save(tmp_path / "logs/anonymous.pkl", scenario(SCENE, sdc_id=None))
    with pytest.raises(RadError, match=r"(?s)egos=all.*no usable ego.*masked\.pkl: .* no future"):
        rad.import_logs(source=tmp_path / "logs", out=tmp_path / "pack", egos="recorded")


def test_nuscenes_velocities_do_not_look_ahead(tmp_path):
    data = scenario(SCENE, dataset="nuscenes")
    data["tracks"]["1"]["state"]["velocity"] = np.column_stack([np.arange(STEPS), np.zeros(STEPS)])
    assert list(read_scenarionet(save(tmp_path / "log.pkl", data)).tracks.velocity[1, :4, 0]) == [
        0,
        0,
        1,
        2,
    ]


@pytest.mark.parametrize("folder", ["waymo-test", "samples/scenarionet"])
def test_the_expert_drives_real_logs_cleanly(tmp_path, logs, folder):
    pack, report = rad.import_logs(source=logs / folder, out=tmp_path / "pack")
    assert not report.unreadable
    assert report.refused_egos.total() < 0.05 * len(pack)
    final = drive(pack)
    assert (final["collided"] | final["offroad"]).mean() <= 0.02
    assert (ego_progress(final) >= 0.99).mean() >= 0.95
