import configparser
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rad
from rad.cli.commands import COMMANDS
from rad.cli.compose import fields, groups, settings_from
from rad.cli.main import main

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_explains_every_setting(command, capsys):
    assert main([command, "--help"]) == 0
    text = capsys.readouterr().out
    for name, field in fields(COMMANDS[command].settings_class()):
        assert f"  {name}=" in text
        assert field.description


def test_help_and_bad_settings_need_no_heavy_import():
    script = (
        "import sys; from rad.cli.main import main; main(['train', '-h']);"
        "main(['eval', 'latch=0']); sys.exit(bool({'torch', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize("preset", groups("train")["preset"])
def test_a_setting_overrides_its_preset(preset):
    assert settings_from("train", ["rl.steps=5", f"preset={preset}", "out=x"]).rl.steps == 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fly", "no command 'fly'"),
        ("synth", "out= is required"),
        ("synth out=o count", "key=value"),
        ("synth out=o cuont=3", "Did you mean count?"),
        ("synth out=o count=0", "count=0: input should be greater"),
        ("synth out=o count=1,2", "add -m"),
        ("synth out=o count=[", "Cannot read"),
        ("synth out=o kind=wild", "'natural', 'safety' or 'efficiency'"),
        ("synth -m out=o seed=range(0,0)", "no values"),
        ("synth out=/dev/null/o", "not a writable folder"),
        ("eval -m out=o policy=expert suite=.,typo", "suite=typo does not exist"),
        ("train out=o preset=huge", "Choose from demo, full"),
        ("train out=o grpo.group=1", "grpo.group=1"),
        ("train out=o grpo.learning_rate=nan", "finite"),
        ("train out=o model.encoder.grid.cell=0.7", "whole number of cells"),
        ("train out=o model.generator.denoising_steps=3", "multiple of denoising_steps"),
        ("train out=o device=cuda:99", "not available"),
        ("train out=o data=nowhere", "nowhere does not exist"),
        ("train out=o init=.", "holds no planner"),
        ("eval out=o suite=safety", "Choose from safety-512"),
        ("eval out=o checkpoint=.", "holds no planner"),
        ("eval chooser=best", "Choose from discriminator, confidence, random, oracle"),
        ("eval policy=expert chooser=oracle", "needs policy=trained"),
        ("ablate out=o study=rerank", "Choose from methods, reranking, training"),
        ("ablate out=o study=reranking checkpoint=run", "holds no planner"),
        ("ablate out=o study=reranking chooser=absent:make", "could not be made"),
        ("ablate out=o study=reranking data=.", "leave out data="),
        ("ablate out=o study=training chooser=a:b", "retrains nothing"),
        ("ablate out=o study=training preset=huge", "Choose from demo, full"),
        ("replay run=. clip=1 out=o.gif", "holds no results"),
        ("replay run=. clip=1 out=o.mp4", "must end in .html, .gif or .png"),
        ("eval ray.address=local", "must be auto, or the head's HOST:PORT"),
        ("synth out=working_dir_files/o", "which Ray deletes"),
        ("compare a=.", "b= is required"),
        ("compare a=. b=.", "not the folder of an evaluation"),
        ("eval out=o suite=. policy=expert", "is not a pack"),
        ("eval out=o suite=. policy=best", "Choose from trained, imitation"),
        ("import out=o source=.", "holds no logs that rad reads"),
        ("import out=o source=nowhere", "does not exist"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(
    tmp_path, monkeypatch, capsys, line, message
):
    monkeypatch.chdir(tmp_path)
    assert main(line.split()) == 1
    (only,) = capsys.readouterr().err.splitlines()
    assert message in only
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"compare", "replay"}))
def test_a_folder_that_holds_something_else_is_left_alone(tmp_path, capsys, run, hazards, command):
    (tmp_path / "thesis.tex").write_text("years of work")
    inputs = {
        "train": ["workers=0"],
        "eval": [f"suite={hazards.path}", "policy=expert"],
        "import": [f"source={tmp_path / 'thesis.tex'}"],
        "ablate": ["study=reranking", f"suite={hazards.path}"],
        "store": [f"data={hazards.path}"],
        "split": [f"data={hazards.path}"],
        "mine": [f"data={hazards.path}", f"checkpoint={run}"],
    }
    assert main([command, f"out={tmp_path}", *inputs.get(command, [])]) == 1
    assert "already holds something else" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["years of work"]


def test_a_sweep_over_awkward_paths(tmp_path, capsys):
    pack, out = tmp_path / "my [é] pack, v=2 ${x}", tmp_path / "out, 1"
    assert main(["synth", f"out={pack}", "count=3"]) == 0
    assert (
        main(
            [
                "eval",
                "-m",
                f"suite={pack}",
                f"out={out}",
                "policy=expert,stand-still",
                "latch=range(4,6)",
                "report=false",
            ]
        )
        == 0
    )
    assert len(list(out.iterdir())) == 4
    summary = json.loads((out / "policy=stand-still,latch=5/summary.json").read_text())
    assert (summary["policy"], summary["latch"], summary["clips"]) == ("stand-still", 5, 3)
    assert capsys.readouterr().out.count("| policy=expert,latch=4 ") == 1
    assert (
        main(["compare", f"a={out}/policy=expert,latch=4", f"b={out}/policy=stand-still,latch=4"])
        == 0
    )
    assert "| cruise " in capsys.readouterr().out


def test_an_empty_working_directory_is_filled_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(rad.synth(out=".", count=2)) == 2
    assert Path("pack.json").exists()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_stops_every_process_and_leaves_no_pack(tmp_path, how):
    line = [sys.executable, "-m", "rad", "synth", f"out={tmp_path / 'pack'}", "count=100000"]
    process = subprocess.Popen(line, stderr=subprocess.PIPE, text=True)
    while process.poll() is None and not any(
        file.stat().st_size > 1e6 for file in tmp_path.glob(".*/samples.bin")
    ):
        time.sleep(0.1)
    process.send_signal(how)
    # Every child holds the pipe open, so this returns only once all of them have gone.
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert not (tmp_path / "pack").exists()
    if how == signal.SIGTERM:
        assert (process.returncode, list(tmp_path.iterdir())) == (143, [])


def test_the_wheel_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    files = [*ROOT.glob("rad/**/*.py"), *ROOT.glob("configs/**/*.yaml")]
    folders = {
        ".".join(file.parent.relative_to(ROOT).parts).replace("configs", "rad.configs")
        for file in files
    }
    assert set(setup["options"]["packages"].split()) == folders


def test_every_export_resolves():
    assert all(callable(getattr(rad, name)) for name in rad.__all__)
