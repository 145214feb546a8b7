"""Ray runs in a subprocess, inside a network namespace with no route out where we may make one."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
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


def python(*words, prefix=()):
    return [*(ISOLATED if can_isolate() else []), *prefix, sys.executable, *map(str, words)]


def finished(line):
    return subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=400)


def command(*words, prefix=()):
    return finished(python("-m", "rad", *words, prefix=prefix))


def ray_processes():
    listing = subprocess.run(
        ["ps", "-eo", "pid,stat,comm"], capture_output=True, text=True, check=True
    ).stdout
    return set(re.findall(r"(\d+) [^Z]\S* +(?:raylet|gcs_server|ray::)", listing))
