import os
from pathlib import Path

import pytest
from hypothesis import settings

import rad

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Long tests go first, so that no process ends up waiting for one."""
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


@pytest.fixture(scope="session")
def hazards(tmp_path_factory):
    """A synthetic clip or two of each hazard family."""
    return rad.synth(out=tmp_path_factory.mktemp("hazards"), kind="safety", count=22, seed=5)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A finished smoke run. Tests must not change it."""
    out = tmp_path_factory.mktemp("run")
    rad.train(out=out, preset="smoke", workers=0)
    return out


@pytest.fixture(scope="session")
def logs():
    if "RAD_TEST_LOGS" not in os.environ:
        pytest.skip("RAD_TEST_LOGS does not name a folder of real logs")
    return Path(os.environ["RAD_TEST_LOGS"])
