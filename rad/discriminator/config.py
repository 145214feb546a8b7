"""Settings of the discriminator, TC-GRPO and dense labels.

The paper gives only the sizes of the group and the buffer.
"""

from pydantic import Field

from rad.settings import Settings


class GrpoSettings(Settings):
    group: int = Field(2, ge=2, le=64)
    """Rollouts of each clip."""
    clips: int = Field(32, ge=2, le=65536, multiple_of=2)
    """In each batch: half for safety and half for efficiency."""
    least_spread: float = Field(0.02, ge=0)
    """A clip is dropped if the standard deviation of its rewards is under this."""
    clip_range: float = Field(0.2, gt=0, lt=1)
    """The epsilon of the clipped objective."""
    target_entropy: float = Field(0.0, ge=0, le=1)
    """As a share of ln(candidates). The bonus applies only below it."""
    entropy_weight: float = Field(0.05, gt=0)
    """Where the learned weight of the bonus starts."""
    entropy_rate: float = Field(0.1, ge=0)
    """The step size of the logarithm of that weight."""
    buffer: int = Field(32, ge=1, le=256)
    """Batches in the FIFO buffer."""
    updates: int = Field(12, ge=0, le=1024)
    """Gradient steps after each new batch."""
    minibatch: int = Field(128, ge=1, le=65536)
    """Decisions in each step, drawn from the whole buffer."""
    learning_rate: float = Field(4e-3, gt=0, le=1)
    """At its peak."""
    from_generator: bool = True
    """Start the discriminator's scene encoder as a copy of the generator's, not at random."""


class Costs(Settings):
    """What each counterfactual label takes from a candidate's utility."""

    contact: float = Field(1.0, ge=0)
    """The cost of touching an agent. Costs act only through dense labels."""
    blame: float = Field(0.15, ge=0)
    """Added if that is the ego's fault."""
    near_miss: float = Field(0.07, ge=0)
    """Of a time to collision under 1 s."""
    offroad: float = Field(3.0, ge=0)
    """Of crossing a road edge."""
    offroute: float = Field(2.0, ge=0)
    """Of straying from the route."""
    red_light: float = Field(3.0, ge=0)
    """Of running a red light."""
    discomfort: float = Field(0.25, ge=0)
    """Of breaking a comfort bound."""
    progress: float = Field(0.006, ge=0)
    """Of each metre off the wanted pace."""
    discount: float = Field(0.85, gt=0, le=1)
    """The weight of each 0.8 s of a plan, relative to the one before."""
    temperature: float = Field(0.005, ge=1e-5)
    """The utility that is worth one logit."""


class DenseSettings(Settings):
    weight: float = Field(10.0, ge=0)
    """Of the loss on counterfactual labels, beside TC-GRPO's; 0 makes no labels."""
    utility_weight: float = Field(6.0, ge=0)
    """Within that loss, of the expected utility of the choice, beside the heads' own errors."""
    pace: float = Field(1.05, gt=0, le=2)
    """The progress that is wanted, as a share of the expert's."""
    replay: float = Field(0.25, ge=0, lt=1)
    """The share of each batch that is drawn from clips whose latest rollouts had a collision."""
    scatter: float = Field(1.0, ge=0, le=2)
    """How far from the log rollouts start. At 1: about 0.5 s, 20% of the speed, and 0.4 m aside."""
    mirrored: float = Field(0.5, ge=0, le=1)
    """The share of decisions learned with left and right swapped, on a symmetric raster."""
    sharp: float = Field(0.5, ge=0, le=1)
    """The share learned without the warp's blur, where features can be drawn again."""
