"""TC-GRPO (RAD-2, eq. 15 to 18).

The paper takes its ratio between raw sigmoid scores and does not say how rollouts sample. We
sample from, and take the ratio under, the softmax of the logits over the stored candidates.
"""

import math

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from rad.discriminator.config import GrpoSettings


def group_advantages(
    rewards: Float[np.ndarray, "clip rollout"], least_spread: float
) -> tuple[Float[np.ndarray, "clip rollout"], Bool[np.ndarray, " clip"]]:
    """Eq. 15, and which clips pass the reward-variance filter. The others' advantages are 0."""
    spread = rewards.std(axis=1, keepdims=True)
    kept = spread > max(least_spread, 1e-9)
    centred = rewards - rewards.mean(axis=1, keepdims=True)
    return np.divide(centred, spread, out=np.zeros_like(centred), where=kept), kept[:, 0]


def normalised_entropy(log_policy: Float[Tensor, "decision plan"]) -> Float[Tensor, " decision"]:
    """1 for a uniform choice and 0 for a certain one, whatever the number of candidates."""
    return -(log_policy.exp() * log_policy).sum(-1) / math.log(max(log_policy.shape[1], 2))


def adapt_entropy(log_weight: float, entropy: float, settings: GrpoSettings) -> tuple[float, float]:
    """Eq. 17: the weight of the bonus for a batch of this mean entropy, and the next lambda.

    Lambda descends the loss -lambda * deficit, and only while there is a deficit.
    """
    deficit = settings.target_entropy - entropy
    if deficit <= 0:
        return 0.0, log_weight
    return math.exp(log_weight), log_weight + settings.entropy_rate * deficit


def grpo_terms(
    logits: Float[Tensor, "decision plan"],
    chosen: Int[Tensor, " decision"],
    old_log_probability: Float[Tensor, " decision"],
    advantage: Float[Tensor, " decision"],
    clip_range: float,
    entropy_weight: float,
) -> dict[str, Tensor]:
    """The loss of eq. 16 and 18, and its diagnostics.

    Each row is the start of a latch, so the mean over rows is the paper's sum over K_i.
    """
    log_policy = logits.log_softmax(-1)
    log_ratio = log_policy.gather(1, chosen[:, None])[:, 0] - old_log_probability
    ratio = log_ratio.exp()
    surrogate = torch.minimum(
        ratio * advantage, ratio.clamp(1 - clip_range, 1 + clip_range) * advantage
    )
    return {
        "loss": -(surrogate + entropy_weight * normalised_entropy(log_policy)).mean(),
        "kl": (ratio - 1 - log_ratio).mean(),
        "clip_fraction": ((ratio - 1).abs() > clip_range).float().mean(),
    }
