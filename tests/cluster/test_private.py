"""The Ray that rad starts by itself."""

import json
import re
import shutil
import subprocess
import time

import pytest
import torch
from safetensors.torch import load_file

import rad
from rad.cluster.config import PlaceSettings
from rad.cluster.connection import connected
from rad.errors import RadError
from tests.isolation import LOOPBACK, ROOT, can_isolate, command, finished, python, ray_processes

pytestmark = pytest.mark.xdist_group("ray")  # one at a time, since they count Ray's processes

WEIGHTS, ROWS = "planner/trained.safetensors", "eval/safety-512/trained/clips.csv"


def test_two_learners_and_two_workers_match_one_process_and_use_loopback_only(tmp_path, run):
    if not (can_isolate() and shutil.which("strace")):
        pytest.skip("needs strace, and the right to make a network namespace")
    calls = "trace=bind,listen,connect,sendto,sendmsg,sendmmsg"
    trace = tmp_path / "trace"
    before = ray_processes()
    strace = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", calls, "-o", trace]
    sizes = "preset=smoke", f"init={run}", "grpo.minibatch=128", "ogo.minibatch=128"
    done = command(
        "train", *sizes, "workers=2", "learners=2", f"out={tmp_path / 'ray'}", prefix=strace
    )
    assert done.returncode == 0, done.stderr
    addresses = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert addresses and addresses <= LOOPBACK
    assert ray_processes() <= before

    rad.train(out=tmp_path / "here", workers=0, **dict(word.split("=") for word in sizes))
    torch.testing.assert_close(*(load_file(tmp_path / each / WEIGHTS) for each in ("ray", "here")))
    assert len({(tmp_path / each / ROWS).read_bytes() for each in ("ray", "here")}) == 1


def test_a_killed_run_leaves_no_process_and_resumes_on_other_workers(tmp_path, run):
    before, words = ray_processes(), ["train", "preset=smoke", f"out={tmp_path}"]
    process = subprocess.Popen(
        python("-m", "rad", *words, "learners=2"), cwd=ROOT, stderr=subprocess.PIPE
    )
    while process.poll() is None and not (tmp_path / "checkpoints/pretrain.safetensors").exists():
        time.sleep(0.05)
    assert ray_processes() > before
    process.kill()
    process.communicate(timeout=60)
    deadline = time.monotonic() + 5
    while ray_processes() - before and time.monotonic() < deadline:
        time.sleep(0.2)
    assert ray_processes() <= before

    done = command(*words, "workers=1")
    assert "Resuming" in done.stderr and done.returncode == 0, done.stderr
    for file in (WEIGHTS, ROWS):
        assert (tmp_path / file).read_bytes() == (run / file).read_bytes()


def test_faults_of_workers(tmp_path, hazards, monkeypatch):
    monkeypatch.setenv("RAD_TEST_MARKS", str(tmp_path))
    done = finished(python("-m", "tests.cluster.faults", hazards.path))
    assert done.returncode == 0, done.stderr
    assert "was lost" in done.stderr and "did not answer in time" in done.stderr


def test_trials_as_ray_tasks_give_the_same_table(tmp_path):
    study = tmp_path / "study.yaml"
    study.write_text("command: train\nfactors: {steps: {arms: {few: {rl.steps: 1500}}}}")
    done = command("ablate", f"study={study}", "preset=smoke", f"out={tmp_path / 'ray'}")
    assert done.returncode == 0 and "might leak" not in done.stderr, done.stderr
    rad.ablate(study=study, preset="smoke", workers=0, out=tmp_path / "here")
    assert len({(tmp_path / each / "table.csv").read_bytes() for each in ("ray", "here")}) == 1


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, run):
    if not can_isolate():
        pytest.skip("needs the right to mount a small disk")
    script = """
        disk=$1; shift; mount -t tmpfs -o size=16m none "$disk"
        "$@" 2>&1; echo "first: $?"
        mount -o remount,size=200m "$disk"
        "$@" && cmp "$disk/run/$WEIGHTS" "$RUN/$WEIGHTS"
    """
    shell = [
        "env",
        f"RUN={run}",
        f"WEIGHTS={WEIGHTS}",
        "unshare",
        "--mount",
        "sh",
        "-c",
        script,
        "sh",
        tmp_path,
    ]
    done = command("train", "preset=smoke", "workers=0", f"out={tmp_path / 'run'}", prefix=shell)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"rad: .*No space left.*\nfirst: 1", done.stdout), done.stdout
    assert "Traceback" not in done.stdout and "Resuming" in done.stderr


def test_workers_share_the_gpus_that_the_learners_leave():
    script = """
import ray
from rad.cluster.remote import gpu_share
def shares(*nodes):
    ray.nodes = lambda: [{"Alive": True, "Resources": {"CPU": c, "GPU": g}} for c, g in nodes]
    return [gpu_share(*given) for given in ((3, "auto"), (3, "auto", 1), (99, "cuda"), (3, "cpu"))]
assert shares((8, 2)) == [0.5, 0.3333, 0.0625, 0]
assert shares((0, 1), (8, 0)) == shares((8, 1), (8, 0)) == [0, 0, 0.0625, 0]
"""
    done = finished(python("-c", script))
    assert done.returncode == 0, done.stderr


def test_one_gpu_is_not_chosen_by_its_index():
    with pytest.raises(RadError, match="CUDA_VISIBLE_DEVICES=3"):
        connected(PlaceSettings(device="cuda:3"), 1).__enter__()


def test_the_ppo_example_trains_and_is_evaluated(tmp_path):
    line = python(
        "-m", "examples.ppo", "--minutes=0", "--scenes=8", prefix=["env", f"PYTHONPATH={ROOT}"]
    )
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "runs/ppo/safety-512/summary.json").read_text())["clips"] == 512


def test_without_workers_ray_is_never_imported(tmp_path):
    script = (
        "import sys, rad; rad.train(out=sys.argv[1], preset='smoke', workers=0);"
        "sys.exit('ray' in sys.modules)"
    )
    assert finished(python("-c", script, tmp_path)).returncode == 0
