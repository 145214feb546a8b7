"""What became of everything that is not in an imported pack."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from rad.errors import RadError
from rad.scenes.config import Egos

_MOST_LISTED = 50


@dataclass
class ImportReport:
    unreadable: dict[Path, str] = field(default_factory=dict)
    """Each file's first fault."""
    faults: Counter[Path] = field(default_factory=Counter)
    """How many each has. A shard may have one for every scene."""
    refused_egos: Counter[str] = field(default_factory=Counter)
    without_ego: int = 0
    duplicates: int = 0
    _seen: set[str] = field(default_factory=set, repr=False)

    @property
    def has_clips(self) -> bool:
        return bool(self._seen)

    def note_fault(self, file: Path, reason: str) -> None:
        self.unreadable.setdefault(file, reason)
        self.faults[file] += 1

    def admits(self, name: str, refused: Counter[str], has_clips: bool) -> bool:
        """Note a scene, and say whether it goes in the pack."""
        if name in self._seen:
            self.duplicates += 1
            return False
        if has_clips:  # or a later copy may be usable
            self._seen.add(name)
        self.refused_egos += refused
        self.without_ego += not has_clips
        return has_clips

    def require_clips(self, egos: Egos) -> None:
        if not self.has_clips:
            hint = " Try egos=all." if self.without_ego and egos == "recorded" else ""
            lines = f"No clip could be imported.{hint}", *self.left_out(), self.failures()
            raise RadError("\n".join(lines).strip())

    def failures(self) -> str:
        lines = [
            f"  {file}: {self.unreadable[file]}." + f" It has {count} faults in all." * (count > 1)
            for file, count in self.faults.items()
        ]
        heading = f"{len(lines)} file(s) could not be imported, or not in full:"
        if len(lines) > _MOST_LISTED:
            lines[_MOST_LISTED:] = [f"  and {len(lines) - _MOST_LISTED} more."]
        return "\n".join([heading, *lines]) if lines else ""

    def left_out(self) -> list[str]:
        counts = {f"egos left out ({why})": count for why, count in self.refused_egos.most_common()}
        counts["scenes left out (no usable ego)"] = self.without_ego
        counts["scenes left out (seen twice)"] = self.duplicates
        return [f"  {what}: {count}" for what, count in counts.items() if count]
