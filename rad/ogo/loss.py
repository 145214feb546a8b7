"""OGO's loss (RAD-2, eq. 19)."""

import torch
from jaxtyping import Float
from torch import Tensor

from rad.bevwarp.observer import Observation
from rad.generator.network import DiffusionGenerator


def retiming_loss(
    generator: DiffusionGenerator,
    seen: Observation,
    targets: Float[Tensor, "batch 8 2"],
    rng: torch.Generator,
) -> Tensor:
    """The squared error, in normalised units, of the mode nearest each retimed plan."""
    given = generator.observe(seen)
    samples = generator.residuals_from(targets, seen)[:, None] / generator.scale
    every_point = torch.ones_like(samples[..., :1], dtype=torch.bool)
    return generator.attempt(given, samples, every_point, rng).errors.square().mean()
