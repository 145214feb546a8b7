"""Settings of the scene encoder."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from rad.bevwarp.grid import Grid
from rad.bevwarp.signature import RASTER, Signature
from rad.settings import DERIVED, Settings


class EncoderSettings(Settings):
    grid: Grid = Grid()
    features: Annotated[Signature, DERIVED] = RASTER
    projected: int = Field(14, ge=1, le=256)
    """Channels to which any features but the raster are first projected."""
    patch: int = Field(4, ge=1, le=16)
    """BEV cells along each side of one cell of the feature map."""
    channels: int = Field(32, ge=4, le=512)
    """Of the feature map."""
    convolutions: int = Field(1, ge=0, le=16)
    """3 x 3 layers on the feature map."""
    sampled: int = Field(8, ge=1, le=256)
    """Learned channels that are sampled along a trajectory, beside the BEV's own."""
    width: int = Field(64, ge=8, le=1024)
    """Of every token, in both networks."""
    heads: int = Field(1, ge=1, le=16)
    """Of every attention layer."""

    @property
    def inputs(self) -> int:
        """Channels of the BEV that the networks read."""
        return RASTER.channels if self.features == RASTER else self.projected + 2

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.width % (4 * self.heads):
            raise ValueError("width must be a multiple of four times the heads")
        if any(
            cells % (times * self.patch)
            for cells, times in zip(self.grid.shape, (4, 2), strict=True)
        ):
            raise ValueError(
                f"the grid's {self.grid.shape} cells must be multiples of 4 and of 2 patches"
            )
        return self
