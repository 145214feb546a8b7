"""Settings of `rad train`. The defaults are those of the demo preset."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from rad.discriminator.config import DenseSettings, GrpoSettings
from rad.errors import RadError
from rad.evaluation.config import MiningSettings, RunningSettings
from rad.ogo.config import OgoSettings
from rad.refine.config import RefineSettings
from rad.rollout.config import DrivingSettings, PlannerSettings
from rad.settings import Settings

Method = Literal[
    "rad2-dense", "rad2", "control", "diffusiondrive", "diffusiondrive-v2", "diver", "resad"
]
LaterStage = Literal["refine", "control", "ranking", "rl"]

_SETTINGS: dict[LaterStage, tuple[str, ...]] = {
    "refine": ("refine.",),
    "control": ("control.",),
    "ranking": ("ranking.",),
    "rl": ("rl.steps", "rl.generator_first", "grpo.", "dense.", "ogo."),
}
_V2_ONLY = ["refine.truncated", "refine.reward"]


class SyntheticSettings(Settings):
    added: bool = False
    """With data=, learn from synthetic scenes too: they make up half of both stages."""
    natural: int = Field(6000, ge=1, le=10_000_000)
    """Scenes for pre-training."""
    rl: int = Field(1500, ge=1, le=10_000_000)
    """Safety scenes for RL, and as many efficiency scenes."""
    val: int = Field(176, ge=1, le=100_000)
    """Scenes of each kind for validation."""
    test: int = Field(512, ge=1, le=512)
    """Clips of safety-512 and of efficiency-512 in the closing evaluation."""


class ImitationSettings(Settings):
    steps: int = Field(3000, ge=1)
    """Gradient steps of imitation."""
    batch: int = Field(128, ge=1, le=65536)
    """Demonstrations in each step."""
    learning_rate: float = Field(3e-3, gt=0, le=1)
    """At its peak."""
    perturbed: float = Field(0.7, ge=0, le=1)
    """The share of demonstrations that start off the log and show how to return to it."""


class ControlSettings(ImitationSettings):
    steps: int = Field(3000, ge=0)
    """Gradient steps of imitation on the clips of RL, for the methods that have no RL."""


class RankingSettings(Settings):
    steps: int = Field(1200, ge=0)
    """Gradient steps of ResAD's ranker or DiffusionDriveV2's selector."""
    batch: int = Field(32, ge=1, le=65536)
    """Scenes in each step."""
    learning_rate: float = Field(4e-3, gt=0, le=1)
    """At its peak."""


class RlSettings(Settings):
    steps: int = Field(500_000, ge=0)
    """Environment steps of joint training."""
    clips: Literal["mixed", "safety", "efficiency"] = "mixed"
    """The kinds of clip to learn from after pre-training."""
    generator_first: float = Field(0.0, ge=0, lt=1)
    """Above 0, two stages: OGO alone for this share of the steps, then the discriminator alone."""

    def schedule(self, steps: int) -> tuple[float | None, float | None]:
        """How far the discriminator and the generator are through their training; None to rest."""
        share, first = steps / self.steps, self.generator_first
        if not first:
            return share, share
        return (None, share / first) if share < first else ((share - first) / (1 - first), None)


class TrainSettings(RunningSettings, DrivingSettings):
    out: Path
    """The run's folder. The same command again resumes it."""
    data: Path | None = None
    """A pack to train on, in place of synthetic scenes."""
    val: Path | None = None
    """A pack to validate on. By default, a tenth of the scenes of data."""
    init: Path | None = None
    """A run whose pre-trained generator is taken, with its model.encoder and model.generator."""
    method: Method = "rad2-dense"
    """The training recipe."""
    generator: Literal["rad", "diffusiondrive", "diffusiondrive-v2", "diver", "resad"] = "rad"
    """Whose generator it trains."""
    candidates: int = Field(32, ge=1, le=1024)
    """M, the trajectories proposed at each decision."""
    workers: int = Field(2, ge=0, le=1024)
    """Ray rollout workers; 0 runs the same code in this process."""
    learners: int = Field(1, ge=0, le=64)
    """With 2 or more, gradients are computed data-parallel: on a GPU each, or sharing the cores."""
    validations: int = Field(5, ge=1, le=1000)
    """In each stage. The weights with the best validation reward are kept."""
    synthetic: SyntheticSettings = SyntheticSettings()
    model: PlannerSettings = PlannerSettings()
    pretrain: ImitationSettings = ImitationSettings()
    mining: MiningSettings = MiningSettings()
    rl: RlSettings = RlSettings()
    grpo: GrpoSettings = GrpoSettings()
    dense: DenseSettings = DenseSettings()
    ogo: OgoSettings = OgoSettings()
    control: ControlSettings = ControlSettings()
    refine: RefineSettings = RefineSettings()
    ranking: RankingSettings = RankingSettings()

    @property
    def recipe(self) -> list[LaterStage]:
        """The stages that follow pre-training, in their order."""
        has: dict[LaterStage, object] = {
            "refine": self.refine.recipe,
            "control": self.method in ("control", "diffusiondrive", "resad"),
            "ranking": self.model.scorer in ("ranker", "selector"),
            "rl": self.model.scorer == "discriminator",
        }
        return [stage for stage in has if has[stage]]

    @property
    def stages(self) -> list[LaterStage]:
        """Those of them that have any steps."""
        return [stage for stage in self.recipe if getattr(self, stage).steps]

    @property
    def unused(self) -> list[str]:
        """The starts of the names of settings that this recipe does not read."""
        names = [
            name for stage, own in _SETTINGS.items() if stage not in self.recipe for name in own
        ]
        return names + _V2_ONLY * (self.refine.recipe == "diver")

    def require_read(self, keys: Iterable[str]) -> None:
        """Refuse settings, given by name, that would change nothing."""
        if idle := [key for key in keys if key.startswith(tuple(self.unused))]:
            reason = (
                "only DiffusionDriveV2 reads it"
                if idle[0] in _V2_ONLY
                else f"after pre-training, method={self.method} generator={self.generator} "
                f"runs {' and '.join(self.recipe)}"
            )
            raise RadError(f"{idle[0]} would change nothing: {reason}. Leave it out.")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        both, refined = f"method={self.method} generator={self.generator}", self.refine.recipe
        if self.method == "diffusiondrive" and self.generator != self.method:
            raise ValueError(
                f"{both} leaves nothing of DiffusionDrive, which is a generator alone. "
                "Use method=control to imitate with another"
            )
        if "refine" in self.stages and "control" in self.recipe:
            raise ValueError(f"{both}: that method imitates, which would undo that generator's RL")
        if self.generator in ("diffusiondrive-v2", "diver") and refined != self.generator:
            raise ValueError(
                f"{both}: each trains the generator by its own GRPO, and one would replace the "
                "other. Choose one, or use generator=diffusiondrive"
            )
        if refined and self.model.generator.kind == "resad":
            raise ValueError(
                f"{both}: this GRPO explores around k-means anchors, and ResAD starts from pure "
                "noise. Use another generator"
            )
        if refined and self.model.generator.truncation % self.refine.chain:
            raise ValueError("model.generator.truncation must be a multiple of refine.chain")
        return self

    @model_validator(mode="after")
    def _has_a_choice(self) -> Self:
        if self.candidates < 2:
            raise ValueError(
                "candidates must be 2 or more, or the discriminator has nothing to learn"
            )
        return self
