"""Settings of the planner, and of how it drives."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from rad.bevwarp.grid import View
from rad.discriminator.config import Costs
from rad.factories import FACTORY
from rad.generator.config import GeneratorSettings
from rad.perception.config import EncoderSettings
from rad.settings import DERIVED, VERBATIM, Settings

BUNDLED = Path(__file__).parents[1] / "bundled"
"""The planner that comes with the package."""


def _anywhere(name: str) -> str:
    """A folder by its full path, so that workers find it."""
    is_folder = name != "raster" and not FACTORY.fullmatch(name)
    return os.path.abspath(os.path.expanduser(name)) if is_folder else name


Features = Annotated[str, VERBATIM, AfterValidator(_anywhere)]


class PlannerSettings(Settings):
    encoder: EncoderSettings = EncoderSettings()
    generator: GeneratorSettings = GeneratorSettings()
    scorer: Annotated[Literal["discriminator", "ranker", "selector"] | None, DERIVED] = (
        "discriminator"
    )
    """With none, the most confident candidate is driven."""
    candidates: Annotated[int, DERIVED] = Field(32, ge=1)
    """As many as it was trained with."""
    variants: float = Field(0.25, ge=0, lt=1)
    """The least share of candidates that vary the most confident; 0 for diffusion alone."""
    costs: Costs = Costs()

    @property
    def baseline(self) -> Self:
        """Imitation's: the most confident of at most one candidate for each anchor."""
        count = min(self.candidates, self.generator.anchors)
        return self.model_copy(update={"scorer": None, "variants": 0.0, "candidates": count})

    def denoised(self, candidates: int) -> int:
        """How many of so many candidates come from diffusion."""
        if not self.variants:
            return candidates
        return min(candidates - int(self.variants * candidates), self.generator.anchors)


class DrivingSettings(Settings):
    candidates: int | None = Field(None, ge=1, le=1024)
    """M, the trajectories proposed at each decision. By default, as the planner was trained."""
    latch: int = Field(8, ge=1, le=40)
    """Steps for which a chosen trajectory is executed."""
    view: View = "warp"
    """warp: resample the logged BEV; exact: draw it afresh at the simulated pose, as a check."""
    traffic: Literal["replay", "reactive"] = "replay"
    """reactive: vehicles brake for a displaced ego, and for one another, and then catch up."""
    features: Features = "raster"
    """raster, module:factory for a torch module that is run on it, or a folder of stored maps."""
