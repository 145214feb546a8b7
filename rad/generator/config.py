"""Settings of the generator."""

from typing import Self

from pydantic import Field, model_validator

from rad.settings import Settings


class GeneratorSettings(Settings):
    anchors: int = Field(24, ge=1, le=1024)
    """k-means anchors. Candidates cycle through them."""
    layers: int = Field(1, ge=1, le=16)
    """Decoder layers in the denoiser."""
    denoising_steps: int = Field(2, ge=1, le=50)
    """DDIM steps for each decision."""
    truncation: int = Field(10, ge=1, le=1000)
    """Sampling starts from this timestep of the 1000, not from pure noise."""
    training_truncation: int = Field(50, ge=1, le=1000)
    """Training noises the anchors to timesteps below this."""

    @model_validator(mode="after")
    def _steps_fit(self) -> Self:
        if self.truncation % self.denoising_steps or self.truncation > self.training_truncation:
            raise ValueError(
                "truncation must be a multiple of denoising_steps, and at most training_truncation"
            )
        return self
