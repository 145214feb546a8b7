"""A private Ray that listens and connects on loopback only.

A stock `ray.init()` listens on every interface, and asks cloud metadata addresses about the
machine even with usage reports and the dashboard off.
"""

import logging
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from rad.errors import RadError

# Ray reads these when it is imported.
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # or SIGTERM prints a C++ stack
    "RAY_ENABLE_AUTO_CONNECT": "0",  # or any stray call starts a stock Ray
}
_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or 127.0.0.1 is rewritten to the LAN address
    "RAY_AUTH_MODE": "token",
}
_TOKEN = secrets.token_hex(32)  # one for the process, because Ray keeps the first that it reads
_OBJECT_STORE = 256 << 20


@contextmanager
def private_ray(cpus: int) -> Iterator[None]:
    with mock.patch.dict(os.environ, QUIET | _PRIVATE, RAY_AUTH_TOKEN=_TOKEN):
        imported_before = "ray" in sys.modules
        import ray
        from ray._private import node, ray_constants, utils

        if imported_before and (ray_constants.ENABLE_RAY_CLUSTER or ray.is_initialized()):
            raise RadError(
                "This program imported or started Ray before rad could confine it to loopback. "
                "Use workers=0 or ray.address=auto, or call rad before importing ray."
            )
        folder = os.path.realpath(tempfile.mkdtemp(prefix="rad-"))
        janitor = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("janitor.py"), folder],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            # The API server is what asks for cloud metadata. Ray has no setting to skip it.
            # Ray would also take over SIGTERM, which is the program's to handle.
            with (
                mock.patch.object(node.Node, "start_api_server"),
                mock.patch.object(utils, "set_sigterm_handler"),
            ):
                ray.init(
                    address="local",
                    num_cpus=cpus,
                    resources={"TPU": 0},
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE,
                    logging_level=logging.ERROR,
                    _temp_dir=folder,
                )
            yield
        finally:
            ray.shutdown()
            janitor.communicate()
