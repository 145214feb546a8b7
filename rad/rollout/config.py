"""Settings of the planner, and of how it drives."""

from pydantic import Field

from rad.bevwarp.grid import View
from rad.generator.config import GeneratorSettings
from rad.perception.config import EncoderSettings
from rad.settings import Settings


class PlannerSettings(Settings):
    encoder: EncoderSettings = EncoderSettings()
    generator: GeneratorSettings = GeneratorSettings()


class DrivingSettings(Settings):
    candidates: int = Field(32, ge=1, le=1024)
    """M, the trajectories proposed at each decision."""
    latch: int = Field(8, ge=1, le=40)
    """Steps for which a chosen trajectory is executed."""
    view: View = "warp"
    """warp: resample the logged BEV; exact: draw it afresh at the simulated pose, as a check."""
