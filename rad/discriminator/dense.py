"""Learning from counterfactual labels on every candidate (ours)."""

from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from rad.bevwarp.counterfactuals import SPANS, Event
from rad.discriminator.config import Costs
from rad.physics.jit import Records

OFF_PACE_UNIT = 5.0  # metres


class Labels(NamedTuple):
    events: Float[Tensor, "batch plan span event"]
    off_pace: Float[Tensor, "batch plan span"]
    """Metres from the wanted progress, either way."""
    logged: Float[Tensor, "batch plan span"]
    """0 past the end of the log."""

    @classmethod
    def of(cls, outcomes: Records, pace: float, device: torch.device) -> Self:
        off_pace = np.abs(outcomes["progress"] - pace * outcomes["expert_progress"])
        parts = outcomes["events"], off_pace, outcomes["logged"]
        return cls(*(torch.from_numpy(part.astype(np.float32)).to(device) for part in parts))


class Judgement(NamedTuple):
    """What the discriminator makes of each candidate."""

    logits: Float[Tensor, "batch plan"]
    events: Float[Tensor, "batch plan span event"]
    """The log-odds of each."""
    off_pace: Float[Tensor, "batch plan span"]
    """Up to a constant, which cannot change the choice."""


def utility(
    events: Float[Tensor, "batch plan span event"],
    off_pace: Float[Tensor, "batch plan span"],
    costs: Costs,
) -> Float[Tensor, "batch plan"]:
    """Of what happened, or, given chances, the expectation of that."""
    prices = events.new_tensor([getattr(costs, event.name.lower()) for event in Event])
    weights = events.new_tensor(costs.discount ** np.arange(SPANS))
    spent = (events * prices).sum(-1) + costs.progress * off_pace
    return -(spent * weights).sum(-1) / weights.sum()


def dense_terms(
    judged: Judgement, labels: Labels, costs: Costs, utility_weight: float
) -> dict[str, Tensor]:
    """Each head's error, and the regret of the policy that the logits define.

    The regret is a policy gradient over all candidates at once, with an entropy bonus. It is least
    where the logits are expected utilities over the temperature. Unlike imitating the best
    candidate in hindsight, it does not favour gambles.
    """
    logged = labels.logged
    errors = F.binary_cross_entropy_with_logits(judged.events, labels.events, reduction="none")
    events = (errors * logged[..., None]).mean(dim=(0, 1, 2))
    missed = (judged.off_pace - labels.off_pace) / OFF_PACE_UNIT
    pace = ((missed - missed.mean(dim=1, keepdim=True)).square() * logged).mean()

    earned = utility(labels.events, labels.off_pace, costs)
    log_policy = judged.logits.log_softmax(1)
    regret = (log_policy.exp() * (earned.amax(dim=1, keepdim=True) - earned)).sum(1)
    entropy = -(log_policy.exp() * log_policy).sum(1)
    choice = ((regret - costs.temperature * entropy) * logged[:, 0, 0]).mean()
    return {
        "loss": events.sum() + pace + utility_weight * choice,
        **{event.name.lower(): events[event] for event in Event},
        "pace": pace,
        "regret": regret.mean(),
    }
