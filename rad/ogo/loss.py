"""OGO's loss (RAD-2, eq. 19)."""

import torch
from jaxtyping import Float
from torch import Tensor

from rad.bevwarp.observer import Observation
from rad.generator.losses import attempt
from rad.generator.network import DiffusionGenerator
from rad.perception.percept import perceive


def retiming_terms(
    generator: DiffusionGenerator,
    seen: Observation,
    targets: Float[Tensor, "batch 8 2"],
    rng: torch.Generator,
) -> tuple[Tensor, Tensor]:
    """The squared error of the mode nearest each retimed plan, and the focal loss of its claim.

    The second is ours. A retimed plan is often nearest to another mode than the one that was
    driven. That mode is already there, so unless it also becomes more confident, nothing changes.
    """
    given = generator.condition(perceive(seen, generator.encoder.grid))
    errors, focal = attempt(
        generator, given, targets, torch.ones_like(targets[..., 0], dtype=torch.bool), rng
    )
    return errors.square().mean(), focal
