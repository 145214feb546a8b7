"""DIVER's GRPO, from its description. Its code has none, so the rewards' forms are ours."""

from typing import NamedTuple

import numpy as np
import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor

from rad.bevwarp.observer import Observer
from rad.bevwarp.pdms import Score
from rad.bevwarp.state import State, logged_state
from rad.bevwarp.subscores import subscores
from rad.generator.diversity import distinctness
from rad.generator.losses import Demonstrations, imitation_terms
from rad.generator.network import DiffusionGenerator
from rad.physics.frames import DT
from rad.physics.plans import STRIDE
from rad.refine.chains import ByChain, explore, reinforce, standardised
from rad.refine.config import RefineSettings

_DRIFT = 5.0  # m/s between two plans, at which their consistency is worst


class Rewards(NamedTuple):
    diversity: ByChain
    safety: ByChain
    comfort: ByChain
    progress: ByChain
    consistency: ByChain

    @property
    def total(self) -> ByChain:
        """The description weights the first four. The last weight is ours."""
        return np.tensordot([0.4, 0.3, 0.2, 0.1, 0.1], self, axes=1)


def rewards_of(
    plans: Float[np.ndarray, "batch chain 8 2"],
    scores: Float[np.ndarray, "batch chain score"],
    previous: Float[np.ndarray, "batch 8 2"],
    group: int,
) -> Rewards:
    """`previous` is the plan of 0.5 s ago, turned into the ego's present frame, or NaN."""
    sets = rearrange(plans, "b (g anchor) point xy -> (b g) anchor point xy", g=group)
    then, now = np.diff(previous, axis=1)[:, None], np.diff(plans, axis=2, prepend=0)[:, :, :-1]
    drift = np.linalg.norm(now - then, axis=-1).mean(axis=-1) / (STRIDE * DT)
    return Rewards(
        diversity=distinctness(sets).reshape(plans.shape[:2]),
        safety=scores[..., Score.CLEARANCE] - 1,
        comfort=scores[..., Score.COMFORT],
        progress=scores[..., Score.PROGRESS],
        consistency=-np.minimum(np.nan_to_num(drift) / _DRIFT, 1),
    )


def _previous_plans(
    generator: DiffusionGenerator, observer: Observer, state: State, rng: torch.Generator
) -> Float[np.ndarray, "batch 8 2"]:
    """The most confident, from the log 0.5 s ago. NaN if that is before the clip."""
    elapsed = state["step"] - observer.pack.tables.clips["start"][state["clip"]]
    before = logged_state(observer.pack, state["clip"], (elapsed - STRIDE).clip(min=0))
    plans, confidence = generator.propose(observer.observe(before), rng)
    best = plans[torch.arange(len(state)), confidence.argmax(1)].cpu().numpy() @ (1, 1j)
    turned = best * np.exp(1j * (before["heading"] - state["heading"]))[:, None]
    turned[elapsed < STRIDE] = np.nan
    return np.stack([turned.real, turned.imag], axis=-1)


def diver_terms(
    generator: DiffusionGenerator,
    batch: Demonstrations,
    observer: Observer,
    settings: RefineSettings,
    rng: torch.Generator,
) -> dict[str, Tensor]:
    given = generator.observe(batch.seen)
    chains = explore(generator, given, generator.scale, settings, rng)
    plans = chains.plans.cpu().numpy()
    rewards = rewards_of(
        plans,
        subscores(batch.pack, batch.state, plans).scores,
        _previous_plans(generator, observer, batch.state, rng),
        settings.group,
    )
    advantages = standardised(rewards.total, settings)
    policy = reinforce(chains.log_probabilities, advantages, settings.discount)
    imitation = imitation_terms(generator, given, batch, rng)["loss"]
    notes = {"reward": rewards.total, **rewards._asdict()}
    return {
        "loss": settings.weight * policy + imitation,
        "imitation": imitation,
        **{name: torch.tensor(values.mean()) for name, values in notes.items()},
    }
