import shutil
from collections import Counter

import pytest

import rad
from rad import RadError
from rad.evaluation import suites
from rad.evaluation.suites import SUITES, coarse_fingerprint, open_suite
from rad.rollout.config import BUNDLED


@pytest.mark.parametrize("name", SUITES)
def test_a_suite_is_frozen_and_balanced(tmp_path, monkeypatch, name):
    monkeypatch.setattr(suites, "CACHE", tmp_path)
    pack = open_suite(name)
    assert (len(pack), coarse_fingerprint(pack)) == (512, SUITES[name].fingerprint)
    sizes = Counter(pack.families).values()
    assert max(sizes) - min(sizes) <= 1


def test_a_suite_cannot_be_swapped_or_shadowed(tmp_path, monkeypatch, hazards):
    monkeypatch.setattr(suites, "CACHE", tmp_path)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(hazards.path, SUITES["safety-512"].folder)
    with pytest.raises(RadError, match="does not hold the scenes"):
        open_suite("safety-512")
    shutil.copytree(hazards.path, "efficiency-512")
    with pytest.raises(RadError, match="names both"):
        open_suite("efficiency-512")


def test_the_suites_are_fair_to_the_expert_and_hard_for_simple_policies():
    for name in SUITES:
        expert = rad.evaluate(suite=name, policy="expert")
        assert expert["collision_rate"] + expert["offroad_rate"] <= 0.01
        assert (expert["ade"], expert["red_light_rate"]) == (0, 0)
    assert rad.evaluate(policy="constant-speed")["collision_rate"] >= 0.6
    assert rad.evaluate(policy="stand-still")["collision_rate"] >= 0.2
    assert rad.evaluate(suite="efficiency-512", policy="constant-speed")["ep_90"] < 0.5


def test_the_bundled_planner_is_small_and_far_safer_than_its_baseline():
    assert sum(file.stat().st_size for file in BUNDLED.iterdir()) < 3e6
    trained, imitation = rad.evaluate(), rad.evaluate(policy="imitation")
    assert trained["collision_rate"] < 0.4 * imitation["collision_rate"]
    assert trained["ep_mean"] > imitation["ep_mean"]
