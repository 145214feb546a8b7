"""Looking things up by position: points along the route, and map values under points."""

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float
from torch import Tensor

from rad.bevwarp.grid import Grid
from rad.bevwarp.observer import ROUTE_BEHIND, ROUTE_POINTS, ROUTE_SPACING


def on_route(
    route: Float[Tensor, "batch 64 2"],
    arcs: Float[Tensor, "batch ..."],
    offsets: Tensor | float = 0.0,
) -> Float[Tensor, "batch ... 2"]:
    """The points `arcs` along the route from abreast of the ego, and `offsets` to its left."""
    line = torch.view_as_complex(route)
    place = arcs.flatten(1) / ROUTE_SPACING + ROUTE_BEHIND
    index = place.long().clamp_(0, ROUTE_POINTS - 2)
    start, stride = (table.gather(1, index).view(arcs.shape) for table in (line, line.diff()))
    share = (place - index).view(arcs.shape)
    return torch.view_as_real(
        start + stride * torch.complex(share, torch.zeros_like(share) + offsets / ROUTE_SPACING)
    )


def sample(
    maps: Float[Tensor, "batch channel row column"],
    points: Float[Tensor, "batch a b 2"],
    grid: Grid,
) -> Float[Tensor, "batch channel a b"]:
    """Bilinear samples, in float32, of maps of any resolution that cover `grid`."""
    (x, y), (length, width) = grid.centre, grid.span
    where = torch.stack(
        [(points[..., 1] - y) * (2 / width), (points[..., 0] - x) * (2 / length)], dim=1
    )
    where = rearrange(where, "batch xy a b -> batch 1 (a b) xy")
    values = F.grid_sample(maps.float(), where, align_corners=False)
    return rearrange(values, "batch c 1 (a b) -> batch c a b", a=points.shape[1])
