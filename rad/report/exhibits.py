"""Exhibits: evaluations of the same clips, opened to be shown side by side."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import torch

from rad.bevwarp.features import open_features
from rad.bevwarp.grid import Grid
from rad.bevwarp.observer import Observer
from rad.errors import RadError
from rad.evaluation.compare import source_of
from rad.evaluation.config import SUITE_NAMES, is_privileged, replaced_parts
from rad.evaluation.metrics import Rows, Summary
from rad.evaluation.recording import Episode, read_recording
from rad.evaluation.results import read_rows, read_summary
from rad.evaluation.suites import open_suite, suite_name
from rad.factories import FACTORY
from rad.scenes.pack import Pack
from rad.storage import nearby, read_versioned, write_versioned

BASELINE = "imitation"
"""The folder, within an evaluation's, of the baseline that its report shows beside it."""

_SHOWN, _VERSION = "shown.json", 1


@dataclass(frozen=True)
class Evaluated:
    folder: Path

    @cached_property
    def summary(self) -> Summary:
        return read_summary(self.folder)

    @cached_property
    def rows(self) -> Rows:
        return read_rows(self.folder)

    @cached_property
    def episodes(self) -> dict[int, Episode]:
        return read_recording(self.folder)

    @property
    def label(self) -> str:
        policy, others = self.summary["policy"], replaced_parts(self.summary)
        name = ", ".join(others) if policy == "trained" and others else policy
        name += ", exact view" * (self.summary["view"] == "exact")
        return name + " (privileged)" * is_privileged(policy, self.summary["chooser"])


@dataclass(frozen=True)
class Exhibit:
    pack: Pack
    sides: list[Evaluated]
    """The baseline, if there is one, and then the policy of interest."""
    features: str | None = None
    """As the user has just named them. Stored results may not name code."""

    @classmethod
    def of(cls, *folders: Path, pack: Pack | None = None, features: str | None = None) -> Self:
        """By default, the pack is looked for where it was."""
        sides = [Evaluated(folder) for folder in folders]
        if pack:
            return cls(pack, sides, features)
        suite = sides[-1].summary["suite"]
        if suite not in SUITE_NAMES and not Path(suite).exists():
            raise RadError(f"The pack {suite} has gone. Say where it is now with suite=.")
        exhibit = cls(open_suite(suite), sides, features)
        if not exhibit.fits:
            raise RadError(
                f"{suite} has changed since it was evaluated. Give the old one as suite=."
            )
        return exhibit

    def observer(self, side: Evaluated) -> Observer:
        name, device = self.features or side.summary["features"], torch.device("cpu")
        if not self.features and FACTORY.fullmatch(name):
            raise RadError(
                f"These results were driven on a module's features. Name it: features={name}"
            )
        source = open_features(name, device)
        if (driven := side.summary["features_signature"]) != str(source.signature):
            raise RadError(
                f"These results were driven on the features {driven}, and features={name} gives "
                f"{source.signature}. Give the former."
            )
        return Observer(
            self.pack, Grid(**side.summary["grid"]), side.summary["view"], device, source
        )

    @property
    def fits(self) -> bool:
        """Whether the pack is the one that was evaluated."""
        return source_of(self.sides[-1].summary) in (self.name, self.pack.fingerprint)

    @property
    def name(self) -> str:
        return suite_name(self.pack)

    @property
    def title(self) -> str:
        name = f"{self.name}, synthetic" if self.name in SUITE_NAMES else self.pack.path.name
        return name + ", reactive traffic" * (self.sides[-1].summary["traffic"] == "reactive")


def mark_shown(out: Path, shown: list[list[Path]]) -> None:
    """Note which of the evaluations within `out` its report shows."""
    relative = [[str(folder.relative_to(out)) for folder in sides] for sides in shown]
    write_versioned(out / _SHOWN, "shown", _VERSION, {"exhibits": relative})


def shown_in(run: Path) -> list[list[Path]]:
    """The sides of each exhibit of an evaluation, a training run or a study. Safety comes first."""
    if (run / _SHOWN).is_file():
        shown = read_versioned(run / _SHOWN, "shown", _VERSION)["exhibits"]
        return [[run / folder for folder in sides] for sides in shown]
    run = min(run.glob("seed-*/eval"), default=run / "eval").parent  # an arm of a study
    found = [[run / BASELINE, run]] + [
        [clips / BASELINE, clips / "trained"] for clips in sorted(run.glob("eval/*"), reverse=True)
    ]
    found = [[side for side in sides if (side / "summary.json").is_file()] for sides in found]
    if not any(found):
        raise RadError(
            f"{run} holds no results. Give the out= of a finished `rad eval`, `rad train` or "
            f"`rad ablate`{nearby(run, 'report.html')}."
        )
    return [sides for sides in found if sides]
