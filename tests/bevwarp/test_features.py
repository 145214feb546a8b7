import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import rad
from rad import RadError
from rad.bevwarp.raster import Channel
from tests.isolation import ROOT
from tests.policies import mixing
from tests.worlds import moved_scene, mover, pack_of, scene_with

MIXING = "tests.policies:mixing"
AREA = rad.Grid(ahead=30, behind=10, left=10, right=10, cell=0.5)
SMOKE = {"preset": "smoke", "workers": 0, "rl": {"steps": 3000}}


@pytest.fixture
def far(tmp_path):
    """The ego drives north at 10 m/s, from (5000, 7000)."""
    return pack_of(tmp_path, moved_scene(scene_with(mover(0, 0, 10)), 5000, 7000, np.pi / 2))


def frames(ego="0", times=np.arange(0, 10, 0.5), north=0):  # noqa: B008
    """At 2 Hz, with no margin. Channel 0 marks a spot 20 m on and 2 m left; 1 holds the time."""
    for time in times:
        maps = np.zeros((2, *AREA.shape))
        maps[0, 59:61, 23:25], maps[1] = 1, time
        yield rad.FeatureFrame(
            "made", ego, time, (5000, 7000 + north + 10 * (time - 1), np.pi / 2), maps
        )


def test_a_decision_gets_the_latest_frame_warped_from_its_pose_with_mask_and_age(tmp_path, far):
    stored = rad.write_features(tmp_path / "f", reversed([*frames()]), "mine", AREA)
    marker, time, mask, age = rad.observe(far, [0], step=8, features=stored).bev[0]
    # The step is at 1.8 s, so the frame is that of 1.5 s, from 3 m further back.
    assert (time[30, 20], age[30, 20]) == pytest.approx((1.5, 0.3))
    spots = (marker > 0.2).nonzero().float().mean(0) - 19.5
    assert spots.tolist() == pytest.approx([17, 2], abs=0.01)
    inside = (mask > 0.5).nonzero() - 19.5
    assert [*inside.amin(0), *inside.amax(0)] == [-12.5, -9.5, 26.5, 9.5]
    cropped = rad.Grid(ahead=24, behind=8, left=8, right=8)
    assert rad.observe(far, [0], 8, cropped, stored).bev[0, 2].min() == 1


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"ego": "7"}, "import with egos=recorded"),
        ({"times": np.arange(2, 10)}, "no frame in the 2 s before"),
        ({"times": np.arange(0, 4)}, "no frame in the 2 s before"),
        ({"north": 40}, "pose is 40.0 m"),
    ],
)
def test_features_that_do_not_fit_the_log_are_refused(tmp_path, far, wrong, message):
    stored = rad.write_features(tmp_path / "f", frames(**wrong), "mine", AREA)
    with pytest.raises(RadError, match=message):
        rad.evaluate(suite=far, policy="expert", features=stored)


def test_every_frames_pose_is_checked(tmp_path, far):
    mixed = [*frames(times=[0, 1, 2]), *frames(times=[3], north=40), *frames(times=range(4, 10))]
    flipped = (each._replace(maps=each.maps[:, ::-1]) for each in mixed)
    with pytest.raises(RadError, match=r"pose is 40\.0 m"):
        rad.observe(far, [0], features=rad.write_features(tmp_path / "f", flipped, "mine", AREA))


def test_a_module_is_made_afresh_and_known_by_its_layers(far, monkeypatch):
    def name(*layers):
        module = torch.nn.Sequential(mixing(), *layers)
        monkeypatch.setattr("tests.policies.unchanged", lambda: module)
        return rad.evaluate(suite=far, policy="expert", features="tests.policies:unchanged")[
            "features_signature"
        ]

    nn = torch.nn
    options = nn.ReLU(), nn.ReLU(), nn.Tanh(), nn.MaxPool2d(1), nn.MaxPool2d(2)
    assert len({name(each) for each in options}) == 4
    with pytest.raises(RadError, match="must cover the same area"):
        name(nn.Conv2d(5, 5, 3))


def test_the_writer_refuses_what_it_would_spoil(tmp_path):
    (frame,) = frames(times=[0])
    for maps, message in ((frame.maps.mT, "Rows run forward"), (frame.maps * 1e6, "fit float16")):
        with pytest.raises(RadError, match=message):
            rad.write_features(tmp_path / "f", [frame._replace(maps=maps)], "mine", AREA)
    assert not list(tmp_path.iterdir())


