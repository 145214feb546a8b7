"""RAD-2's relatives: each learns on a small case, and they combine only where that makes sense."""

import numpy as np
import pytest
import torch

import rad
from rad import RadError
from rad.bevwarp.features import Raster
from rad.bevwarp.pdms import pdms
from rad.bevwarp.state import logged_state
from rad.bevwarp.subscores import subscores
from rad.cli.compose import settings_from, sweep
from rad.generator.diversity import diversity
from rad.hardware import thread_pool
from rad.physics.plans import TIMES
from rad.rollout.planner import Planner
from rad.training import objectives
from rad.training.data import Clips
from rad.training.learners import InProcess, Step
from rad.training.run import _first_planner
from rad.training.workbench import Workbench
from tests.worlds import TIME, mover, observer, pack_of, scene_with


@pytest.fixture(scope="module")
def roads(tmp_path_factory):
    """An empty road on which the expert cruises, and one on which it stops for a parked car."""
    braking = np.clip(TIME, 0, 4)
    stopping = mover(10 * (np.minimum(TIME, 0) + braking) - 1.25 * braking**2, 0, heading=0)
    scenes = scene_with(mover(0, 0, 10)), scene_with(stopping, mover(28, 0), name="blocked")
    return pack_of(tmp_path_factory.mktemp("roads"), *scenes)


class Case:
    """A method's networks, which learn from the first moment of each road."""

    def __init__(self, pack, monkeypatch, *words):
        settings = settings_from("train", ["out=x", "pretrain.perturbed=0", *words])
        self.pack, self.state = pack, logged_state(pack, np.arange(2))
        self.planner, clips = Planner(settings.model), [Clips.all_of(pack)]
        self.bench = Workbench(settings, self.planner, torch.device("cpu"), clips, clips)
        monkeypatch.setattr(
            "rad.training.demonstrations.logged_state", lambda _, some, __: logged_state(pack, some)
        )
        rng = np.random.default_rng(0)
        changes = rng.uniform((-2, -0.1), (0.5, 0.1), (200, 1, 2)) * TIMES[:, None] ** 2
        self.planner.generator.fit(torch.from_numpy(changes).float(), rng)

    def learn(self, objective, network, steps, rate, rows=4):
        with thread_pool(1) as pool:
            learner, rows = InProcess(pool).of(self.bench, network, rate), np.arange(rows)
            rngs = np.random.default_rng(0).spawn(steps)
            learner.descend(objective, [Step(rows, rng, n / steps) for n, rng in enumerate(rngs)])

    def decide(self):
        return self.planner.decide(observer(self.pack).observe(self.state), candidates=20)

    def pdms(self):
        """Of every candidate."""
        return pdms(subscores(self.pack, self.state, self.decide().candidates.numpy()).scores)


@pytest.mark.parametrize("method", ["diffusiondrive", "diver", "resad"])
def test_imitation_learns_to_cruise_on_one_road_and_stop_on_the_other(roads, monkeypatch, method):
    case = Case(roads, monkeypatch, f"method={method}")
    case.learn(lambda *all: objectives.imitation(*all, perturbed=0), "generator", 120, 6e-3)
    decision = case.decide()
    driven = decision.candidates[[0, 1], decision.confidence.argmax(1)]
    assert driven[:, -1, 0].tolist() == pytest.approx([40, 20], abs=2.5)


@pytest.mark.parametrize(
    ("method", "objective"),
    [("resad", objectives.ranking), ("diffusiondrive-v2", objectives.selection)],
)
def test_a_scorer_learns_to_pick_good_candidates(roads, monkeypatch, method, objective):
    case = Case(roads, monkeypatch, f"method={method}", "generator=diffusiondrive")
    scores = case.pdms()
    assert scores[[0, 1], case.decide().chosen].sum() < scores.max(axis=1).sum() - 0.3
    case.learn(objective, "discriminator", 80, 6e-3)
    assert scores[[0, 1], case.decide().chosen] == pytest.approx(scores.max(axis=1), abs=0.1)


