"""What a planner remembers of the features that it was trained on."""

from pydantic import Field

from rad.settings import Settings


class Signature(Settings):
    name: str = Field("raster", min_length=1)
    channels: int = Field(8, ge=1, le=4096)

    @property
    def observed(self) -> int:
        """Channels of an observation. Any features but the raster gain a mask and their age."""
        return self.channels + (0 if self == RASTER else 2)

    def __str__(self) -> str:
        return f"{self.name!r} ({self.channels} channels)"


RASTER = Signature()
