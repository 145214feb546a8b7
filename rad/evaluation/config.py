"""Settings of `rad eval`, `rad compare` and `rad mine`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rad.bevwarp.grid import Grid
from rad.cluster.config import PlaceSettings
from rad.factories import FACTORY
from rad.rollout.config import DrivingSettings, Features
from rad.settings import Device, Seed, Settings

SUITE_NAMES = ("safety-512", "efficiency-512")

_NAMES = {
    "policy": ("trained", "imitation", "expert", "constant-speed", "stand-still"),
    "chooser": ("discriminator", "confidence", "random", "oracle"),
    "generator": ("planner",),
}


def is_privileged(policy: str, chooser: str | None) -> bool:
    """Whether it drives by the logged future."""
    return policy == "expert" or chooser == "oracle"


def replaced_parts(summary: Mapping[str, Any]) -> list[str]:
    """As key=value, those that were not the planner's own."""
    keys = "generator", "chooser"
    return [f"{key}={summary[key]}" for key in keys if summary[key] not in (None, _NAMES[key][0])]


class RunningSettings(PlaceSettings):
    seed: Seed = 0
    """Decides every random draw."""


class EvalSettings(RunningSettings, DrivingSettings):
    out: Path | None = None
    """A new folder, for the results and report.html. Without it, the results are only printed."""
    suite: Path = Path(SUITE_NAMES[0])
    """safety-512, efficiency-512, or a pack."""
    checkpoint: Path | None = None
    """The folder of a training run. By default, the bundled planner."""
    policy: str = "trained"
    """trained, imitation, expert, constant-speed, stand-still, or module:factory."""
    chooser: str = "discriminator"
    """For policy=trained: discriminator, confidence, random, oracle, or module:factory."""
    generator: str = "planner"
    """For policy=trained: planner, which is the checkpoint's own, or module:factory."""
    report: bool = True
    """Write report.html, which shows a trained policy beside its imitation baseline."""
    allow_training_scenes: bool = False
    """Evaluate even on scenes that the checkpoint trained on."""

    @model_validator(mode="after")
    def _policy_can_run(self) -> Self:
        for key, names in _NAMES.items():
            value = getattr(self, key)
            if value not in names and not FACTORY.fullmatch(value):
                raise ValueError(
                    f"{key}={value} is unknown. Choose from {', '.join(names)} or module:factory"
                )
            if key != "policy" and value != names[0] and self.policy != "trained":
                raise ValueError(f"{key}={value} needs policy=trained, whose part it replaces")
        return self

    @property
    def stage(self) -> Literal["trained", "imitation"]:
        """Of the checkpoint."""
        return "imitation" if self.policy == "imitation" else "trained"

    @property
    def privileged(self) -> bool:
        return is_privileged(self.policy, self.chooser)


class CompareSettings(Settings):
    a: Path
    """The folder of an evaluation: the baseline."""
    b: Path
    """Another, of the same clips. Differences are b - a."""


class TrustSettings(RunningSettings):
    out: Path
    """A new folder, for both evaluations, trust.json and report.html."""
    suite: Path = Path(SUITE_NAMES[0])
    """safety-512, efficiency-512, or a pack."""
    checkpoint: Path | None = None
    """A training run. By default the bundled planner, or with other features, no driving."""
    features: Features = "raster"
    """raster, module:factory, or a folder of stored maps."""
    traffic: Literal["replay", "reactive"] = "replay"
    """As for `rad eval`."""
    allow_training_scenes: bool = False
    """As for `rad eval`."""
    decoder_steps: int = Field(600, ge=10, le=1_000_000)
    """Gradient steps of the head that decodes boxes."""


class StoreSettings(Settings):
    data: Path
    """The pack whose clips get features."""
    out: Path
    """A new folder."""
    features: Features = "raster"
    """module:factory, or raster."""
    val: Path | None = None
    """Another pack."""
    suite: Path | None = None
    """Another pack, or a built-in suite."""
    every: int = Field(5, ge=1, le=20)
    """Steps between frames: 5 is 2 Hz."""
    grid: Grid = Grid()
    margin: bool = True
    """Store the margin around the grid, which the warp reads when the ego is off the log."""
    device: Device = "auto"
    """auto, cpu, cuda or cuda:N."""


class MiningSettings(Settings):
    latch: int = Field(1, ge=1, le=40)
    """Steps between random picks. The paper picks at every step."""
    risky_ttc: float = Field(1.5, gt=0, le=3)
    """A clip whose time to collision falls under this is a safety clip."""
    slow_progress: float = Field(0.99, gt=0)
    """Any other whose progress is under this share of the expert's is an efficiency clip."""


class MineSettings(RunningSettings, MiningSettings):
    data: Path
    """The pack to mine."""
    checkpoint: Path
    """The run whose pre-trained generator drives."""
    out: Path
    """A new folder, which gets the packs safety and efficiency."""
    features: Features = "raster"
    """Those that the checkpoint was trained on."""
