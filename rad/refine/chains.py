"""Denoising as a stochastic policy: noisy chains, their advantages, and REINFORCE."""

import math
from typing import NamedTuple

import numpy as np
import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor

from rad.discriminator.grpo import group_advantages
from rad.generator.diffusion import truncated_diffusion
from rad.generator.network import Conditioning, DiffusionGenerator, Samples
from rad.generator.residuals import coasted
from rad.refine.config import RefineSettings

_LEAST_SIGMA = 0.1  # of the Gaussian under which a step's probability is taken
_LEAST_SPREAD = 1e-4

ByChain = Float[np.ndarray, "batch chain"]
"""Chains cycle through the anchors, `group` times."""
Travel = Float[Tensor, "batch chain 8 2"]
"""From where the ego stands, along and across the route, in the units of exploration."""


class Chains(NamedTuple):
    plans: Float[Tensor, "batch chain 8 2"]
    log_probabilities: Float[Tensor, "batch chain step"]
    guesses: Float[Tensor, "guess batch chain 8 2"]
    """Of every layer at every step, as residuals in metres."""


def explored(mean: Travel, settings: RefineSettings, rng: torch.Generator) -> Travel:
    additive = settings.noise == "additive"
    shape = mean.shape if additive else (*mean.shape[:2], 1, 2)
    noise = settings.spread * torch.randn(shape, generator=rng).to(mean.device)
    return mean + (noise if additive else noise * mean)


def log_probability(sample: Travel, mean: Travel, spread: float) -> Float[Tensor, "batch chain"]:
    sigma = max(spread, _LEAST_SIGMA)
    each = -(((sample - mean) / sigma) ** 2) / 2 - math.log(sigma * math.sqrt(2 * math.pi))
    return each.sum((-2, -1))


def explore(
    generator: DiffusionGenerator,
    given: Conditioning,
    units: Float[Tensor, "*point 2"],
    settings: RefineSettings,
    rng: torch.Generator,
) -> Chains:
    """Noise is added, and its probability taken, in `units` of so many metres."""
    guesses: list[Tensor] = []
    scale, log_probabilities = generator.scale, []
    shape = len(given.seen.speed), settings.group * len(generator.anchors), *scale.shape
    noise = torch.randn(shape, generator=rng).to(scale.device)
    anchors, standing = generator.anchors_for(noise), -coasted(given.seen)[:, None] / scale
    to_units = scale / units

    def denoise(noisy: Samples, timesteps: Tensor) -> tuple[Samples, Tensor]:
        layers = generator.denoise(given, anchors, noisy, timesteps)
        guesses.extend(each.samples for each in layers)
        return layers[-1]

    def step_from(mean: Samples) -> Samples:
        travel = (mean - standing) * to_units
        sample = explored(travel.detach(), settings, rng)
        log_probabilities.append(log_probability(sample, travel, settings.spread))
        return sample / to_units + standing

    diffusion = truncated_diffusion(generator.settings.truncation, settings.chain)
    samples, _ = diffusion.sample(anchors, noise, denoise, step_from)
    return Chains(
        generator.plans_from(samples * scale, given.seen),
        torch.stack(log_probabilities, dim=-1),
        torch.stack(guesses) * scale,
    )


def standardised(rewards: ByChain, settings: RefineSettings) -> ByChain:
    """Within each anchor's group of chains, or else among all the chains of a scene."""
    if not settings.intra_anchor:
        return group_advantages(rewards, _LEAST_SPREAD)[0]
    groups = rearrange(rewards, "b (g anchor) -> (b anchor) g", g=settings.group)
    advantages = group_advantages(groups, _LEAST_SPREAD)[0]
    return rearrange(advantages, "(b anchor) g -> b (g anchor)", b=len(rewards))


def reinforce(
    log_probabilities: Float[Tensor, "batch chain step"], advantages: ByChain, discount: float
) -> Tensor:
    """The mean over scenes and steps, and over those chains that have an advantage."""
    steps = log_probabilities.shape[-1]
    shares = advantages / np.count_nonzero(advantages, axis=1, keepdims=True).clip(min=1)
    weights = log_probabilities.new_tensor(shares[..., None] * discount ** np.arange(steps)[::-1])
    ratios = (log_probabilities - log_probabilities.detach()).exp()
    return -(ratios * weights).sum(1).mean()
