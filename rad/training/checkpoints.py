"""Checkpoints: the state of each part of a stage, in a safetensors file. The one before is kept."""

import time
import zlib
from collections.abc import Mapping
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any, Protocol

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from rad.console import say
from rad.errors import RadError
from rad.storage import replace_file

VERSION = 1

_INTERVAL = 30.0  # seconds


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Tensor]: ...

    def load_state_dict(self, state: dict[str, Tensor], /) -> Any: ...


class Checkpoint:
    """Random state needs no saving: every draw derives from the seed and the step."""

    def __init__(self, file: Path, parts: Mapping[str, Stateful], writer: Executor) -> None:
        self._file, self._previous = file, file.with_suffix(".previous.safetensors")
        self._parts, self._saved_at, self._writer = parts, time.monotonic(), writer
        self._writing: Future[None] | None = None

    def restore(self) -> int:
        """Load every part from the newest sound checkpoint. Returns the step to go on from."""
        newest = _read(self._file)
        if not (saved := newest or _read(self._previous)) and self._previous.exists():
            raise RadError(
                f"Every checkpoint {self._file.with_suffix('')}.* is damaged. "
                "Restore one, or delete them to repeat that stage."
            )
        step, tensors = saved or (0, {})
        if self._file.exists() and not newest:
            before = f"the one before it, at step {step:,}" if saved else "the start of its stage"
            say(f"The checkpoint {self._file} is damaged. Going on from {before}.")
            self._file.unlink()
        elif saved:
            say(f"Resuming from {self._file.stem} step {step:,}.")
        for name, part in self._parts.items() if saved else ():
            own = (key for key in tensors if key.startswith(f"{name}/"))
            part.load_state_dict({key.partition("/")[2]: tensors[key] for key in own})
        return step

    def save(self, step: int) -> None:
        self._start_saving(step).result()

    def save_if_due(self, step: int) -> None:
        """The disk is left to work in the background. If it fails, the next call says so."""
        if self._writing and self._writing.done():
            self._writing.result()
        if time.monotonic() - self._saved_at > _INTERVAL:
            self._start_saving(step)

    def _start_saving(self, step: int) -> Future[None]:
        if self._writing:
            self._writing.result()
        tensors = {
            f"{name}/{key}": value.to("cpu", copy=True).contiguous()
            for name, part in self._parts.items()
            for key, value in part.state_dict().items()
        }
        self._writing = self._writer.submit(self._write, step, tensors)
        self._saved_at = time.monotonic()
        return self._writing

    def _write(self, step: int, tensors: dict[str, Tensor]) -> None:
        marks = {"version": VERSION, "step": step, "checksum": _checksum(step, tensors)}
        metadata = {"format": "rad-checkpoint", **{key: str(each) for key, each in marks.items()}}
        replace_file(self._file, save(tensors, metadata), old=self._previous)


def _read(file: Path) -> tuple[int, dict[str, Tensor]] | None:
    """None if the file is missing or damaged."""
    if not file.exists():
        return None
    try:
        with safe_open(file, "pt") as saved:
            metadata = saved.metadata()
            tensors = {key: saved.get_tensor(key).clone() for key in saved.offset_keys()}
        step, version = int(metadata["step"]), int(metadata["version"])
        if version > VERSION:
            raise RadError(f"{file} is a checkpoint of version {version}. Upgrade rad.")
        return (step, tensors) if metadata["checksum"] == str(_checksum(step, tensors)) else None
    except SafetensorError, KeyError, TypeError, ValueError:
        return None


def _checksum(step: int, tensors: dict[str, Tensor]) -> int:
    crc = zlib.crc32(str(step).encode())
    for name, value in sorted(tensors.items()):
        crc = zlib.crc32(value.numpy().tobytes(), zlib.crc32(name.encode(), crc))
    return crc


class Tensors(dict[str, Tensor]):
    """Plain named tensors, as a part of a checkpoint."""

    def state_dict(self) -> dict[str, Tensor]:
        return self

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.update(state)
