from collections import Counter

import numpy as np
import pytest

import rad
from rad.bevwarp.rewards import ego_progress
from rad.scenes.synthetic.casting import RoadDraft
from rad.scenes.synthetic.everyday import EFFICIENCY, any_road
from rad.scenes.synthetic.hazards import HAZARDS
from rad.scenes.synthetic.synth import family_of
from tests.worlds import drive


def test_natural_scenes_hold_five_percent_hazards_of_every_family():
    counts = Counter(family_of("natural", index) for index in range(20 * len(HAZARDS) * 3))
    assert {counts[family] for family in HAZARDS} == {3}
    assert all(counts[family] for family in EFFICIENCY)


def test_a_scene_depends_only_on_its_kind_seed_and_index(tmp_path, hazards):
    again = rad.synth(out=tmp_path / "again", kind="safety", count=22, seed=5)
    other = rad.synth(out=tmp_path / "other", kind="safety", count=22, seed=6)
    assert again.fingerprint == hazards.fingerprint
    assert not set(other.scene_ids) & set(hazards.scene_ids)
    assert not np.isin(drive(other)["arc"], drive(hazards)["arc"]).any()


@pytest.mark.parametrize("kind", ["natural", "safety", "efficiency"])
def test_the_expert_is_safe_and_simple_policies_are_not(tmp_path, kind):
    pack = rad.synth(out=tmp_path, kind=kind, count=110, seed=1)
    expert, coasting = drive(pack), drive(pack, "constant-speed")
    assert (expert["collided"] | expert["offroad"] | expert["offroute"]).mean() <= 0.01
    assert (ego_progress(expert) > 0.99).mean() > 0.98
    if kind == "safety":
        assert coasting["collided"].mean() > 0.6
        assert drive(pack, "stand-still")["collided"].mean() > 0.2
    if kind == "efficiency":
        assert (ego_progress(coasting) > 0.9).mean() < 0.5


def test_the_reference_driver_cannot_see_a_script_before_it_acts():
    def ego_track(brake_at):
        rng = np.random.default_rng(3)
        draft = RoadDraft(rng, any_road(rng))
        draft.ahead(25, draft.ego.speed, brake_at=brake_at, braking=6.0)
        return draft.play("a", "b").tracks.position[0]

    hazard, calm = ego_track(4.0), ego_track(np.inf)
    assert np.array_equal(hazard[:42], calm[:42])
    assert not np.allclose(hazard[70], calm[70], atol=0.5)
