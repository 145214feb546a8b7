import pytest
import yaml

from rad.cli.compose import settings_from
from rad.cores import RAY_JOB, cores
from rad.rollout.jobs import CHUNK
from tests.isolation import ROOT, finished, python

FOLDER = ROOT / "configs/cluster"
VALIDATE = """
import sys, yaml
from ray.autoscaler._private.util import prepare_config, validate_config
config = prepare_config(yaml.safe_load(open(sys.argv[1])))
validate_config(config)
print(yaml.safe_dump(config, width=999))
"""


@pytest.mark.parametrize("name", ["on-premises", "aws"])
def test_rays_validator_accepts_the_file_and_adds_nothing_unsafe(name):
    done = finished(python("-c", VALIDATE, FOLDER / f"{name}.yaml"))
    assert done.returncode == 0, done.stderr
    starts = [line for line in done.stdout.splitlines() if "ray start" in line]
    assert len(starts) == 2 and all("--disable-usage-stats" in line for line in starts)
    assert "auth_mode: token" in done.stdout and "--dashboard-host=127.0.0.1" in done.stdout
    assert "0.0.0.0" not in done.stdout and "ray-wheels" not in done.stdout


def test_a_jobs_driver_is_not_held_to_one_thread(monkeypatch):
    monkeypatch.setattr("os.process_cpu_count", lambda: 6)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert cores() == 1
    monkeypatch.setenv(RAY_JOB, "{}")
    assert cores() == 6


def test_the_rayjob_runs_a_valid_command_on_the_pinned_ray():
    job = yaml.safe_load((FOLDER / "rayjob.yaml").read_text())["spec"]
    _, command, *words = job["entrypoint"].split()
    settings = settings_from(command, words)
    assert settings.out.is_absolute()
    assert settings.grpo.clips * settings.grpo.group == CHUNK * settings.workers
    assert f"ray=={job['rayClusterSpec']['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
