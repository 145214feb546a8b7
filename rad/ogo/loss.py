"""OGO's loss (RAD-2, eq. 19)."""

import torch
from jaxtyping import Float
from torch import Tensor

from rad.bevwarp.observer import Observation
from rad.generator.losses import attempt
from rad.generator.network import DiffusionGenerator


def retiming_loss(
    generator: DiffusionGenerator,
    seen: Observation,
    targets: Float[Tensor, "batch 8 2"],
    rng: torch.Generator,
) -> Tensor:
    """The squared error, in normalised units, of the mode nearest each retimed plan."""
    every_point = torch.ones_like(targets[..., 0], dtype=torch.bool)
    return (
        attempt(
            generator,
            generator.condition(generator.encoder.perceive(seen)),
            targets,
            every_point,
            rng,
        )
        .errors.square()
        .mean()
    )
