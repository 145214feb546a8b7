"""A scorer and a generator of your own.

rad ablate out=studies/mine study=reranking \
    chooser=examples.reranking:clearance generator=examples.reranking:lattice
"""

import numpy as np
import torch

import rad
from rad.bevwarp.grid import Grid
from rad.bevwarp.raster import Channel
from rad.perception.lookup import on_route, sample

TIMES = 0.5 * torch.arange(1, 9)


def clearance() -> rad.Scorer:
    """Trust the generator, unless a plan is where another agent is forecast to be."""

    def score(seen: rad.Observation, candidates: rad.Candidates) -> torch.Tensor:
        at_each_second = candidates.plans[:, :, 1:6:2]
        forecasts = sample(seen.bev, at_each_second, Grid())[:, Channel.AGENTS_IN_1S :]
        overlap = forecasts.diagonal(dim1=1, dim2=3).sum(-1)
        return candidates.confidence - 10 * overlap

    return score


def lattice() -> rad.Generator:
    """Constant accelerations along the route. It prefers gentle ones."""

    def generate(seen: rad.Observation, seeds: np.ndarray, count: int):
        accelerations = torch.linspace(-6, 2, count).to(seen.speed)
        middles = TIMES.to(seen.speed) - 0.25
        speeds = (seen.speed[:, None, None] + accelerations[:, None] * middles).clamp(min=0)
        plans = on_route(seen.route, 0.5 * speeds.cumsum(dim=-1))
        return plans, -accelerations.abs().expand(len(seeds), -1)

    return generate
