"""The generator's loss: the anchor nearest a target learns to reach it, and to claim it."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from kornia.losses import binary_focal_loss_with_logits
from torch import Tensor

from rad.bevwarp.observer import Observation
from rad.generator.anchors import anchor_space
from rad.generator.network import Conditioning, DiffusionGenerator
from rad.generator.residuals import residuals_from

_FOCAL_WEIGHT, _L1_WEIGHT, _AGENT_WEIGHT = 10.0, 8.0, 1.0


class Demonstrations(NamedTuple):
    seen: Observation
    plans: Float[Tensor, "batch 8 2"]
    logged: Bool[Tensor, "batch 8"]
    """False for points past the end of the log."""
    nearest_agents: Float[Tensor, "batch sector 5"]


class Attempt(NamedTuple):
    errors: Float[Tensor, "batch 8 2"]
    """Of the nearest anchor's denoised plan, in normalised units."""
    focal: Float[Tensor, ""]


def attempt(
    generator: DiffusionGenerator,
    given: Conditioning,
    plans: Float[Tensor, "batch 8 2"],
    logged: Bool[Tensor, "batch 8"],
    rng: torch.Generator,
) -> Attempt:
    """Denoise every anchor from a random timestep, and compare the one nearest each target."""
    targets, mask = residuals_from(plans, given.seen) / generator.scale, logged[..., None]
    anchors = generator.anchors.expand(len(plans), -1, -1, -1)
    nearest = anchor_space((anchors - targets[:, None]) * mask[:, None]).square().sum(2).argmin(1)
    timesteps = torch.randint(
        generator.settings.training_truncation, nearest.shape, generator=rng
    ).to(plans.device)
    noise = torch.randn(anchors.shape, generator=rng).to(plans.device)
    clean, confidence = generator.denoise(
        given, generator.diffusion.noised(anchors, noise, timesteps), timesteps
    )
    claimed = F.one_hot(nearest, len(generator.anchors)).float()
    return Attempt(
        errors=(clean[torch.arange(len(plans)), nearest] - targets) * mask,
        focal=binary_focal_loss_with_logits(confidence, claimed, alpha=0.25, gamma=2.0)
        .sum(1)
        .mean(),
    )


def imitation_terms(
    generator: DiffusionGenerator, batch: Demonstrations, rng: torch.Generator
) -> dict[str, Tensor]:
    """The loss and its parts: DiffusionDrive's focal and L1 terms, and the agent tokens' own."""
    given = generator.condition(generator.encoder.perceive(batch.seen))
    errors, focal = attempt(generator, given, batch.plans, batch.logged, rng)
    l1 = errors.abs().sum() / (2 * batch.logged.sum())
    agents = generator.encoder.agent_loss(given.scene, batch.nearest_agents)
    loss = _FOCAL_WEIGHT * focal + _L1_WEIGHT * l1 + _AGENT_WEIGHT * agents
    return {"loss": loss, "focal": focal, "l1": l1, "agents": agents}
