"""What actors and tasks share: their part of a GPU, and how their errors come back."""

import math
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
import torch
from ray.exceptions import RayTaskError

from rad.errors import RadError

_LEAST_SHARE = 1 / 16


def gpu_share(count: int, device: str, reserved: int = 0) -> float:
    """Each of so many workers' even share of the GPUs that are not reserved, but at least 1/16.

    `auto` uses GPUs only if every node that has CPUs for workers has some. If the learners take
    all, workers drive on CPUs.
    """
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus = [node.get("GPU", 0) for node in nodes if node.get("CPU")]
    free = sum(gpus) - reserved
    if (
        device == "cpu"
        or (reserved and free <= 0)
        or (device == "auto" and not (all(gpus) and free > 0))
    ):
        return 0
    share = 1 / math.ceil(count / free) if free > 0 else 0
    return math.floor(1e4 * max(share, _LEAST_SHARE)) / 1e4


def granted_device() -> str:
    """Within an actor or a task."""
    return "cuda" if ray.get_gpu_ids() and torch.cuda.is_available() else "cpu"


@contextmanager
def naming_the_node() -> Iterator[None]:
    try:
        yield
    except (RadError, OSError) as error:
        node = f"{socket.gethostname()} ({ray.util.get_node_ip_address()})"
        raise RadError(f"On the node {node}: {error}") from error


def result_of(promise: "ray.ObjectRef[Any]", timeout: float | None = None) -> Any:
    """A complaint about the input is raised as it was there."""
    try:
        return ray.get(promise, timeout=timeout)
    except RayTaskError as error:
        if isinstance(error.cause, RadError | OSError):
            raise error.cause from None
        raise
