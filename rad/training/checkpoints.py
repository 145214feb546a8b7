"""Checkpoints: the state of each part of a stage, in a safetensors file that is replaced whole."""

import os
import time
from collections.abc import Mapping
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any, Protocol

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from rad.errors import RadError

VERSION = 1

_INTERVAL = 30.0  # seconds


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Tensor]: ...

    def load_state_dict(self, state: dict[str, Tensor], /) -> Any: ...


class Checkpoint:
    """Random state needs no saving: every draw derives from the seed and the step."""

    def __init__(self, file: Path, parts: Mapping[str, Stateful], writer: Executor) -> None:
        self._file, self._parts, self._saved_at = file, parts, time.monotonic()
        self._writer = writer
        self._writing: Future[None] | None = None

    def restore(self) -> int:
        """Load every part, if there is a checkpoint. Returns the step to go on from."""
        if not self._file.exists():
            return 0
        try:
            with safe_open(self._file, "pt") as saved:
                metadata = saved.metadata()
                if metadata["version"] != str(VERSION):
                    raise RadError(
                        f"{self._file} is a checkpoint of version {metadata['version']}. "
                        "Upgrade rad."
                    )
                for name, part in self._parts.items():
                    keys = [key for key in saved.offset_keys() if key.startswith(f"{name}/")]
                    part.load_state_dict(
                        {key.partition("/")[2]: saved.get_tensor(key).clone() for key in keys}
                    )
                return int(metadata["step"])
        except (SafetensorError, KeyError, TypeError, RuntimeError) as error:
            raise RadError(
                f"{self._file} is damaged ({error}). Delete it to repeat that stage."
            ) from error

    def save(self, step: int) -> None:
        self._start_saving(step).result()

    def save_if_due(self, step: int) -> None:
        """The disk is left to work in the background. If it fails, the next save says so."""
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
        metadata = {"format": "rad-checkpoint", "version": str(VERSION), "step": str(step)}
        self._writing = self._writer.submit(self._write, tensors, metadata)
        self._saved_at = time.monotonic()
        return self._writing

    def _write(self, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
        draft = self._file.with_suffix(".partial")
        draft.parent.mkdir(exist_ok=True)
        with draft.open("wb") as stream:
            stream.write(save(tensors, metadata))
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(self._file)


class Tensors(dict[str, Tensor]):
    """Plain named tensors, as a part of a checkpoint."""

    def state_dict(self) -> dict[str, Tensor]:
        return self

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.update(state)
