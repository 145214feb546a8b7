"""A run's or study's folder: used by one process at a time, and resumed only as it was begun."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from rad.errors import RadError
from rad.settings import Settings, dotted
from rad.storage import read_versioned, remove_drafts, replace_file, require_unused, write_versioned
from rad.training.config import TrainSettings

VERSION = 1

# Packs and weights count by their fingerprints, not their paths.
_INPUTS = {"data", "val", "init", "checkpoint", "suite", "features"}
_FREE = {"out", "workers", "learners", "device", "ray", *_INPUTS}


def identity(settings: Settings) -> dict[str, Any]:
    """The settings that decide a result, by their dotted names."""
    unused = tuple(settings.unused) if isinstance(settings, TrainSettings) else ()
    every = dotted(settings.model_dump(mode="json", exclude=_FREE))
    return {key: value for key, value in every.items() if not key.startswith(unused)}


@contextmanager
def claim(out: Path, kind: str, wanted: dict[str, Any], settings: Settings) -> Iterator[None]:
    """Create or reopen the folder of a run or a study, which must have been begun with `wanted`."""
    if not (out / f"{kind}.json").exists():
        require_unused(out)
        write_versioned(out / f"{kind}.json", kind, VERSION, {"identity": wanted})
    begun = read_versioned(out / f"{kind}.json", kind, VERSION).get("identity", {})
    if changed := [key for key in wanted if wanted[key] != begun.get(key)]:
        was = (
            f"other {key}=" if key in _INPUTS else f"{key}={begun.get(key)}" for key in changed[:5]
        )
        raise RadError(
            f"{out} holds a {kind} that was begun with {', '.join(was)}. "
            "Repeat its settings, or choose a new out=."
        )
    try:
        held = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise RadError(
            f"Another process is working in {out}. Wait for it, or choose a new out=."
        ) from error
    with held:
        remove_drafts(out)
        if not (out / "config.yaml").exists():
            text = yaml.safe_dump(
                settings.model_dump(mode="json"), sort_keys=False, allow_unicode=True
            )
            replace_file(out / "config.yaml", text.encode())
        yield
