"""Settings of GRPO on the generator."""

from typing import Annotated, Literal

from pydantic import Field

from rad.settings import DERIVED, Settings


class RefineSettings(Settings):
    recipe: Annotated[Literal["diffusiondrive-v2", "diver"] | None, DERIVED] = None
    steps: int = Field(200, ge=0)
    """Gradient steps of GRPO on the generator, for DiffusionDriveV2 and DIVER."""
    batch: int = Field(16, ge=1, le=65536)
    """Scenes in each step."""
    learning_rate: float = Field(5e-4, gt=0, le=1)
    """At its peak."""
    weight: float = Field(30.0, ge=0)
    """Of the policy gradient, beside imitation."""
    group: int = Field(4, ge=2, le=64)
    """Denoising chains from each anchor."""
    chain: int = Field(10, ge=1, le=50)
    """Denoising steps in each."""
    noise: Literal["multiplicative", "additive"] = "multiplicative"
    """multiplicative: stretch a plan along and across the route; additive: move each point."""
    spread: float = Field(0.04, gt=0, le=1)
    """The standard deviation of that noise."""
    discount: float = Field(0.8, gt=0, le=1)
    """For each denoising step that remains."""
    intra_anchor: bool = True
    """Compare chains only with those of the same anchor."""
    truncated: bool = True
    """V2: keep only gains that match the expert, and give -1 for a crash or leaving the road."""
    reward: Literal["pdms", "epdms"] = "pdms"
    """V2's."""
