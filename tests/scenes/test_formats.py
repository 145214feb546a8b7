import gzip
import json
import re
from dataclasses import replace
from xml.dom import minidom

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rad
from rad import RadError
from rad.scenes.clips import cut
from rad.scenes.importers import formats, logs
from rad.scenes.importers.commonroad import read_commonroad
from rad.scenes.importers.gpudrive import read_gpudrive
from rad.scenes.scene import Lane, Light, RoadMap
from tests import formats as write
from tests.worlds import STEPS, TIME, drive, line, moved_scene, mover, pack_of, scene_with

CAR = 4.5, 1.9
SLOWING = 12 * TIME - TIME**2 / 2


def made(name="made"):
    """The ego slows behind a car. Another comes late, in the next lane. All is far and turned."""
    late = mover(-20, 3.5, 9, size=CAR, valid=np.arange(STEPS) > 30)
    cars = mover(SLOWING, 0, size=CAR), mover(SLOWING + 15, 0, size=CAR), late
    scene = scene_with(*cars, road=RoadMap([Lane(line(0)), Lane(line(3.5))]), name=name)
    return moved_scene(scene, 40_000, -7_000, 2.5)


def world_poses(pack):
    (scene,) = pack.select(np.arange(len(pack)))
    samples = scene.tables.samples[:, :104]
    places = (samples["x"] + scene.origin[0] + 1j * (samples["y"] + scene.origin[1])) * samples[
        "valid"
    ]
    nose = places + 2 * (samples["cos"] + 1j * samples["sin"]) * samples["valid"]
    return np.stack([places, nose])[:, np.argsort(np.abs(places[:, 50]))]


def imported(source, out):
    pack, report = rad.import_logs(source=source, out=out)
    assert not report.unreadable
    return pack


@pytest.mark.parametrize("writer", write.WRITERS)
def test_a_scene_comes_back_from_every_format(tmp_path, writer):
    (folder := tmp_path / "my logs, é").mkdir()
    writer(made(), folder)
    pack = imported(folder, tmp_path / "pack")
    original = rad.pack_scenes(tmp_path / "o", [made()])[0]
    assert np.abs(world_poses(pack) - world_poses(original)).max() < 0.01
    for policy, steps in (("expert", [80, 80]), ("constant-speed", [46, 80])):
        ours, theirs = (drive(each, policy) for each in (pack, original))
        assert sorted(ours["steps_driven"]) == sorted(theirs["steps_driven"]) == steps
        assert not ours["offroad"].any()


