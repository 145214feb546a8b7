"""The generator's loss: the anchor nearest a target learns to reach it, and to claim it."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from kornia.losses import binary_focal_loss_with_logits
from torch import Tensor

from rad.bevwarp.observer import Observation, poses_of
from rad.bevwarp.raster import rasterise
from rad.bevwarp.state import State
from rad.generator.auxiliary import CLASSES
from rad.generator.network import Attempt, Conditioning, DiffusionGenerator
from rad.generator.references import references
from rad.scenes.pack import Pack

_WEIGHTS = {"focal": 10.0, "l1": 8.0, "agents": 1.0, "boxes": 1.0, "semantics": 10.0}


class Demonstrations(NamedTuple):
    seen: Observation
    plans: Float[Tensor, "batch 8 2"]
    logged: Bool[Tensor, "batch 8"]
    """False for points past the end of the log."""
    nearest_agents: Float[Tensor, "batch sector 9"]
    pack: Pack
    state: State


def mode_terms(attempt: Attempt) -> dict[str, Tensor]:
    """DiffusionDrive's focal and L1 terms, each summed over the layers."""

    def focal(confidence: Tensor, mode: Tensor) -> Tensor:
        claimed = F.one_hot(mode, confidence.shape[1]).float()
        each = binary_focal_loss_with_logits(confidence, claimed, alpha=0.25, gamma=2.0)
        return each.sum(1).mean()

    l1 = {"l1": attempt.errors.abs().sum() / (2 * attempt.taught.sum())}
    if not attempt.claims:
        return l1
    return {"focal": torch.stack([focal(*each) for each in attempt.claims]).sum(), **l1}


def imitation_terms(
    generator: DiffusionGenerator, given: Conditioning, batch: Demonstrations, rng: torch.Generator
) -> dict[str, Tensor]:
    """The loss and its parts: those of the modes, and those that teach the encoder."""
    expert = generator.residuals_from(batch.plans, batch.seen)
    targets, taught = expert[:, None], batch.logged[:, None]
    if count := generator.settings.references:
        others, safe = references(expert, count, batch.seen, batch.pack, batch.state)
        targets = torch.cat([targets, others], dim=1)
        taught = torch.cat([taught, taught & safe[..., None]], dim=1)
    terms = mode_terms(generator.attempt(given, targets / generator.scale, taught[..., None], rng))
    terms["agents"] = generator.encoder.agent_loss(given.scene, batch.nearest_agents)
    if generator.auxiliary:
        raster = rasterise(batch.pack, batch.state, poses_of(batch.state), generator.encoder.grid)
        classes = torch.from_numpy(raster[:, CLASSES]).to(expert.device)
        terms |= generator.auxiliary(given.scene, batch.nearest_agents, classes)
    first, *rest = (_WEIGHTS[name] * value for name, value in terms.items())
    return {"loss": sum(rest, first), **terms}
