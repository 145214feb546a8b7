"""Settings of the planner, and of how it drives."""

from pathlib import Path

from pydantic import Field

from rad.bevwarp.grid import View
from rad.discriminator.config import Costs
from rad.generator.config import GeneratorSettings
from rad.perception.config import EncoderSettings
from rad.settings import Settings

BUNDLED = Path(__file__).parents[1] / "bundled"
"""The planner that comes with the package."""


class PlannerSettings(Settings):
    encoder: EncoderSettings = EncoderSettings()
    generator: GeneratorSettings = GeneratorSettings()
    variants: float = Field(0.25, ge=0, lt=1)
    """The least share of candidates that vary the most confident; 0 for diffusion alone."""
    costs: Costs = Costs()

    def denoised(self, candidates: int) -> int:
        """How many of so many candidates come from diffusion."""
        if not self.variants:
            return candidates
        return min(candidates - int(self.variants * candidates), self.generator.anchors)


class DrivingSettings(Settings):
    candidates: int = Field(32, ge=1, le=1024)
    """M, the trajectories proposed at each decision."""
    latch: int = Field(8, ge=1, le=40)
    """Steps for which a chosen trajectory is executed."""
    view: View = "warp"
    """warp: resample the logged BEV; exact: draw it afresh at the simulated pose, as a check."""