@pytest.mark.parametrize("writer", [write.argoverse, write.commonroad])
def test_edges_come_from_areas_but_not_between_lanes_or_across_their_ends(tmp_path, writer):
    def refused(y, drift, start=0):
        road = RoadMap([Lane(line(0)), Lane(line(3.55))])
        scene = scene_with(mover(start, y, 10, drift, size=CAR), road=road)
        (piece,) = formats.pieces_of(writer(scene, tmp_path))
        return [*cut(*piece.scenes())[1]]

    assert refused(0, 0.4) == refused(0, 0, start=370) == []
    assert refused(0, -0.4) == refused(3.5, 0.4) == ["crosses a road edge in the log"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("writer", [write.gpudrive, write.commonroad, write.argoverse])
def test_files_as_other_tools_save_them(tmp_path, writer, encoding):
    file = writer(made(), tmp_path)
    clean = imported(file, tmp_path / "clean").fingerprint
    (text_file,) = (each for each in tmp_path.glob("log*") if each.suffix in (".json", ".xml"))
    if text_file.suffix == ".json":
        text = json.dumps(json.loads(text_file.read_text()), indent=2, sort_keys=True)
    else:
        text = minidom.parseString(text_file.read_text()).toprettyxml()
        text = re.sub(r">([^<\s]+)<", r">\n \1\n<", text)
    text_file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert imported(file, tmp_path / "saved").fingerprint == clean


def test_a_gpudrive_type_is_never_guessed(tmp_path):
    file = write.gpudrive(made(), tmp_path)
    text, kinds = file.read_text(), read_gpudrive(file).tracks.kinds
    file.write_text(text.replace('"vehicle"', '"Vehicle"'))
    assert np.array_equal(read_gpudrive(file).tracks.kinds, kinds)
    file.write_text(text.replace('"vehicle"', '"car"'))
    with pytest.raises(rad.RadError, match="of the type 'car'"):
        read_gpudrive(file)


def test_commonroads_clock_lights_signs_and_shapes(tmp_path):
    phases = "".join(
        f"<cycleElement><duration>{n}</duration><color>{c}</color></cycleElement>"
        for n, c in ((10, "green"), (30, "red"))
    )
    more = f"""<trafficLight id="7"><cycle>{phases}<timeOffset>4</timeOffset></cycle></trafficLight>
        <trafficSign id="8"><trafficSignElement><trafficSignID>274</trafficSignID>
        <additionalValue>13.9</additionalValue></trafficSignElement></trafficSign>
        <staticObstacle id="9"><type>unknown</type>
        <shape><circle><radius>0.5</radius></circle></shape>
        <initialState><position><point><x>50</x><y>9</y></point></position>
        <orientation><exact>0</exact></orientation><time><exact>0</exact></time></initialState>
        </staticObstacle>"""
    refs = '<trafficLightRef ref="7"/><trafficSignRef ref="8"/>'
    scene = read_commonroad(
        write.commonroad(scene_with(mover(0, 0, 10)), tmp_path, 0.08, refs, more)
    )
    assert scene.signals[0].lights[[3, 4, 13, 14, 44]].tolist() == [
        Light.RED,
        Light.GREEN,
        Light.GREEN,
        Light.RED,
        Light.GREEN,
    ]
    assert (scene.signals[0].position[0], scene.road.lanes[0].speed_limit) == (400, 13.9)
    assert scene.tracks.valid[0].all() and scene.tracks.size[0].tolist() == [1, 1]
    assert np.diff(cut(scene)[0].tables.samples[1]["x"]) == pytest.approx(1.25, abs=1e-4)


def test_a_shard_is_read_in_pieces_around_its_damage(tmp_path, monkeypatch):
    records = [write.waymo_record(made(f"scene-{n}")) for n in range(6)]
    records[2] = records[2][:99] + b"?" + records[2][100:]
    (file := tmp_path / "a.tfrecord").write_bytes(b"".join(records)[:-9])
    monkeypatch.setattr(formats, "PIECE", len(records[0]) * 2 // 3)
    found = [
        getattr(each, "id", each) for piece in formats.pieces_of(file) for each in piece.scenes()
    ]
    assert [each[:28] for each in found] == [
        "scene-0",
        "scene-1",
        "record 3 is damaged. Copy th",
        "scene-3",
        "scene-4",
        "cut short or damaged from re",
    ]
    assert "It has 2 faults" in rad.import_logs(source=file, out=tmp_path / "pack")[1].failures()


def test_a_stopped_import_continues_and_sees_changed_files(tmp_path, monkeypatch):
    for n in range(4):
        (tmp_path / f"logs/{n}").mkdir(parents=True)
        write.gpudrive(made(f"scene-{n}"), tmp_path / f"logs/{n}")
    read, real = [], logs.cut

    def stopping(scene, egos):
        read.append(scene.id)
        if len(read) == 3:
            raise KeyboardInterrupt
        return real(scene, egos)

    monkeypatch.setattr(logs, "_MOST_FILES", 1)
    monkeypatch.setattr(logs, "cut", stopping)
    with pytest.raises(KeyboardInterrupt):
        imported(tmp_path / "logs", tmp_path / "pack")
    write.gpudrive(made("changed"), tmp_path / "logs/1")
    pack = imported(tmp_path / "logs", tmp_path / "pack")
    assert read[3:] == ["changed", "scene-2", "scene-3"]
    assert pack.fingerprint == imported(tmp_path / "logs", tmp_path / "whole").fingerprint
    assert not list(pack.path.glob(".*"))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    scene = scene_with(mover(0, 0, 10, size=CAR), road=RoadMap([Lane(line(0))]))
    files = (writer(scene, tmp_path_factory.mktemp("fuzz")) for writer in write.WRITERS[1:])
    return [(file, each, each.read_bytes()) for file in files for each in file.parent.iterdir()]


_ODD = [b"", b"-1", b"1e308", b"NaN", b"99999999999", b'"x"', b"null", b"[]", b"{}", b"0", b"\xff"]


@settings(max_examples=300)
@given(st.data())
def test_a_mangled_file_is_read_or_refused_with_a_reason(written, data):
    file, victim, content = data.draw(st.sampled_from(written))
    spots = [match.span() for match in re.finditer(rb"[-\d.]+|\w+", content)]
    start, end = data.draw(
        st.sampled_from(spots[:60]) | st.sampled_from(spots[-60:]) | st.sampled_from(spots)
    )
    mangled = content[:start] + data.draw(st.sampled_from(_ODD)) + content[end:]
    victim.write_bytes(write.framed(mangled[12:-4]) if "tfrecord" in victim.name else mangled)
    try:
        for scene in next(formats.pieces_of(file)).scenes():
            for clip in () if isinstance(scene, str) else cut(scene)[0].clips:
                assert np.isfinite(clip.route).all()
    except RadError:
        pass
    finally:
        victim.write_bytes(content)


REFUSED = {
    "0a0af725": "no future",
    "00150_78": "no future",
    "Lanker-1_1": "no future",
    "US101-3_3": "no future",
    "large_file": "Nocturne",
    "one_example": "tf.Example",
}


def test_every_sample_is_read_or_refused_by_name_and_the_expert_drives_it(tmp_path, logs):
    pack, report = rad.import_logs(source=logs / "samples", out=tmp_path / "pack")
    reasons = {
        key: why for key in REFUSED for file, why in report.unreadable.items() if key in file.name
    }
    assert len(report.unreadable) == len(REFUSED)
    assert all(REFUSED[key] in reasons[key] for key in REFUSED)
    final = drive(pack)
    assert len(pack) > 150 and not (final["collided"] | final["offroad"]).any()


def test_pack_scenes_names_what_is_wrong(tmp_path):
    with pytest.raises(RadError, match="over 30 km"):
        pack_of(tmp_path, scene_with(mover(0, 0, 10), mover(-1e6, 0)))
    assert rad.pack_scenes(tmp_path / "pack", [made(), made()])[1].duplicates == 1
    unusable = replace(made(), recorder=None)
    assert len(rad.pack_scenes(tmp_path / "later", [unusable, made()], "recorded")[0]) == 1
    for velocity in (0, (0, 10), (25, 0)):
        wrong = mover(0, 0, 10) | {"velocity": np.broadcast_to(velocity, (131, 2))}
        with pytest.raises(RadError, match="disagree with how its agents move"):
            pack_of(tmp_path, scene_with(wrong))
    with pytest.raises(RadError, match="kinds must be codes"):
        scene_with(mover(0, 0, 10, kind="vehicle"))


def test_a_compressed_shard_is_named_not_skipped(tmp_path):
    shard = write.waymo(made(), tmp_path)
    zipped = tmp_path / "training.tfrecord-00001-of-01000.gz"
    zipped.write_bytes(gzip.compress(shard.read_bytes()))
    assert "gunzip" in rad.import_logs(source=tmp_path, out=tmp_path / "pack")[1].unreadable[zipped]
