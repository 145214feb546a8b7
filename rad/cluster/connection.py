"""Connecting to Ray for the length of a block: to a running cluster, or to a private one."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from unittest import mock

from rad.cluster.config import PlaceSettings
from rad.cluster.private import QUIET, private_ray
from rad.errors import RadError

_CONNECTED = ContextVar("connected", default=False)
_PATIENCE = 10.0  # seconds; Ray itself keeps trying for minutes


@contextmanager
def connected(place: PlaceSettings, cpus: int) -> Iterator[None]:
    """A private Ray gets so many CPUs. An inner block shares the outer one's connection."""
    if ":" in place.device:
        raise RadError(
            f"Ray picks its own GPUs, and would ignore device={place.device}. "
            f"Set CUDA_VISIBLE_DEVICES={place.device.partition(':')[2]}, and give device=cuda."
        )
    if _CONNECTED.get():
        yield
        return
    with _joined(place.ray.cluster) if place.ray.cluster else private_ray(cpus):
        token = _CONNECTED.set(True)
        try:
            yield
        finally:
            _CONNECTED.reset(token)


@contextmanager
def _joined(address: str) -> Iterator[None]:
    with mock.patch.dict(os.environ, QUIET):
        import ray
        from ray._private import ray_constants, utils
        from ray.exceptions import AuthenticationError

        if ray.is_initialized():  # by the program that called us, which will also end it
            yield
            return
        if not ray_constants.ENABLE_RAY_CLUSTER:
            raise RadError("This program has used a private Ray. Join a cluster from another one.")
        try:
            if address != "auto":
                host, _, port = address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), _PATIENCE).close()
            with mock.patch.object(utils, "set_sigterm_handler"):
                ray.init(address, logging_level=logging.ERROR)
        except AuthenticationError as error:
            raise RadError(
                f"Cannot join ray.address={address}. If a cluster runs there, it needs its token, "
                "and this machine has none or another: put it in ~/.ray/auth_token or "
                "RAY_AUTH_TOKEN."
            ) from error
        except (OSError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:300].rstrip(".")
            raise RadError(
                f"Cannot join ray.address={address}: {cause}. "
                "Run rad on one of the cluster's nodes, or by `ray job submit`."
            ) from error
        try:
            yield
        finally:
            ray.shutdown()
