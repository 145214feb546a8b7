"""Decoding vehicles' boxes from a BEV map, as CenterNet does: a peak at each centre."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from rad.bevwarp.grid import Grid
from rad.bevwarp.warp import cell_centres

Boxes = Float[Tensor, "box 5"]
"""x, y, heading, length and width, in the ego's frame."""

_PEAK = 1.0  # metres; the standard deviation of a centre's bump
_NEAR = 1.5  # cells within this of a centre learn its box
_SIZE_UNIT = 4.0


class Targets(NamedTuple):
    heat: Float[Tensor, "batch row column"]
    values: Float[Tensor, "batch 6 row column"]
    """The way to the nearest centre, the cosine and sine of twice its heading, and its size."""
    near: Float[Tensor, "batch row column"]


def box_targets(views: list[Boxes], grid: Grid) -> Targets:
    centres, parts = cell_centres(grid), []
    for boxes in views:
        boxes = torch.cat([boxes, torch.full((1, 5), 1e3)])  # so that an empty view has a nearest
        distance, nearest = torch.cdist(centres, boxes[:, :2]).min(dim=-1)
        box = boxes[nearest]
        turn = torch.stack([(2 * box[..., 2]).cos(), (2 * box[..., 2]).sin()], dim=-1)
        values = torch.cat([box[..., :2] - centres, turn, box[..., 3:] / _SIZE_UNIT], dim=-1)
        near = (distance < max(_NEAR, grid.cell)).float()
        parts.append(((-((distance / _PEAK) ** 2) / 2).exp(), values.movedim(-1, 0) * near, near))
    return Targets(*map(torch.stack, zip(*parts, strict=True)))


class BoxHead(nn.Sequential):
    def __init__(self, channels: int, width: int = 16) -> None:
        super().__init__(
            nn.Conv2d(channels, width, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, padding=2, dilation=2),
            nn.ReLU(),
            nn.Conv2d(width, 7, 1),
        )

    def loss(self, maps: Float[Tensor, "batch channel row column"], targets: Targets) -> Tensor:
        out = self(maps).float()
        heat = F.binary_cross_entropy_with_logits(out[:, 0] - 4, targets.heat, reduction="sum")
        errors = (out[:, 1:] - targets.values).abs().sum(1) * targets.near
        return (heat + errors.sum() / 2) / targets.near.sum().clamp(min=1)

    @torch.no_grad()
    def decode(self, maps: Float[Tensor, "batch channel row column"], grid: Grid) -> list[Boxes]:
        """Headings are known only up to a half turn."""
        out = self(maps).float()
        heat = out[:, 0] - 4
        peaks = (heat == F.max_pool2d(heat, 3, 1, 1)) & (heat > -math.log(2))
        values = out[:, 1:].movedim(1, -1)
        heading = torch.atan2(values[..., 3:4], values[..., 2:3]) / 2
        boxes = torch.cat(
            [cell_centres(grid) + values[..., :2], heading, _SIZE_UNIT * values[..., 4:]], -1
        )
        return [each[found] for each, found in zip(boxes, peaks, strict=True)]
