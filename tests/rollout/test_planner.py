import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import rad
from rad import RadError
from rad.bevwarp.state import logged_state
from rad.discriminator.config import GrpoSettings
from rad.discriminator.grpo import grpo_terms
from rad.hardware import fast_products
from rad.perception.percept import perceive
from rad.rollout.buffer import Buffer, draw, observe_again
from rad.rollout.drivers import STAGES, Parts, planner_driver
from rad.rollout.episodes import run_episodes
from rad.rollout.planner import Planner
from rad.rollout.seeds import derive, normal
from rad.rollout.stored import save_planner
from rad.scenes.scene import RoadMap
from tests.worlds import mover, observer, pack_of, scene_with


@pytest.fixture
def planner(run):
    """With a discriminator whose own opinion matters."""
    planner = Planner.load(run)
    planner.discriminator.head.weight.data[0].normal_(
        0, 0.5, generator=torch.Generator().manual_seed(0)
    )
    return planner


def explore(planner, pack, clips, seed=0, **options):
    options = {"latch": 8, "group": 4, "keep": "lessons", **options}
    return run_episodes(
        observer(pack),
        planner_driver(planner, Parts("sampled"), 32),
        np.array(clips),
        seed=seed,
        **options,
    )


def test_noise_is_standard_normal_and_independent_between_rows():
    draws = normal(derive(7, np.arange(500)), 512).numpy()
    assert (draws.mean(), draws.std(), (draws**4).mean()) == pytest.approx((0, 1, 3), abs=0.05)
    assert np.abs(np.corrcoef(draws) - np.eye(500)).max() < 0.25


def test_a_smaller_set_of_candidates_is_part_of_a_larger_one(planner, hazards):
    seen = observer(hazards).observe(logged_state(hazards, np.arange(4)))
    seeds = derive(np.arange(4))
    planner.settings = planner.settings.model_copy(update={"variants": 0})
    few, many = (planner.decide(seen, seeds, count).candidates for count in (5, 70))
    assert many.shape == (4, 70, 8, 2)
    torch.testing.assert_close(few, many[:, :5], atol=0.02, rtol=0)
    assert not torch.equal(many[:, 0], many[:, 24])  # one anchor, but other noise


def test_sampling_follows_the_softmax(planner, hazards):
    seen = observer(hazards).observe(logged_state(hazards, np.zeros(1500, int)))
    decision = planner.decide(seen, derive(np.arange(1500)), 4, "sampled")
    shares = decision.chosen.bincount(minlength=4) / 1500
    torch.testing.assert_close(shares, decision.scores.softmax(1).mean(0), atol=0.04, rtol=0)


def test_the_discriminator_starts_as_the_imitation_policy_on_a_copied_encoder(run, hazards):
    planner = Planner(Planner.load(run).settings)
    planner.generator = Planner.load(run, "imitation").generator
    planner.start_discriminator()
    seen = observer(hazards).observe(logged_state(hazards, np.arange(22)))
    seeds = derive(np.arange(22))
    assert torch.equal(
        planner.decide(seen, seeds).chosen, planner.decide(seen, seeds, chooser="confidence").chosen
    )
    for ours, its in zip(
        planner.discriminator.encoder.parameters(),
        planner.generator.encoder.parameters(),
        strict=True,
    ):
        assert torch.equal(ours, its)
        assert ours.data_ptr() != its.data_ptr()


@pytest.mark.parametrize("scorer", ["discriminator", "ranker", "selector"])
def test_the_loaded_baseline_drives_as_policy_imitation_does(tmp_path, run, hazards, scorer):
    trained = Planner(Planner.load(run).settings.model_copy(update={"scorer": scorer}))
    trained.generator = Planner.load(run, "imitation").generator
    stages = {"imitation": trained.generator.state_dict(), "trained": trained.weights()}
    save_planner(tmp_path / "planner", trained.settings, stages, np.zeros(0, np.int64))
    state = logged_state(hazards, np.arange(22))
    seen, seeds = observer(hazards).observe(state), derive(np.arange(22))
    evaluated = STAGES["imitation"].decide(trained, None, seen, seeds, (hazards, state))
    loaded = Planner.load(tmp_path, "imitation").decide(seen, seeds)
    assert torch.equal(loaded.chosen, evaluated.chosen)
    torch.testing.assert_close(loaded.candidates, evaluated.candidates, atol=0.05, rtol=0)


def test_an_empty_scene_gives_finite_scores(tmp_path, planner):
    pack = pack_of(tmp_path, scene_with(mover(0, 0), road=RoadMap()))
    decision = planner.decide(observer(pack).observe(logged_state(pack, np.array([0]))), derive(0))
    assert decision.scores.isfinite().all()
    assert decision.candidates.isfinite().all()


