"""How another process, perhaps on another machine, finds a pack and knows it to be the same."""

from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock

from rad.errors import RadError
from rad.scenes.pack import Pack
from rad.storage import CACHE, new_folder


class Address(NamedTuple):
    path: Path
    fingerprint: str
    sendable: bool

    @classmethod
    def of(cls, pack: Pack) -> Self:
        return cls(pack.path, pack.fingerprint, pack.sendable)

    @property
    def _copy(self) -> Path:
        return CACHE / "packs" / self.fingerprint

    def open(self) -> Pack:
        if self.sendable and self._copy.exists():
            return Pack(self._copy, sendable=True)
        remedy = "Put the same pack at that path on every node, by shared storage or a copy."
        if not self.path.exists():
            raise RadError(f"The pack {self.path} is missing. {remedy}")
        if (pack := Pack(self.path, self.sendable)).fingerprint != self.fingerprint:
            raise RadError(f"The pack {self.path} is not the one that the run began with. {remedy}")
        return pack

    def is_here(self) -> bool:
        try:
            return bool(self.open())
        except RadError:
            return False

    def files(self) -> dict[str, bytes]:
        return {file.name: file.read_bytes() for file in self.path.iterdir()}

    def keep_copy(self, files: dict[str, bytes]) -> None:
        self._copy.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self._copy}.lock"):
            if not self._copy.exists():
                with new_folder(self._copy) as draft:
                    for name, content in files.items():
                        (draft / name).write_bytes(content)
