"""Settings of `rad replay`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from rad.settings import VERBATIM, Settings


class ReplaySettings(Settings):
    run: Path
    """The folder of an evaluation, a training run or a study."""
    clip: Annotated[str, VERBATIM]
    """A clip's id, or its number in the report."""
    out: Path
    """A new .html, .gif or .png file."""
    suite: Path | None = None
    """Which of the run's suites, or where its pack is now."""
    features: Annotated[str | None, VERBATIM] = None
    """The run's module:factory, if it had one, or where its stored features are now."""
    at: float | None = Field(None, ge=0)
    """For a .png, the time in seconds. By default, the failure or the closest call."""

    @model_validator(mode="after")
    def _has_a_format(self) -> Self:
        if self.out.suffix.lower() not in (".html", ".gif", ".png"):
            raise ValueError(f"out={self.out} must end in .html, .gif or .png")
        if self.at is not None and self.out.suffix.lower() != ".png":
            raise ValueError("at= picks the moment of a .png")
        return self
