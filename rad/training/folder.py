"""A run's folder: made once, used by one process at a time, and resumed only as it was begun."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from filelock import FileLock, Timeout

from rad.errors import RadError
from rad.storage import new_folder, read_versioned, write_versioned
from rad.training.config import TrainSettings

VERSION = 1

# These may change between attempts. Packs and weights count by their content, not their path.
_FREE = {"out", "workers", "device", "data", "val", "init"}


@contextmanager
def claim(settings: TrainSettings, inputs: dict[str, str | None]) -> Iterator[None]:
    """Create or reopen the folder. `inputs` holds the fingerprints of what the run reads."""
    out, wanted = settings.out, {**_flat(settings.model_dump(mode="json", exclude=_FREE)), **inputs}
    if not (out / "run.json").exists():
        with new_folder(out) as draft:
            write_versioned(draft / "run.json", "run", VERSION, {"identity": wanted})
            text = yaml.safe_dump(
                settings.model_dump(mode="json"), sort_keys=False, allow_unicode=True
            )
            (draft / "config.yaml").write_text(text, encoding="utf-8")
    begun = read_versioned(out / "run.json", "run", VERSION).get("identity", {})
    if changed := [key for key in wanted if wanted[key] != begun.get(key)]:
        was = (
            f"other {key}=" if key in inputs else f"{key}={begun.get(key)}" for key in changed[:5]
        )
        raise RadError(
            f"{out} holds a run that was begun with {', '.join(was)}. "
            "Repeat its settings, or choose a new out=."
        )
    try:
        held = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise RadError(
            f"Another process is training in {out}. Wait for it, or choose a new out=."
        ) from error
    with held:
        yield


def _flat(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
