import csv
import shutil
from functools import partial
from pathlib import Path

import pytest

import rad
from rad import RadError
from rad.ablation import trials
from rad.ablation.config import AblateSettings
from rad.ablation.design import Design
from rad.ablation.study import read_study
from rad.cli.compose import settings_from

TRAINING = """
command: train
seeds: 2
shared: {rl: {steps: 1500}}
factors:
  =recipe:
    arms:
      none: {rl.steps: 0}
      joint:
  cadence:
    arms: {8:1: {}, off: {ogo.updates: 0}}
"""


def study_file(folder, text, encoding="utf-8"):
    (file := folder / "my study.yaml").write_text(text, encoding)
    return file


@pytest.fixture(scope="module")
def reranked(tmp_path_factory, hazards):
    out = tmp_path_factory.mktemp("reranked")
    own = {"chooser": "examples.reranking:clearance", "generator": "examples.reranking:lattice"}
    rows = rad.ablate(out=out, study="reranking", suite=hazards, clips=13, **own)
    return out, {(row["factor"], row["arm"]): row for row in rows}


def test_the_reranking_study_orders_its_choosers(reranked):
    _, rows = reranked
    chooser = {arm: row for (factor, arm), row in rows.items() if factor == "chooser"}
    ranks = {arm: row["rank_correlation"] for arm, row in chooser.items()}
    assert abs(ranks["random"]) < 0.1 < 0.5 < ranks["discriminator"] < ranks["oracle"]
    assert ranks["oracle"] == pytest.approx(1)
    assert ranks["examples.reranking:clearance"] not in (ranks["generator's confidence"], None)
    assert chooser["oracle"]["collision_rate"] < chooser["random"]["collision_rate"]
    assert [arm for arm, row in chooser.items() if row["privileged"]] == ["oracle"]
    change = chooser["random"]["collision_rate"] - chooser["discriminator"]["collision_rate"]
    assert chooser["random"]["collision_rate_change"] == pytest.approx(change)
    assert rows["candidates", "32"]["oracle_collision_rate"] == chooser["oracle"]["collision_rate"]
    assert rows["candidates", "32"]["folder"] == rows["latch", "8"]["folder"]
    assert rows["generator", "examples.reranking:lattice"]["diversity"] > 0.1


def test_a_study_writes_its_tables_and_plots_and_replays_any_arm(reranked, tmp_path):
    out, rows = reranked
    with (out / "table.csv").open(encoding="utf-8") as stream:
        assert [(row["factor"], row["arm"]) for row in csv.DictReader(stream)] == list(rows)
    for name in ("table.md", "table.tex", "report.html"):
        text = (out / name).read_text()
        assert "oracle (privileged)" in text and "13 clips" in text
    assert (out / "plots/scaling.pdf").read_bytes().startswith(b"%PDF")
    arm = out / rows["latch", "2"]["folder"] / "seed-0"
    clip = (arm / "eval/suite/trained/clips.csv").read_text().splitlines()[1].split(",")[0]
    for run in (out, arm):
        assert rad.replay(run=run, clip=clip, out=tmp_path / f"{run.name}.html").exists()
    with pytest.raises(RadError, match="begun with other suite="):
        rad.ablate(out=out, study="reranking", clips=13)


def test_a_stopped_training_study_continues(tmp_path, monkeypatch):
    begun, train = [], trials._train

    def stopping(trial, device, **given):
        begun.append(trial.folder)
        if len(begun) == 3:
            raise KeyboardInterrupt
        train(trial, device, **given)

    monkeypatch.setattr(trials, "_train", stopping)
    file, out = study_file(tmp_path, TRAINING), tmp_path / "out"
    settings = {"out": out, "study": file, "preset": "smoke", "workers": 0}
    with pytest.raises(KeyboardInterrupt):
        rad.ablate(**settings)
    rows = rad.ablate(**settings)
    assert (len(begun), len(set(begun))) == (7, 6)
    assert [(row["arm"], row["reference"]) for row in rows] == [
        ("none", 0),
        ("joint", 1),
        ("8:1", 1),
        ("off", 0),
    ]
    assert "\n'=recipe,none," in (out / "table.csv").read_text()
    assert len({(each / "planner/imitation.safetensors").read_bytes() for each in begun}) == 1
    assert not list(out.glob("trials/*/*/data"))
    assert {file.stem for file in (out / "plots").iterdir()} == {"arms", "score", "entropy"}


def test_the_replayed_baseline_is_that_of_the_reference_arm(tmp_path):
    text = "command: train\nshared: {method: control}\nfactors: {a: {arms: {b: {latch: 16}}}}"
    settings = AblateSettings(out=tmp_path, study=str(study_file(tmp_path, text)))
    design = Design(read_study(settings.study), settings, settings_from)
    assert (design.imitation[0].stage, design.imitation[0].settings.latch) == ("imitation", 16)
    assert [each.stages for each in design.generators.values()] == [[]]


