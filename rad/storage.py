"""The cache, output folders that appear whole or not at all, and versioned JSON files."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rad.errors import RadError, some_of

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rad"

_DRAFT = ".partial"


def id_key(name: str) -> int:
    """An id as the 64-bit hash that stored files hold in its place."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little", signed=True)


def require_unused(out: Path) -> None:
    """Refuse an output path that holds anything, or that cannot be written."""
    if out.exists() and (
        not out.is_dir() or any(entry.suffix != _DRAFT for entry in out.iterdir())
    ):
        raise RadError(
            f"{out} already holds something else. Choose a new or empty folder for out=."
        )
    if "working_dir_files" in out.resolve().parts:
        raise RadError(
            f"{out} is in a Ray job's working directory, which Ray deletes. Give out= a full path."
        )
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise RadError(f"Cannot write {out}: {nearest} is not a writable folder. Change out=.")


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `out` if the block finishes, and vanishes if not."""
    require_unused(out)
    # An empty folder is filled, not replaced: it may be a mount, or someone's working directory.
    home = out if out.exists() else out.parent
    draft = home / f".{uuid.uuid4().hex[:8]}{_DRAFT}"
    draft.mkdir(parents=True)
    try:
        yield draft
        require_unused(out)
        if home == out:
            for entry in list(draft.iterdir()):
                entry.rename(out / entry.name)
        else:
            draft.rename(out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def nearby(wrong: Path, *marks: str) -> str:
    """The end of a message that names the folders in or beside `wrong` that hold a mark."""
    home = next(path for path in (wrong, *wrong.parents) if path.is_dir())
    found = {
        str(file.parents[len(Path(mark).parts) - 1])
        for mark in marks
        for depth in ("*", "*/*")
        for file in home.glob(f"{depth}/{mark}")
    }
    return f", such as {some_of(sorted(found), str(wrong))}" if found else ""


def replace_file(file: Path, content: bytes, old: Path | None = None) -> None:
    """Write a file whole or not at all. What it held is kept as `old`, if that is given."""
    draft = file.with_name(f".{uuid.uuid4().hex[:8]}{_DRAFT}")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if old and file.exists():
            file.replace(old)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Those that a killed process left in a folder, which no other may be using."""
    for draft in list(folder.rglob(f".{'[0-9a-f]' * 8}{_DRAFT}")):
        shutil.rmtree(draft, ignore_errors=True) if draft.is_dir() else draft.unlink(True)


def write_versioned(file: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    """Write `content` as JSON, marked with its format and that format's version."""
    document = {"format": f"rad-{kind}", "version": version, **content}
    replace_file(file, f"{json.dumps(document, indent=2, allow_nan=False)}\n".encode())


def read_versioned(file: Path, kind: str, version: int) -> dict[str, Any]:
    """Read what `write_versioned` wrote, refusing other formats and other versions."""
    try:
        document = json.loads(file.read_bytes())
    except ValueError as error:
        raise RadError(f"{file} is damaged ({error}). Restore it or make it again.") from error
    if not isinstance(document, dict) or document.get("format") != f"rad-{kind}":
        raise RadError(f"{file} does not describe a rad {kind}. Check the path.")
    if document.get("version") != version:
        raise RadError(
            f"{file} is a {kind} of version {document.get('version')}, and this release reads "
            f"version {version}. Upgrade rad."
        )
    return document
