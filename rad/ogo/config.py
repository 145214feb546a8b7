"""Settings of OGO. The paper gives only the cadence."""

from pydantic import Field

from rad.settings import Settings


class OgoSettings(Settings):
    every: int = Field(8, ge=1)
    """Batches between updates of the generator."""
    safe_ttc: float = Field(2.5, gt=0, le=3)
    """A time to collision under this is a threat."""
    shorten: float = Field(0.85, gt=0, lt=1)
    """The share of its distance that a plan keeps when the threat is ahead."""
    lengthen: float = Field(1.05, gt=1, le=2)
    """The same when the threat is behind, or the ego is safe and lags the log."""
    updates: int = Field(16, ge=0, le=1024)
    """Gradient steps in each update; 0 turns OGO off."""
    minibatch: int = Field(128, ge=1, le=65536)
    """Retimed plans in each step, and as many demonstrations."""
    weight: float = Field(30.0, gt=0)
    """Of the squared error."""
    imitation_weight: float = Field(1.0, ge=0)
    """Of the imitation loss that is mixed in."""
    learning_rate: float = Field(5e-4, gt=0, le=1)
    """At its peak."""
