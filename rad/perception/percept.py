"""The part of perception that has no weights, done once for both networks."""

from typing import NamedTuple

import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor

from rad.bevwarp.grid import Grid
from rad.bevwarp.observer import ROUTE_BEHIND, Observation
from rad.perception.lookup import on_route, sample

SPEED_UNIT = 10.0

_STRIP = torch.stack(
    torch.meshgrid(torch.arange(-10.0, 60.0, 2.0), 1.75 * torch.arange(-3, 4), indexing="ij")
)
_ROUTE_SHOWN = slice(ROUTE_BEHIND, ROUTE_BEHIND + 36, 3)

STRIP_CELLS = _STRIP[0].numel()
OWN_SIZE = 2 * 12 + 9


class Percept(NamedTuple):
    seen: Observation
    image: Float[Tensor, "batch channel row column"]
    """The BEV in the precision of matrix products."""
    strip: Float[Tensor, "batch value"]
    """The BEV in a band along the route, where lanes are straight."""
    own: Float[Tensor, "batch value"]
    """The route's shape and the ego's state, scaled to about 1."""


def perceive(seen: Observation, grid: Grid) -> Percept:
    arcs, offsets = _STRIP.to(seen.route.device)
    points = on_route(seen.route, arcs.expand(len(seen.route), -1, -1), offsets)
    strip = rearrange(sample(seen.bev, points, grid), "b c arc offset -> b (c arc offset)")
    kind = seen.bev.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32
    return Percept(seen, seen.bev.to(dtype), strip.to(dtype), _own(seen))


def _own(seen: Observation) -> Tensor:
    route = seen.route[:, _ROUTE_SHOWN]
    here, tangent = route[:, 0], seen.route[:, ROUTE_BEHIND + 1] - route[:, 0]
    known = (seen.speed_limit > 0).float()
    scalars = [
        seen.speed / SPEED_UNIT,
        (-seen.speed).exp(),  # tells standing from creeping
        seen.slip * (seen.speed + 2),
        seen.size[:, 0] / 5,
        seen.speed_limit / SPEED_UNIT,
        known,
        known * ((seen.speed_limit - seen.speed) / 3).clamp(-2, 2),
        here[:, 1],
        tangent[:, 1] * (seen.speed + 2) / 4,
    ]
    shape = route.diff(dim=1, prepend=here[:, None]) / 3
    return torch.cat([shape.flatten(1), torch.stack(scalars, dim=1)], dim=1)
