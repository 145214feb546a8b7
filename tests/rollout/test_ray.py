"""Ray runs in a subprocess, inside a network namespace with no route out where we may make one."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rad

ROOT = Path(__file__).parents[2]
LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
# The second address stands for a LAN, which a stock Ray would listen on.
NETWORK = (
    "ip link set lo up && ip link add lan type veth peer name far && "
    "ip address add 10.9.9.9/24 dev lan && ip link set lan up && ip link set far up"
)
ISOLATED = ["unshare", "--net", "sh", "-c", f'{NETWORK} && exec "$@"', "sh"]


def can_isolate():
    return (
        shutil.which("unshare")
        and subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0
    )


def command(*words, prefix=()):
    wrapper = ISOLATED if can_isolate() else []
    line = [*wrapper, *prefix, sys.executable, "-m", "rad", *map(str, words)]
    return subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=400)


def ray_processes():
    listing = subprocess.run(
        ["ps", "-eo", "pid,stat,comm"], capture_output=True, text=True, check=True
    ).stdout
    return set(re.findall(r"(\d+) [^Z]\S* +(?:raylet|gcs_server|ray::)", listing))


def test_workers_train_the_same_weights_and_leave_nothing_running(tmp_path, run):
    before = ray_processes()
    done = command("train", "preset=smoke", "workers=2", f"out={tmp_path}")
    assert done.returncode == 0, done.stderr
    for file in ("planner/trained.safetensors", "eval/safety-512/trained/clips.csv"):
        assert (tmp_path / file).read_bytes() == (run / file).read_bytes()
    assert ray_processes() <= before


def test_a_users_policy_runs_on_workers_that_use_loopback_only(tmp_path, hazards):
    if not (can_isolate() and shutil.which("strace")):
        pytest.skip("needs strace, and the right to make a network namespace")
    trace = tmp_path / "trace"
    strace = [
        "strace",
        "-f",
        "-qq",
        "--seccomp-bpf",
        "-e",
        "trace=bind,connect,sendto,sendmsg,sendmmsg",
        "-o",
        trace,
    ]
    policy = "examples.careful:make"
    done = command(
        "eval",
        f"policy={policy}",
        f"suite={hazards.path}",
        "workers=1",
        f"out={tmp_path / 'ray'}",
        prefix=strace,
    )
    assert done.returncode == 0, done.stderr
    addresses = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert addresses
    assert addresses <= LOOPBACK
    here = rad.evaluate(policy=policy, suite=hazards, out=tmp_path / "here")
    assert json.loads((tmp_path / "ray/summary.json").read_text())["reward"] == here["reward"]


def test_trials_as_ray_tasks_give_the_same_table(tmp_path):
    study = tmp_path / "study.yaml"
    study.write_text("command: train\nfactors: {steps: {arms: {few: {rl.steps: 1500}}}}")
    done = command("ablate", f"study={study}", "preset=smoke", f"out={tmp_path / 'ray'}")
    assert done.returncode == 0, done.stderr
    rad.ablate(study=study, preset="smoke", workers=0, out=tmp_path / "here")
    assert len({(tmp_path / each / "table.csv").read_bytes() for each in ("ray", "here")}) == 1


def test_a_workers_complaint_arrives_as_one_message(tmp_path, hazards):
    done = command(
        "eval",
        "policy=tests.policies:misshapen",
        f"suite={hazards.path}",
        "workers=1",
        f"out={tmp_path}",
    )
    assert done.returncode == 1
    assert "Return a tensor of the shape (22, 8, 2)" in done.stderr
    assert "Traceback" not in done.stderr


def test_without_workers_ray_is_never_imported(tmp_path):
    script = (
        "import sys, rad; rad.train(out=sys.argv[1], preset='smoke', workers=0);"
        "sys.exit('ray' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True).returncode
        == 0
    )
