import pytest

import rad


@pytest.fixture(scope="session")
def evaluated(tmp_path_factory, hazards):
    """The bundled planner beside its baseline, with a report. Tests must not change it."""
    out = tmp_path_factory.mktemp("evaluated")
    rad.evaluate(out=out, suite=hazards)
    return out
