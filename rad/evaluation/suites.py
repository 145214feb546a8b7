"""The built-in test suites. They are made on first use, and then kept in the cache.

A suite never changes: other scenes would need another name.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from rad.errors import RadError
from rad.evaluation.config import SUITE_NAMES
from rad.scenes.config import SceneKind, SynthSettings
from rad.scenes.pack import Pack
from rad.scenes.synthetic.synth import synth
from rad.storage import CACHE

SEED = 1_000_003
CLIPS = 512


class Suite(NamedTuple):
    kind: SceneKind
    version: int
    fingerprint: str

    @property
    def folder(self) -> Path:
        return (CACHE / "suites" / f"{self.kind}-{CLIPS}-v{self.version}").absolute()


SUITES = dict(
    zip(
        SUITE_NAMES,
        (Suite("safety", 1, "b96a3b2b63dcc75f"), Suite("efficiency", 1, "0e091b3c2c34a6bf")),
        strict=True,
    )
)


def open_suite(name: Path | str) -> Pack:
    """A built-in suite by its name, or any pack by its path."""
    if (suite := SUITES.get(str(name))) is None:
        if not Path(name).exists():
            raise RadError(
                f"suite={name} does not exist. Choose from {', '.join(SUITES)}, or make a pack "
                "with `rad import` or `rad synth`." + " For a sweep, add -m." * ("," in str(name))
            )
        return Pack(name)
    if (Path(name) / "pack.json").exists():
        raise RadError(
            f"{name} names both a built-in suite and a pack in this folder. Rename the pack, or "
            "give its full path."
        )
    suite.folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{suite.folder}.lock"):
        if not suite.folder.exists():
            synth(SynthSettings(out=suite.folder, kind=suite.kind, count=CLIPS, seed=SEED))
    if coarse_fingerprint(pack := Pack(suite.folder, sendable=True)) != suite.fingerprint:
        raise RadError(
            f"{suite.folder} does not hold the scenes of {name}. Delete it. If that does not help, "
            "install the version of NumPy in constraints.txt."
        )
    return pack


def suite_name(pack: Pack) -> str:
    """What `open_suite` would open this pack by."""
    return next((name for name in SUITES if SUITES[name].folder == pack.path), str(pack.path))


def coarse_fingerprint(pack: Pack) -> str:
    """Of where every agent goes, to the metre, so that a machine's rounding cannot change it."""
    samples = pack.tables.samples[::40]
    places = np.stack([samples["x"], samples["y"]]).round().astype("<i4")
    return hashlib.sha256(places.tobytes() + pack.tables.lights.tobytes()).hexdigest()[:16]
