"""Judging a decision with hindsight: the oracle's scores, and how a chooser's compare with them."""

import numpy as np
import torch
from jaxtyping import Float, Float32
from torch import Tensor

from rad.bevwarp.counterfactuals import counterfactuals
from rad.bevwarp.state import State
from rad.discriminator.config import Costs, DenseSettings
from rad.discriminator.dense import Labels, utility
from rad.physics.frames import norm
from rad.physics.jit import kernel, wide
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


def diversity(candidates: Float[np.ndarray, "batch plan 8 2"]) -> Float[np.ndarray, " batch"]:
    """DiffusionDriveV2's: at each point, the mean distance between candidates over their mean
    distance from the ego, at most 1. It is averaged over the points.
    """
    found = np.zeros(len(candidates), np.float32)
    _diversity(np.ascontiguousarray(candidates.transpose(0, 2, 1, 3), np.float32), found)
    return found


@kernel
def _diversity(
    points: Float32[np.ndarray, "batch 8 plan 2"], found: Float32[np.ndarray, " batch"]
) -> None:
    batch, times, count, _ = points.shape
    for i in range(batch):
        for k in range(times):
            at, apart, away = points[i, k], 0.0, 0.0
            for m in range(count):
                away += norm(wide(at[m, 0]), wide(at[m, 1])) / count
                for n in range(m):
                    apart += norm(wide(at[m, 0] - at[n, 0]), wide(at[m, 1] - at[n, 1]))
            if apart > 0:
                found[i] += min(apart / (count * (count - 1) / 2) / away, 1.0) / times
