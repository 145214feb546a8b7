"""A real cluster, in namespaces that have no route out. nodes.py runs within them."""

import subprocess
import sys

import pytest

from tests.isolation import finished

pytestmark = pytest.mark.xdist_group("ray")

NAMESPACES = "unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"


def test_a_job_outlives_a_node_and_a_client_needs_the_token(tmp_path, run):
    bridge = [*NAMESPACES, "ip", "link", "add", "lan", "type", "bridge"]
    if subprocess.run(["sh", "-c", '"$@"', "sh", *bridge], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces and a bridge")
    done = finished([*NAMESPACES, sys.executable, "-m", "tests.cluster.nodes", tmp_path])
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    for file in ("planner/trained.safetensors", "eval/safety-512/trained/clips.csv"):
        assert (tmp_path / "head/run" / file).read_bytes() == (run / file).read_bytes()
