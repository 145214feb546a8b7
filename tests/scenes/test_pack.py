import json
import shutil

import numpy as np
import pytest

import rad
from rad import Pack, RadError
from rad.scenes.clips import cut
from rad.scenes.pack import write_pack
from tests.worlds import drive, mover, scene_with


def test_copying_every_clip_gives_the_same_pack(tmp_path, hazards):
    assert (
        write_pack(tmp_path / "copy", hazards.select(np.arange(len(hazards)))).fingerprint
        == hazards.fingerprint
    )


def test_selected_clips_drive_as_they_did(tmp_path, hazards):
    part = write_pack(tmp_path / "part", hazards.select(np.array([9, 3, 20])))
    assert list(part.clip_ids) == list(hazards.clip_ids[[3, 9, 20]])
    assert np.array_equal(drive(part)["arc"], drive(hazards)["arc"][[3, 9, 20]])


def test_split_keeps_the_clips_of_a_scene_together(tmp_path):
    scenes = [cut(scene_with(mover(0, 0, 10), mover(30, 0, 10), name=str(i)))[0] for i in range(10)]
    pack = write_pack(tmp_path / "all", scenes)
    parts = rad.split(data=pack, out=tmp_path / "parts", val=0.2)
    assert {name: len(part) for name, part in parts.items()} == {"train": 14, "val": 4, "test": 2}
    assert sorted(name for part in parts.values() for name in set(part.scene_ids)) == list(
        "0123456789"
    )
    with pytest.raises(RadError, match="too few"):
        rad.split(data=parts["val"], out=tmp_path / "more")


@pytest.mark.parametrize("file", ["samples.bin", "clips.bin", "pack.json", "names.json"])
def test_a_truncated_file_is_named(tmp_path, hazards, file):
    copy = shutil.copytree(hazards.path, tmp_path / "copy")
    (copy / file).write_bytes((copy / file).read_bytes()[:-9])
    with pytest.raises(RadError, match=file):
        Pack(copy).select(np.arange(1)).__next__()


def test_a_later_version_is_refused(tmp_path, hazards):
    manifest = shutil.copytree(hazards.path, tmp_path / "copy") / "pack.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "version": 99}))
    with pytest.raises(RadError, match="version 99"):
        Pack(manifest.parent)


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(RadError, match="no clips"):
        write_pack(tmp_path / "empty", [])
    assert not list(tmp_path.iterdir())
