"""Settings of `rad import`, `rad synth` and `rad split`."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from rad.settings import Seed, Settings

Egos = Literal["all", "recorded"]
SceneKind = Literal["natural", "safety", "efficiency"]


class ImportSettings(Settings):
    source: Path
    """A log or a folder tree of them: Waymo, Argoverse 2, GPUDrive, CommonRoad or ScenarioNet."""
    out: Path
    """A new folder for the pack. After a stop, the same command continues."""
    egos: Egos = "all"
    """all: every well-observed moving vehicle; recorded: only the recording car."""


class SynthSettings(Settings):
    out: Path
    """A new folder for the pack."""
    kind: SceneKind = "natural"
    """natural: everyday driving with 5% hazards; safety: all hazards; efficiency: hold-ups."""
    count: int = Field(512, ge=1, le=10_000_000)
    """The number of scenes. Each gives one clip."""
    seed: Seed = 0
    """Packs of different seeds share no scene."""


class SplitSettings(Settings):
    data: Path
    """The pack to split."""
    out: Path
    """A new folder, which gets the packs train, val and test."""
    val: float = Field(0.1, ge=0, lt=1)
    """The share of scenes for validation; 0 for none."""
    test: float = Field(0.1, ge=0, lt=1)
    """The share of scenes for testing; 0 for none."""
    seed: Seed = 0
    """Decides which scenes go where."""