def test_clip_a_then_b_then_a_again_gives_the_same_a(planner, hazards):
    first, _, again, reseeded = (
        explore(planner, hazards, [clip], seed).final
        for clip, seed in ((0, 0), (1, 0), (0, 0), (0, 1))
    )
    assert np.array_equal(first, again)
    assert len(set(first["arc"]) | set(reseeded["arc"])) == 8


def test_scattered_rollouts_start_off_the_log_but_alike_within_a_group(planner, hazards):
    decisions = explore(planner, hazards, range(22), scatter=1.0).decisions
    starts = decisions["before"][:88].reshape(22, 4)
    assert (starts == starts[:, :1]).all()
    assert np.std(
        starts["speed"][:, 0] / logged_state(hazards, np.arange(22))["speed"]
    ) == pytest.approx(0.2, abs=0.08)


def test_the_bundled_planner_from_python():
    planner, seen = rad.Planner.load(), rad.observe("safety-512", [0, 1, 2], step=20)
    decision = planner.decide(seen)
    assert (decision.candidates.shape, decision.scores.shape) == ((3, 32, 8, 2), (3, 32))
    assert torch.equal(planner(seen), decision.candidates[range(3), decision.scores.argmax(1)])
    with pytest.raises(RadError, match="needs a bev of the shape"):
        planner(seen._replace(bev=seen.bev[..., :20]))
    assert torch.equal(
        planner(rad.Observation(*(part.double().numpy() for part in seen))), decision.plans
    )
    with pytest.raises(RadError, match="chooser='Best' is unknown"):
        planner.decide(seen, chooser="Best")
    with pytest.raises(RadError, match="stage='final' is unknown"):
        rad.Planner.load(stage="final")
    with pytest.raises(RadError, match="from 0 to 511"):
        rad.observe("safety-512", [512])


@pytest.mark.parametrize("latch", [3, 8])
def test_decisions_fall_on_latch_starts_and_end_with_the_episode(planner, hazards, latch):
    final, *_, decisions = explore(planner, hazards, [0, 1], latch=latch)
    for episode, steps in enumerate(final["steps_driven"]):
        own = decisions[decisions["episode"] == episode]
        assert own["before"]["steps_driven"].tolist() == list(range(0, steps, latch))


def test_the_ratio_is_one_before_an_update(planner, hazards):
    buffer = Buffer(GrpoSettings(group=4))
    buffer.add([explore(planner, hazards, range(8))])
    rows = draw(buffer.decisions(), 50, np.random.default_rng(0))
    plans, confidence, chosen, old = (
        torch.tensor(rows[name].copy())
        for name in ("candidates", "confidence", "chosen", "log_probability")
    )
    with fast_products(torch.device("cpu")):
        percept = perceive(observe_again([observer(hazards)], rows), observer(hazards).grid)
        terms = grpo_terms(
            planner.discriminator(percept, plans, confidence).logits,
            chosen,
            old,
            torch.ones(50),
            0.2,
            0.0,
        )
    assert terms["kl"] < 1e-5
    assert terms["loss"].item() == pytest.approx(-1, abs=1e-3)


def test_the_buffer_is_first_in_first_out_and_drops_flat_groups(planner, hazards):
    buffer = Buffer(GrpoSettings(group=4, buffer=2, least_spread=0.0))
    for clip in range(3):
        mixed, flat = explore(planner, hazards, [clip]), explore(planner, hazards, [20])
        flat.final[:] = flat.final[0]
        assert buffer.add([flat, mixed]) == 0.5
    rows = buffer.decisions()
    assert (set(rows["before"]["clip"]), set(rows["source"])) == ({1, 2}, {1})


def test_labelled_decisions_of_a_flat_group_stay_with_no_advantage(planner, hazards):
    buffer = Buffer(GrpoSettings(group=4))
    flat = explore(planner, hazards, [20], keep="labelled lessons")
    flat.final[:] = flat.final[0]
    assert buffer.add([flat]) == 1
    assert buffer.decisions()["advantage"].tolist() == [0] * len(flat.decisions)


@pytest.mark.parametrize("damage", ["missing", "reshaped", "nan", "truncated"])
def test_weights_load_strictly(tmp_path, run, damage):
    file = shutil.copytree(run / "planner", tmp_path / "planner") / "trained.safetensors"
    weights = {name: value.clone() for name, value in load_file(file).items()}
    anchors = weights.pop("generator.anchors")
    replaced = {"reshaped": anchors[:3], "nan": anchors * torch.nan, "truncated": anchors}
    save_file(
        weights | ({"generator.anchors": replaced[damage]} if damage in replaced else {}), file
    )
    if damage == "truncated":
        file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(RadError, match="damaged"):
        Planner.load(tmp_path)