def test_a_study_outlives_a_moved_pack_and_a_broken_scorer(tmp_path, hazards, monkeypatch):
    text = "command: eval\nfactors: {a: {arms: {mine: {chooser: 'tests.policies:reversing'}}}}"
    pack = shutil.copytree(hazards.path, tmp_path / "pack")
    settings = {"out": tmp_path / "out", "study": study_file(tmp_path, text), "clips": 6}
    (first,) = rad.ablate(**settings, suite=pack)
    settings["suite"] = pack.rename(tmp_path / "moved")
    with monkeypatch.context() as patch, pytest.raises(RadError, match="ZeroDivision"):
        patch.setattr("tests.policies.reversing", lambda: lambda *_: 1 / 0)
        rad.ablate(**settings)
    assert (tmp_path / "out" / first["folder"] / "seed-0/eval/suite/trained/clips.csv").exists()
    assert rad.ablate(**settings)[0]["ep_mean"] == first["ep_mean"]


def test_the_papers_ablations_are_all_valid_and_share_their_references():
    settings = AblateSettings(out=Path("o"), study="training")
    design = Design(read_study("training"), settings, settings_from)
    assert (len(design.arms), len(design.trials)) == (25, 3 * 18)
    assert {trial.settings.rl.steps for trial in design.trials} == {0, 500_000}


def test_the_methods_share_what_they_can_of_pre_training_and_shrink_with_the_preset():
    def design(**given):
        settings = AblateSettings(out=Path("o"), study="methods", **given)
        return Design(read_study("methods"), settings, partial(settings_from, shared=True))

    full, smoke = design(), design(preset="smoke")
    assert (len(full.generators), full.pre_trains) == (4, True)
    assert {each.pretrain.steps for each in full.generators.values()} == {16000}
    for trial in full.trials:
        assert (
            full.generators[trial.settings.init].model.generator == trial.settings.model.generator
        )
    assert (full.featured.trials[0].settings.rl.steps, smoke.shared.rl.steps) == (900_000, 10_000)
    assert smoke.featured.trials[0].settings.rl.steps == 10_000
    assert [arm.trials[0].stage for arm in smoke.arms] == [arm.trials[0].stage for arm in full.arms]


def test_folders_are_named_by_all_that_decides_their_weights_and_by_nothing_else(tmp_path):
    def folders(shared):
        text = TRAINING.replace("{rl: {steps: 1500}}", f"{{{shared}}}")
        text += "  ranked: {arms: {ranked: {method: resad, generator: rad}}}\n"
        settings = AblateSettings(out=Path("o"), study=str(study_file(tmp_path, text)), seed=7)
        design = Design(read_study(settings.study), settings, partial(settings_from, shared=True))
        assert [each.seed for each in design.generators.values()] == [7]
        return design.usual_generator, design.featured.trials[0].folder

    usual = folders("")
    assert folders("ranking.steps: 5") == usual
    assert not set(folders("preset: smoke")) & set(usual)


def test_every_method_runs_to_one_table(tmp_path):
    text = """
    command: train
    shared: {preset: smoke, pretrain.steps: 4, rl.steps: 1500, synthetic.test: 3}
    paired: [pdms_10]
    factors:
      method:
        arms:
          paper: {method: rad2, generator: resad}
          resad: {method: resad}
          v2: {method: diffusiondrive-v2, refine.reward: epdms}
          diver: {method: diver}
    """
    rows = rad.ablate(out=tmp_path / "out", study=study_file(tmp_path, text), workers=0)
    assert all(0 < row["pdms_10"] <= row["pdms_5"] <= row["pdms_1"] <= 1 for row in rows)
    assert "Δ10th PDMS" in (tmp_path / "out/table.md").read_text(encoding="utf-8")
    planners = [rad.Planner.load(tmp_path / "out" / row["folder"] / "seed-0") for row in rows]
    kinds = [type(each.discriminator).__name__ for each in planners]
    assert kinds == ["Discriminator", "Ranker", "Selector", "NoneType"]
    assert len(list(tmp_path.glob("out/generator*/planner"))) == 3

    v2 = tmp_path / "out" / rows[2]["folder"] / "seed-0"
    assert planners[2].decide(rad.observe("safety-512", [0])).scores.shape == (1, 20)
    few = rad.synth(out=tmp_path / "few", kind="safety", count=1, seed=5)
    assert rad.evaluate(checkpoint=v2, suite=few, workers=0)["candidates"] == 20


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_study_as_windows_saves_it(tmp_path, encoding):
    clean = read_study(str(study_file(tmp_path, TRAINING)))
    assert read_study(str(study_file(tmp_path, TRAINING.replace("\n", "\r\n"), encoding))) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("joint:", "none:", "'none' occurs twice"),
        ("seeds", "seed", "seed: extra inputs"),
        ("  cadence", "\tcadence", "line 10"),
        ("ogo.updates", "ogo.update", "arm 'off' of 'cadence'.*Did you mean ogo.updates"),
        ("ogo.updates: 0", "seed: 4", "may not set seed"),
        ("ogo.updates: 0", "refine.steps: 9", "would change nothing"),
        ("seeds", "columns: [speed]\nseeds", "speed is unknown: choose from .*pdm_ttc"),
        ("shared: {", "shared: {refine.steps: 9, ", "No arm of this study reads the shared refine"),
        ("ogo.updates: 0", "latch: [1, 2]", "arms.off.latch: input should be a valid string"),
        (TRAINING, "", "the file: "),
    ],
)
def test_a_faulty_study_is_refused_before_any_work(tmp_path, old, new, message):
    with pytest.raises(RadError, match=message):
        rad.ablate(out=tmp_path / "out", study=study_file(tmp_path, TRAINING.replace(old, new)))
    assert not (tmp_path / "out").exists()
