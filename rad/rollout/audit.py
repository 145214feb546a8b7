"""Judging a decision with hindsight: the oracle's scores, and how a chooser's compare with them."""

import torch
from jaxtyping import Float
from torch import Tensor

from rad.bevwarp.counterfactuals import counterfactuals
from rad.bevwarp.state import State
from rad.discriminator.config import Costs, DenseSettings
from rad.discriminator.dense import Labels, utility
from rad.scenes.pack import Pack

_PACE = DenseSettings().pace


def true_utility(
    pack: Pack, state: State, plans: Float[Tensor, "batch plan 8 2"], costs: Costs
) -> Float[Tensor, "batch plan"]:
    """What the discriminator's heads estimate. It reads the logged future."""
    labels = Labels.of(counterfactuals(pack, state, plans.cpu().numpy()), _PACE, plans.device)
    return utility(labels.events, labels.off_pace, costs)


def rank_correlation(
    a: Float[Tensor, "batch plan"], b: Float[Tensor, "batch plan"]
) -> Float[Tensor, " batch"]:
    """Spearman's, with ties sharing their ranks. NaN where either is all ties."""
    a, b = _centred_ranks(a), _centred_ranks(b)
    return (a * b).sum(1) / (a.norm(dim=1) * b.norm(dim=1))


def _centred_ranks(values: Tensor) -> Tensor:
    values = values.contiguous()
    ordered = values.sort(1).values
    below, up_to = (torch.searchsorted(ordered, values, side=side) for side in ("left", "right"))
    return (below + up_to - values.shape[1]) / 2
