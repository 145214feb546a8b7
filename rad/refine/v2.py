"""DiffusionDriveV2 (arXiv 2512.07745), as its released code has it."""

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from rad.bevwarp.pdms import Score, epdms, pdms
from rad.bevwarp.subscores import subscores
from rad.generator.losses import Demonstrations
from rad.generator.network import DiffusionGenerator
from rad.refine.chains import ByChain, explore, reinforce, standardised
from rad.refine.config import RefineSettings

_WHILE_GAINING = 0.1
# Metres, along and across. In the generator's own units, a stretch moves the first point most, and
# that point would rule the gradient.
_UNITS = 50.0, 20.0


def truncated(
    advantages: ByChain,
    rewards: ByChain,
    expert: Float[np.ndarray, "batch 1"],
    unsafe: Bool[np.ndarray, "batch chain"],
) -> ByChain:
    """Inter-anchor truncation: the best of a bad anchor must not be reinforced."""
    return np.where(unsafe, -1.0, advantages.clip(min=0) * (rewards >= expert - 1e-6))


def adaptive_imitation(
    errors: Float[Tensor, "guess batch chain 8 2"],
    logged: Bool[Tensor, "batch 8"],
    advantages: ByChain,
) -> Tensor:
    """The L1 error of every chain. It counts in full only where no chain has gained."""
    by_scene = (errors.abs().mean((0, 2, 4)) * logged).sum(1) / logged.sum(1)
    weights = np.where((advantages > 0).any(axis=1), _WHILE_GAINING, 1.0)
    return (by_scene * by_scene.new_tensor(weights)).mean()


def v2_terms(
    generator: DiffusionGenerator,
    batch: Demonstrations,
    settings: RefineSettings,
    rng: torch.Generator,
) -> dict[str, Tensor]:
    given = generator.observe(batch.seen)
    chains = explore(generator, given, generator.scale.new_tensor(_UNITS), settings, rng)
    plans = torch.cat([batch.plans[:, None], chains.plans], dim=1)
    scores = subscores(batch.pack, batch.state, plans.cpu().numpy()).scores
    earned = pdms(scores) if settings.reward == "pdms" else epdms(scores, scores[:, :1])
    expert, rewards = earned[:, :1], earned[:, 1:]
    unsafe = scores[:, 1:, [Score.NO_COLLISION, Score.DRIVABLE_AREA]].min(axis=-1) < 1

    advantages = standardised(rewards, settings)
    if settings.truncated:
        advantages = truncated(advantages, rewards, expert, unsafe)
    errors = chains.guesses - generator.residuals_from(batch.plans, batch.seen)[:, None]
    imitation = adaptive_imitation(errors, batch.logged, advantages)
    policy = reinforce(chains.log_probabilities, advantages, settings.discount)
    notes = {"reward": rewards, "unsafe": unsafe, "gaining": advantages > 0}
    return {
        "loss": settings.weight * policy + imitation,
        "imitation": imitation,
        **{name: torch.tensor(values.mean()) for name, values in notes.items()},
    }
