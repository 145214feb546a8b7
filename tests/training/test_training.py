import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rad
from rad import RadError
from rad.bevwarp.observer import ROUTE_BEHIND
from rad.generator.residuals import residuals_from
from rad.rollout.buffer import Buffer
from rad.rollout.planner import Planner
from rad.training import checkpoints, open_loop
from rad.training.demonstrations import demonstrations
from rad.training.muon import muon_update
from rad.training.optimiser import Optimiser
from tests.worlds import mover, observer, pack_of, scene_with

SMOKE = {"preset": "smoke", "workers": 0}


def curves(run):
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    return {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}


def test_both_networks_learn_at_eight_to_one_and_all_is_logged(run):
    logged = curves(run)
    rollouts = (
        "reward_collision",
        "reward_efficiency",
        "reward_road",
        "clips_filtered",
        "steps_per_second",
    )
    expected = {
        "pretrain/loss",
        "grpo/entropy",
        "grpo/kl",
        "grpo/clip_fraction",
        "rl_validation/safety/collision_rate",
    }
    assert expected | {f"rollouts/{name}" for name in rollouts} <= logged.keys()
    assert (
        [event.step for event in logged["ogo/retiming"]]
        == [event.step for event in logged["grpo/loss"]][7::8]
        != []
    )
    before, after = (Planner.load(run, stage) for stage in ("imitation", "trained"))
    assert not torch.equal(before.generator.head.weight, after.generator.head.weight)
    untrained = Planner(after.settings).discriminator
    assert not torch.equal(untrained.head.weight, after.discriminator.head.weight)
    assert not [file for file in run.rglob("*") if file.suffix in (".pkl", ".pt", ".partial")]


@pytest.mark.parametrize("saves", [7, 25, 29], ids=["in pre-training", "before OGO", "after OGO"])
def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, run, monkeypatch, saves):
    countdown, save = iter(range(saves, -999, -1)), checkpoints.Checkpoint.save_if_due

    def save_then_stop(self, step):
        save(self, step)
        if next(countdown) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(open_loop, "_AT_ONCE", 1)
    monkeypatch.setattr(checkpoints, "_INTERVAL", -1.0)
    monkeypatch.setattr(checkpoints.Checkpoint, "save_if_due", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        rad.train(out=tmp_path, **SMOKE)
    rad.train(out=tmp_path, **SMOKE)
    assert (tmp_path / "planner/trained.safetensors").read_bytes() == (
        run / "planner/trained.safetensors"
    ).read_bytes()
    assert len(curves(tmp_path)["grpo/loss"]) == len(curves(run)["grpo/loss"])


def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path, capsys):
    file, part = tmp_path / "rl.safetensors", checkpoints.Tensors()

    def flip_a_bit(path):
        content = path.read_bytes()
        path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))

    with ThreadPoolExecutor(1) as disk:
        checkpoint = checkpoints.Checkpoint(file, {"part": part}, disk)
        for damage in (flip_a_bit, lambda path: path.write_bytes(path.read_bytes()[:40])):
            for step in (1, 2):
                part["value"] = torch.full((3,), step)
                checkpoint.save(step)
            damage(file)
            assert (checkpoint.restore(), part["value"].tolist()) == (1, [1] * 3)
            assert "damaged. Going on from the one before it, at step 1" in capsys.readouterr().err
        flip_a_bit(tmp_path / "rl.previous.safetensors")
        with pytest.raises(RadError, match="Every checkpoint"):
            checkpoint.restore()


def test_a_finished_run_repeats_its_results_and_refuses_changes_and_company(tmp_path, run):
    out = shutil.copytree(run, tmp_path / "run")
    assert rad.train(out=out, **SMOKE) == rad.train(out=out, **SMOKE)
    with pytest.raises(RadError, match=r"begun with grpo\.group=2"):
        rad.train(out=out, **SMOKE, grpo={"group": 4})
    with FileLock(out / ".lock"), pytest.raises(RadError, match="Another process"):
        rad.train(out=out, **SMOKE)


def test_a_users_pack_is_mined_and_init_is_remembered(tmp_path, run, hazards, capsys):
    results = rad.train(out=tmp_path / "run", data=hazards, init=run, **SMOKE)
    assert results["val"]["trained"]["clips"] == 2
    assert "Mined" in capsys.readouterr().err
    assert torch.equal(
        *(Planner.load(each, "imitation").generator.head.weight for each in (run, tmp_path / "run"))
    )
    for suite, count in ((hazards, 20), (run / "data/train-natural", 40)):
        with pytest.raises(RadError, match=f"trained on the scenes of {count} "):
            rad.evaluate(out=tmp_path / "eval", checkpoint=tmp_path / "run", suite=suite)


def test_rad2_makes_no_labels_and_the_control_only_imitates(tmp_path, run):
    for method in ("rad2", "control"):
        rad.train(out=tmp_path / method, init=run, method=method, **SMOKE)
    paper = Planner.load(tmp_path / "rad2")
    control = Planner.load(tmp_path / "control")
    start = Planner.load(run, "imitation")
    assert "grpo/contact" in curves(run).keys() - curves(tmp_path / "rad2").keys()
    assert paper.discriminator.head.weight.any(1).tolist() == [True] + [False] * 40
    assert paper.settings.denoised(32) == 32
    baselines = {
        (each / "eval/safety-512/imitation/clips.csv").read_bytes()
        for each in (run, tmp_path / "rad2")
    }
    assert len(baselines) == 1
    assert control.discriminator is None
    assert not torch.equal(control.generator.head.weight, start.generator.head.weight)


