"""k-means anchors, ordered so that any first few are well spread."""

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

_ITERATIONS = 30
_AXES = (1.0, 0.5)  # or small sideways corrections would take the anchors that braking needs


def anchor_space(samples: Float[Tensor, "*sample 8 2"]) -> Float[Tensor, "*sample 16"]:
    """Normalised residuals as points, whose distances decide which anchor is nearest."""
    return (samples * samples.new_tensor(_AXES)).flatten(-2)


def nearest_anchors(
    anchors: Float[Tensor, "batch anchor 8 2"],
    targets: Float[Tensor, "batch target 8 2"],
    known: Bool[Tensor, "batch target 8 1"],
) -> Int[Tensor, "batch target"]:
    """For each target in turn, the nearest that is still free. An unknown target takes none."""
    distances = anchor_space((anchors[:, None] - targets[:, :, None]) * known[:, :, None])
    taken, nearest = torch.zeros_like(anchors[..., 0, 0]), []
    for each, points in zip(distances.square().sum(-1).unbind(1), known.unbind(1), strict=True):
        nearest.append((each + taken).argmin(1, keepdim=True))
        taken.scatter_(1, nearest[-1], torch.where(points.any(1), torch.inf, 0.0))
    return torch.cat(nearest, dim=1)


def fit_anchors(
    samples: Float[Tensor, "sample 8 2"], count: int, rng: np.random.Generator
) -> Float[Tensor, "anchor 8 2"]:
    centres = k_means(anchor_space(samples), count, rng)
    return centres.view(count, -1, 2) / samples.new_tensor(_AXES)


def k_means(
    points: Float[Tensor, "point axis"], count: int, rng: np.random.Generator
) -> Float[Tensor, "anchor axis"]:
    """Lloyd's k-means from a k-means++ start.

    The commonest anchor comes first, and then each time the farthest from all before it.
    """
    centres = points[rng.integers(len(points))][None]
    for _ in range(count - 1):
        weights = torch.cdist(points, centres).amin(1).double().square().numpy() + 1e-12
        centres = torch.cat(
            [centres, points[rng.choice(len(points), p=weights / weights.sum())][None]]
        )
    for _ in range(_ITERATIONS):
        owner = torch.cdist(points, centres).argmin(1)
        members = owner.bincount(minlength=count)[:, None]
        centres = torch.where(
            members > 0, torch.zeros_like(centres).index_add_(0, owner, points) / members, centres
        )
    order, apart = [int(members.argmax())], torch.cdist(centres, centres).fill_diagonal_(-1.0)
    while len(order) < count:
        order.append(int(apart[order].amin(0).argmax()))
    return centres[order]
