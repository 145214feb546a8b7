"""A head and two worker nodes on a bridge, a job, and the loss of a node: python -m … FOLDER

This process is the head. Each other node has its own network and processes, and cannot see the
head's folder, so the run's synthetic packs must be sent to it.
"""

import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

from rad.storage import CACHE

FOLDER = Path(sys.argv[1])
HEAD, ADDRESS = "10.9.0.1", "10.9.0.1:6379"
START = 'ray start --disable-usage-stats --object-store-memory=200000000 --resources={"TPU":0}'

assert os.getpid() == 1, "run this in namespaces of its own"
os.environ.update(
    PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    NUMBA_CACHE_DIR=str(CACHE),
    RAY_TMPDIR="/dev/shm",
    RAY_AUTH_MODE="token",
    RAY_AUTH_TOKEN=secrets.token_hex(32),
    RAY_USAGE_STATS_ENABLED="0",
    RAY_health_check_timeout_ms="4000",  # so that the lost node is given up sooner
    RAY_health_check_period_ms="1000",
    RAY_health_check_failure_threshold="3",
)


def sh(line, **options):
    subprocess.run(line, shell=True, check=True, **options)


def home_of(name):
    """With this file in its home, Ray does not ask cloud metadata addresses about the machine."""
    (home := FOLDER / name).mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {**os.environ, "HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache")}


def node(number):
    script = f"""
        mount -t tmpfs none /dev/shm && mount -t tmpfs none {FOLDER}/head && echo && read _ &&
        ip link set lo up && ip link set n{number} up &&
        ip address add 10.9.0.{number}/24 dev n{number} && exec "$@"
    """
    start = f"{START} --address={ADDRESS} --node-ip-address=10.9.0.{number} --num-cpus=1 --block"
    own = "unshare --net --mount --pid --fork --kill-child --mount-proc".split()  # noqa: SIM905
    process = subprocess.Popen(
        [*own, "sh", "-c", script, "sh", *start.split()],
        env=home_of(f"node-{number}"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    process.stdout.readline()
    sh(f"ip link add h{number} type veth peer name n{number} netns {process.pid}")
    sh(f"ip link set h{number} master lan up")
    process.stdin.write(b"\n")
    process.stdin.flush()
    return process


def refused(*words, **changes):
    environment = {key: value for key, value in (head | changes).items() if value}
    line = ["rad", "eval", "policy=expert", f"ray.address={ADDRESS}", "workers=1", *words]
    done = subprocess.run(line, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


sh("mount -t tmpfs none /dev/shm && ip link set lo up && ip link add lan type bridge")
sh(f"ip address add {HEAD}/24 dev lan && ip link set lan up")
head = home_of("head") | {"XDG_CACHE_HOME": str(CACHE.parent)}
subprocess.run(
    f"{START} --head --node-ip-address={HEAD} --num-cpus=0".split(), env=head, check=True
)
nodes = {number: node(number) for number in (2, 3)}

train = f"rad train preset=smoke workers=2 out={FOLDER}/head/run"
submit = f"ray job submit --address=http://127.0.0.1:8265 -- {train}".split()
job = subprocess.Popen(
    submit, env=head, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
)
# Only RL uses a third pack, so a node that has one is at work in the middle of the run.
while not (
    busy := [n for n in nodes if len([*FOLDER.glob(f"node-{n}/.cache/rad/packs/*.lock")]) > 2]
):
    assert job.poll() is None, job.stdout.read()
    time.sleep(0.02)
nodes.pop(busy[0]).kill()
log = job.communicate(timeout=300)[0]
assert job.returncode == 0 and "A rollout worker was lost" in log, log

mine = f"suite={FOLDER}/head/run/data/val-safety"
assert (
    f"(10.9.0.{min(nodes)}): The pack" in (message := refused(mine)) and "is missing" in message
), message
assert "needs its token" in (message := refused(RAY_AUTH_TOKEN=None)), message
assert "needs its token" in (message := refused(RAY_AUTH_TOKEN="0" * 64)), message