def test_v2_lifts_the_candidates(roads, monkeypatch):
    case = Case(roads, monkeypatch, "method=diffusiondrive-v2")
    before = case.pdms().mean()
    case.learn(objectives.refinement, "generator", 80, 6e-3)
    assert case.pdms().mean() > before + 0.05


def test_v2s_policy_gradient_alone_gains_progress_on_the_empty_road(roads, monkeypatch):
    case = Case(roads, monkeypatch, "method=diffusiondrive-v2", "refine.truncated=false")
    monkeypatch.setattr("rad.refine.v2.adaptive_imitation", lambda *_: torch.zeros(()))
    before = case.pdms()[0].mean()
    case.learn(objectives.refinement, "generator", 30, 5e-4, rows=2)
    assert case.pdms()[0].mean() > before + 0.03


def test_divers_diversity_reward_alone_spreads_the_candidates(roads, monkeypatch):
    case = Case(roads, monkeypatch, "method=diver")
    monkeypatch.setattr("rad.refine.diver.imitation_terms", lambda *_: {"loss": torch.zeros(())})
    monkeypatch.setattr("rad.refine.diver.Rewards.total", property(lambda self: self.diversity))
    before = diversity(case.decide().candidates.numpy()).mean()
    case.learn(objectives.refinement, "generator", 30, 3e-3, rows=2)
    assert diversity(case.decide().candidates.numpy()).mean() > 1.2 * before


@pytest.mark.parametrize(
    ("words", "stages"),
    [
        ("method=diffusiondrive", "control"),
        ("method=resad", "control ranking"),
        ("method=diffusiondrive-v2", "refine ranking"),
        ("method=diffusiondrive-v2 generator=rad", "refine ranking"),
        ("method=diver", "refine"),
        ("method=rad2 generator=resad", "rl"),
        ("generator=diffusiondrive-v2", "refine rl"),
        ("generator=diver rl.steps=0", "refine"),
    ],
)
def test_the_stages_of_each_recipe(words, stages):
    assert settings_from("train", ["out=x", *words.split()]).stages == stages.split()


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("method=diffusiondrive-v2 generator=resad", "starts from pure noise"),
        ("method=diver generator=resad", "starts from pure noise"),
        ("method=diver generator=diffusiondrive-v2", "one would replace the other"),
        ("method=diffusiondrive generator=resad", "nothing of DiffusionDrive"),
        ("method=control generator=diver", "would undo"),
        ("method=resad generator=diffusiondrive-v2", "would undo"),
        ("method=diver model.generator.truncation=8", "multiple of refine.chain"),
        ("method=resad model.generator.references=2", "ResAD has none"),
        ("model.generator.references=4 model.generator.anchors=4", "fewer than anchors"),
        ("method=diver grpo.group=8", "grpo.group would change nothing"),
        ("method=diver refine.reward=epdms", "only DiffusionDriveV2 reads it"),
        ("refine.noise=additive", "refine.noise would change nothing"),
    ],
)
def test_senseless_combinations_are_refused(words, reason):
    with pytest.raises(RadError, match=reason):
        settings_from("train", ["out=x", *words.split()])


@pytest.mark.parametrize(("generator", "anchors"), [("diver", 20), ("rad", 24)])
def test_every_refined_anchor_is_proposed(generator, anchors):
    words = ["out=x", "method=diver", f"generator={generator}"]
    assert settings_from("train", words).candidates == anchors


def test_a_sweep_over_methods_may_share_their_settings():
    assert len(sweep("train", ["out=x", "method=rad2,diver", "rl.steps=5"])) == 2


def test_without_its_training_a_scorer_gives_way_to_confidence():
    settings = settings_from("train", ["out=x", "method=resad", "ranking.steps=0"])
    assert _first_planner(settings, Raster()).discriminator is None


def test_another_generators_run_cannot_be_the_start(tmp_path, run):
    with pytest.raises(RadError, match="pre-trained as generator=rad, and this run needs"):
        rad.train(out=tmp_path / "new", init=run, method="resad")
    assert not (tmp_path / "new").exists()
