"""Settings of TC-GRPO. The paper gives only the sizes of the group and the buffer."""

from pydantic import Field

from rad.settings import Settings


class GrpoSettings(Settings):
    group: int = Field(4, ge=2, le=64)
    """Rollouts of each clip."""
    clips: int = Field(16, ge=2, le=65536, multiple_of=2)
    """In each batch: half for safety and half for efficiency."""
    least_spread: float = Field(0.02, ge=0)
    """A clip is dropped if the standard deviation of its rewards is under this."""
    clip_range: float = Field(0.2, gt=0, lt=1)
    """The epsilon of the clipped objective."""
    target_entropy: float = Field(0.4, ge=0, le=1)
    """As a share of ln(candidates). The bonus applies only below it."""
    entropy_weight: float = Field(0.05, gt=0)
    """Where the learned weight of the bonus starts."""
    entropy_rate: float = Field(0.1, ge=0)
    """The step size of the logarithm of that weight."""
    buffer: int = Field(8, ge=1, le=256)
    """Batches in the FIFO buffer."""
    updates: int = Field(4, ge=0, le=1024)
    """Gradient steps after each new batch."""
    minibatch: int = Field(256, ge=1, le=65536)
    """Decisions in each step, drawn from the whole buffer."""
    learning_rate: float = Field(2e-3, gt=0, le=1)
    """At its peak."""