def test_all_three_sources_give_the_same_view(tmp_path, hazards):
    stored = rad.store(data=hazards, out=tmp_path / "f", every=4)
    raster, *others = (
        rad.observe(hazards, range(22), 16, features=each).bev
        for each in ("raster", "tests.policies:unchanged", stored)
    )
    assert raster[:, Channel.AGENTS].max() > 0.9
    for bev in others:
        torch.testing.assert_close(bev[:, :8], raster, atol=1e-3, rtol=0)
        assert (bev[:, 8].min(), bev[:, 9].max()) == pytest.approx((1, 0), abs=1e-4)


def test_a_planner_trains_on_stored_features_and_knows_them(tmp_path, hazards):
    val, out = rad.synth(out=tmp_path / "val", kind="safety", count=6, seed=9), tmp_path / "run"
    stored = rad.store(data=hazards, val=val, features=MIXING, out=tmp_path / "f", margin=False)
    trained = rad.train(out=out, data=hazards, val=val, features=stored, **SMOKE)["val"]["trained"]
    assert trained["blind_share"] > 0 and b'"bev": ' in (out / "report.html").read_bytes()
    assert rad.replay(run=out, clip=0, out=tmp_path / "a.png").exists()

    settings = {"checkpoint": out, "suite": val}
    rad.evaluate(**settings, features=MIXING, view="exact", traffic="reactive", out=tmp_path / "e")
    with pytest.raises(RadError, match=f"Name it: features={MIXING}"):
        rad.replay(run=tmp_path / "e", clip=0, out=tmp_path / "b.png")
    with pytest.raises(RadError, match="were driven on the features 'Conv2d"):
        rad.replay(run=out, clip=0, out=tmp_path / "b.png", features="tests.policies:other_mixing")
    for changes, message in [
        ({}, r"trained on the features 'Conv2d-\w+' \(5 channels\), and features=raster"),
        ({"features": "tests.policies:other_mixing"}, "was trained on the features"),
        ({"features": stored, "traffic": "reactive"}, "stored ones show only the logged traffic"),
        ({"features": stored, "view": "exact"}, "drawn again"),
        ({"features": "tests.policies:not_a_policy"}, "not a torch.nn.Module"),
        ({"features": "typo"}, "is not raster, module:factory, or a folder"),
    ]:
        with pytest.raises(RadError, match=message):
            rad.evaluate(**settings, **changes)
    with pytest.raises(RadError, match="Give data="):
        rad.train(out=tmp_path / "other", features=stored, **SMOKE)


def test_trust_compares_the_views_and_finds_warped_boxes(tmp_path):
    suite = rad.synth(out=tmp_path / "suite", kind="safety", count=52, seed=3)
    found = rad.trust(out=tmp_path / "out", suite=suite, decoder_steps=150)
    assert (
        found["exact_to_warp"]["clips"]
        == sum(each["warp"]["clips"] for each in found["by_blind_share"])
        == 52
    )
    assert json.loads((tmp_path / "out/exact/summary.json").read_text())["view"] == "exact"
    still, *moved = found["equivariance"]
    assert still["warp"] == pytest.approx(still["exact"], abs=0.01)
    assert all(row["warp"]["found"] > 0.7 and row["warp"]["metres"] < 0.8 for row in moved[:4])
    assert (
        moved[-1]["blind_share"] > 0
        and moved[-1]["warp"]["found"] < moved[-1]["exact"]["found"] + 0.05
    )


def test_the_encoder_example(tmp_path, hazards, monkeypatch):
    from examples import encoder

    maps, motion = torch.zeros(1, 1, 80, 40), torch.tensor([[3.0, -2.0, 0.4]])
    maps[0, 0, 49:51, 24:26] = 1
    maps, (boxes,) = encoder.shifted_and_turned(maps, [torch.tensor([[30.0, 5, 0, 4, 2]])], motion)
    assert ((maps[0, 0] > 0.3).nonzero().float().mean(0) - 19.5).tolist() == pytest.approx(
        boxes[0, :2].tolist(), abs=0.6
    )
    line = [sys.executable, ROOT / "examples/encoder.py", hazards.path, "--steps=10"]
    subprocess.run(line, cwd=tmp_path, check=True)
    monkeypatch.setattr(encoder, "WEIGHTS", tmp_path / encoder.WEIGHTS)
    found = rad.trust(
        out=tmp_path / "out", suite=hazards, features="examples.encoder:make", decoder_steps=10
    )
    assert list(found) == ["equivariance"] and (tmp_path / "out/report.html").exists()