def test_two_stages_and_the_other_switches_of_the_ablations(tmp_path, run, monkeypatch):
    families, add = set(), Buffer.add

    def noting(self, batch):
        (part,) = batch
        families.update(rad.Pack(run / "data/train-safety").families[part.final["clip"]])
        return add(self, batch)

    monkeypatch.setattr(Buffer, "add", noting)
    rl, grpo = {"generator_first": 0.5, "clips": "safety"}, {"from_generator": False}
    rad.train(out=tmp_path, init=run, rl=rl, grpo=grpo, ogo={"every": 1}, **SMOKE)
    logged, planner = curves(tmp_path), Planner.load(tmp_path)
    assert 5000 <= logged["ogo/targets"][-1].step < logged["grpo/loss"][0].step < 6500
    assert len(families) > 4
    places = planner.discriminator.encoder.place, planner.generator.encoder.place
    assert abs(torch.corrcoef(torch.stack(places).flatten(1))[0, 1]) < 0.1


def test_init_repeats_the_run_that_it_is_taken_from(tmp_path, run):
    rad.train(out=tmp_path, init=run, **SMOKE)
    file = "planner/trained.safetensors"
    assert (tmp_path / file).read_bytes() == (run / file).read_bytes()


def test_added_synthetic_scenes_count_as_training_scenes(tmp_path, run, hazards):
    results = rad.train(out=tmp_path, data=hazards, synthetic={"added": True}, **SMOKE)
    assert list(results) == ["val"]
    for suite, count in ((hazards, 20), (run / "data/train-safety", 12)):
        with pytest.raises(RadError, match=f"trained on the scenes of {count} "):
            rad.evaluate(checkpoint=tmp_path, suite=suite)


@pytest.mark.parametrize("shape", [(16, 40), (40, 16), (16, 5, 2, 4)])
def test_muons_update_moves_every_direction_about_equally(shape):
    torch.manual_seed(0)
    gradient = torch.randn(shape) * torch.logspace(0, -1, shape[0]).view(
        -1, *[1] * (len(shape) - 1)
    )
    update = muon_update(gradient, torch.zeros(shape)).float()
    sizes = torch.linalg.svdvals(update.flatten(1))
    assert sizes.max() < 2 * sizes.min()
    assert update.square().mean().sqrt() == pytest.approx(0.2, rel=0.25)
    assert (update * gradient).sum() > 0


def test_validation_scenes_may_not_be_training_scenes(tmp_path, run, hazards):
    with pytest.raises(RadError, match="trained on some validation"):
        rad.train(out=tmp_path / "run", data=hazards, val=run / "data/train-safety", init=run)
    with pytest.raises(RadError, match="share 22 scene"):
        rad.train(out=tmp_path / "run", data=hazards, val=hazards, **SMOKE)
    assert not list(tmp_path.iterdir())


def test_clips_that_end_in_a_collision_come_round_again(tmp_path, run, monkeypatch):
    batches, add = [], Buffer.add
    monkeypatch.setattr(
        Buffer, "add", lambda self, batch: batches.append(batch[0].final) or add(self, batch)
    )
    rad.train(out=tmp_path, init=run, synthetic={"rl": 200}, dense={"replay": 0.5}, **SMOKE)
    crashed = set()
    for final in batches:
        assert len(crashed) < 2 or set(final["clip"][:4]) <= crashed
        crashed = (crashed - set(final["clip"])) | set(final["clip"][final["collided"]])
    assert len(crashed) > 2


def test_a_gradient_that_is_not_finite_is_never_applied():
    network = torch.nn.Linear(2, 1)
    before = network.weight.detach().clone()
    with ThreadPoolExecutor(1) as pool:
        optimiser = Optimiser(network, 0.1, pool)
        with pytest.raises(RadError, match="not finite"):
            for _ in range(20):
                optimiser.step(
                    lambda rows: {"loss": network(rows).sum()},
                    [torch.ones(2), torch.full((2,), torch.nan)],
                    2,
                    0.5,
                )
    assert torch.equal(network.weight, before)


def test_perturbed_demonstrations_lead_back_to_the_lane(tmp_path):
    pack = pack_of(tmp_path, scene_with(mover(0, 0, 10)))
    batch = demonstrations(observer(pack), np.array([0]), 200, 1.0, np.random.default_rng(0))
    residuals = residuals_from(batch.plans, batch.seen)
    aside = -batch.seen.route[:, ROUTE_BEHIND, 1]
    assert aside.std() > 0.3
    assert (aside + residuals[:, -1, 1]).std() < 0.15 * aside.std()
    assert residuals[:, 0].abs().max() < 0.7  # no jump at the start


@pytest.mark.long
def test_learning_improves_driving_on_unseen_clips(tmp_path, run):
    sizes = {
        "synthetic": {"natural": 800, "rl": 400, "val": 44},
        "pretrain": {"steps": 500},
        "rl": {"steps": 150_000},
    }
    safety = rad.train(out=tmp_path / "run", workers=0, validations=1, **sizes)["safety-512"]
    untrained = rad.evaluate(checkpoint=run)
    assert safety["imitation"]["reward"] > untrained["reward"] + 0.2
    assert safety["trained"]["reward"] > safety["imitation"]["reward"] + 0.03
    assert safety["trained"]["collision_rate"] < safety["imitation"]["collision_rate"] - 0.1
