"""The space in which the generator works (our choice; DiffusionDrive works in x and y).

A plan is held as its departure from carrying on at the present speed and distance from the route:
metres along the route, and metres to its left. The same anchors then mean "brake", "speed up" and
"change lane" at every speed and in every bend.
"""

import numpy as np
import torch
from jaxtyping import Float, Float32
from torch import Tensor

from rad.bevwarp.observer import ROUTE_BEHIND, ROUTE_SPACING, Observation
from rad.perception.lookup import on_route
from rad.physics.jit import kernel, wide
from rad.physics.paths import locate
from rad.physics.plans import TIMES


def _coasting(seen: Observation) -> tuple[Float[Tensor, "batch 8"], Float[Tensor, "batch 1"]]:
    """The arcs and the offset that a residual of 0 stands for."""
    here = seen.route[:, ROUTE_BEHIND]
    tangent = (seen.route[:, ROUTE_BEHIND + 1] - here) / ROUTE_SPACING
    offset = tangent[:, 1] * here[:, 0] - tangent[:, 0] * here[:, 1]
    return seen.speed[:, None] * seen.speed.new_tensor(TIMES), offset[:, None]


def coasted(seen: Observation) -> Float[Tensor, "batch 8 2"]:
    """How far along the route, and to its left, a residual of 0 takes the ego."""
    arcs = _coasting(seen)[0]
    return torch.stack([arcs, torch.zeros_like(arcs)], dim=-1)


def plans_from(
    residuals: Float[Tensor, "batch plan 8 2"], seen: Observation
) -> Float[Tensor, "batch plan 8 2"]:
    """Plans that a car could drive: they never reverse, and move aside only as they advance."""
    arcs, offset = _coasting(seen)
    arcs = (arcs[:, None] + residuals[..., 0]).clamp_(min=0).cummax(-1).values
    return on_route(
        seen.route, arcs, offset[:, None] + residuals[..., 1].clamp(-arcs / 2, arcs / 2)
    )


def residuals_from(
    plans: Float[Tensor, "batch 8 2"], seen: Observation
) -> Float[Tensor, "batch 8 2"]:
    located = np.empty(plans.shape, np.float32)
    _locate_plans(seen.route.cpu().numpy(), plans.contiguous().cpu().numpy(), located)
    arcs, offset = _coasting(seen)
    return plans.new_tensor(located) - torch.stack([arcs, offset.expand_as(arcs)], dim=-1)


@kernel
def _locate_plans(
    routes: Float32[np.ndarray, "batch 64 2"],
    plans: Float32[np.ndarray, "batch 8 2"],
    out: Float32[np.ndarray, "batch 8 2"],
) -> None:
    for i in range(len(plans)):
        arc = abreast = ROUTE_BEHIND * ROUTE_SPACING
        for k in range(plans.shape[1]):
            found, offset = locate(
                routes[i], ROUTE_SPACING, wide(plans[i, k, 0]), wide(plans[i, k, 1]), arc
            )
            arc = max(arc, found)
            out[i, k, 0], out[i, k, 1] = arc - abreast, offset
