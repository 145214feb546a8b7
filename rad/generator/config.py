"""Settings of the generator."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rad.settings import DERIVED, Settings


class GeneratorSettings(Settings):
    kind: Annotated[Literal["rad", "diffusiondrive", "resad", "diver"], DERIVED] = "rad"
    anchors: int = Field(24, ge=1, le=1024)
    """k-means anchors, or ResAD's inertial references. Candidates cycle through them."""
    layers: int = Field(1, ge=1, le=16)
    """Decoder layers in the denoiser. Each refines the one before, and has its own loss."""
    auxiliary: bool = False
    """Also teach the encoder agents' boxes and the BEV's classes."""
    references: int = Field(0, ge=0, le=7)
    """Safe variations of each demonstration, which teach further anchors."""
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
        if self.references and self.kind == "resad":
            raise ValueError("references teach k-means anchors, and ResAD has none. Leave them out")
        if self.references >= self.anchors:
            raise ValueError("references must be fewer than anchors, since each teaches its own")
        if self.kind == "resad" and self.truncation != 1000:
            raise ValueError("ResAD starts from pure noise, so its truncation must be 1000")
        return self
