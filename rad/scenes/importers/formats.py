"""Which files are logs, and reading a piece of one whatever its format."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from rad.errors import RadError
from rad.scenes.scene import Scene

PIECE = 16 << 20
"""Bytes of a shard that are read as one."""

_LARGEST = 256 << 20  # of one scenario
_SHARD = ".tfrecord"
# By suffix. A reader is imported when it is needed.
_FORMATS = {
    ".pkl": ("ScenarioNet", "scenarionet"),
    ".json": ("GPUDrive", "gpudrive"),
    ".parquet": ("Argoverse 2", "argoverse"),
    ".xml": ("CommonRoad", "commonroad"),
    _SHARD: ("Waymo", "waymo"),
}
_KNOWN = ", ".join(f"{name} (*{suffix})" for suffix, (name, _) in _FORMATS.items())
_COMPANIONS = "dataset_summary.pkl", "dataset_mapping.pkl", "log_map_archive_", "."
_MALFORMED = LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError


class Piece(NamedTuple):
    """A whole file, or the records of a shard that start within a span of its bytes."""

    file: Path
    span: range

    def scenes(self) -> Iterator[Scene | str]:
        """Each scene, or why it cannot be read."""
        try:
            if (suffix := _suffix(self.file)) not in _FORMATS:
                raise RadError(f"not a log that rad reads, which are: {_KNOWN}")
            name, module = _FORMATS[suffix]
            reader = resolve_name(f"rad.scenes.importers.{module}:read_{module}")
            if not self.file.stat().st_size:
                raise RadError("empty. Copy the file again")
            if suffix == _SHARD:
                yield from self._records(partial(_attempt, name, reader))
            elif len(self.span) > _LARGEST:
                raise RadError(f"larger than the limit of {_LARGEST >> 20} MiB for one scenario")
            else:
                yield _attempt(name, reader, self.file)
        except (RadError, OSError) as error:
            yield str(error)

    def _records(self, read: Callable[[bytes], Scene | str]) -> Iterator[Scene | str]:
        from rad.scenes.importers.tfrecords import records

        for number, content in records(self.file, self.span, _LARGEST):
            yield (
                f"record {number} is damaged. Copy the file again"
                if content is None
                else read(content)
            )


def _attempt(name: str, reader: Callable[..., Scene], source: Path | bytes) -> Scene | str:
    try:
        with np.errstate(all="ignore"):  # what overflows is refused afterwards
            return reader(source)
    except RadError as error:
        return str(error)
    except _MALFORMED as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        return f"cut short, or a malformed {name} scenario ({cause}). Copy or convert it again"


def pieces_of(source: Path) -> Iterator[Piece]:
    for file in _files(source):
        size = file.stat().st_size if file.exists() else 0
        if _suffix(file) == _SHARD and size:
            yield from (
                Piece(file, range(at, min(at + PIECE, size))) for at in range(0, size, PIECE)
            )
        else:
            yield Piece(file, range(size))


def _suffix(file: Path) -> str:
    """Shards are named like training.tfrecord-00000-of-01000, so their suffix runs on."""
    suffix = file.suffix.lower()
    return _SHARD if suffix not in _FORMATS and _SHARD in file.name.lower() else suffix


def _raise(error: OSError) -> None:
    raise error


def _files(source: Path) -> list[Path]:
    if not source.exists():
        raise RadError(f"source={source} does not exist. Give a log file or a folder of them.")
    if source.is_file():
        return [source]
    files, visited = [], set()
    for folder, subfolders, names in os.walk(source, onerror=_raise, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited or "pack.json" in names:  # a link back into the tree, or our own output
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        found = (Path(folder, name) for name in sorted(names) if not name.startswith(_COMPANIONS))
        files += [file for file in found if _suffix(file) in _FORMATS]
    if not files:
        raise RadError(f"{source} holds no logs that rad reads, which are: {_KNOWN}.")
    return files
