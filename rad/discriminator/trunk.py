"""What every scorer makes of a candidate in its scene (RAD-2, eq. 5 to 7)."""

from typing import Any

import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn

from rad.bevwarp.grid import Grid
from rad.bevwarp.observer import Observation
from rad.perception.config import EncoderSettings
from rad.perception.encoder import SceneEncoder
from rad.perception.layers import ColumnLinear, CrossAttention, mlp
from rad.perception.lookup import on_route, sample
from rad.perception.percept import SPEED_UNIT, Percept
from rad.physics.frames import DT
from rad.physics.plans import POINTS, STRIDE, TIMES

_MOTION = 7
# Places around a car, as ahead + aside * 1j: a share of its half size, plus a gap in metres. They
# are its centre, its corners, and a little beyond its ends and sides.
_BODY = torch.tensor([0, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j, 1, -1, 1j, -1j])
_GAPS = torch.tensor([0, 0, 0, 0, 0, 2.5, -2.5, 0.8j, -0.8j])


def _motion(
    seen: Observation, plans: Float[Tensor, "batch plan 8 2"]
) -> Float[Tensor, "batch 7 8 plan"]:
    """Each point's position, speed, acceleration then and so far, and departure from the route."""
    points = rearrange(plans, "b plan point xy -> b xy point plan").contiguous()
    moves = points.diff(dim=2, prepend=torch.zeros_like(points[:, :, :1]))
    strides = torch.hypot(moves[:, 0], moves[:, 1])
    arcs, times = strides.cumsum(1), plans.new_tensor(TIMES)[:, None]
    acceleration = (arcs - seen.speed[:, None, None] * times) / times**2
    speeds = strides / (STRIDE * DT)
    gains = speeds.diff(dim=1, prepend=seen.speed[:, None, None].expand_as(speeds[:, :1]))
    pace = torch.stack([speeds / SPEED_UNIT, gains, acceleration], dim=1)
    return torch.cat([points / 30, pace, points - on_route(seen.route, arcs).movedim(-1, 1)], dim=1)


def _footprints(
    seen: Observation, plans: Float[Tensor, "batch plan 8 2"], grid: Grid
) -> Float[Tensor, "batch channel plan place"]:
    """The BEV under and around the ego's body, at each point of each plan."""
    points = torch.view_as_complex(plans.contiguous())
    moves = points.diff(dim=2, prepend=torch.zeros_like(points[..., :1]))
    headings = (moves + 0.05 * points.sgn() + 0.01).sgn()  # a car that has stopped keeps facing on
    body = torch.view_as_complex(torch.view_as_real(_BODY.to(points)) * seen.size[:, None] / 2)
    places = points[..., None] + headings[..., None] * (body + _GAPS.to(points))[:, None, None]
    return sample(seen.bev, torch.view_as_real(places.flatten(2)), grid)


class TrajectoryEncoder(nn.Module):
    """One Transformer layer over [CLS] and the points.

    Only the [CLS] row of its output is used, so only that is computed.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        inner = width // 2
        self.embed = ColumnLinear(inputs, inner, bias=False)
        self.order = nn.Parameter(0.3 * torch.randn(inner, POINTS, 1))
        self.keys = ColumnLinear(inner, 2, bias=False)  # two heads, with the [CLS] query folded in
        self.values = nn.Linear(inner, width)
        self.norm = nn.LayerNorm(width)
        self.refine = mlp(width, width, width)

    def forward(
        self, points: Float[Tensor, "batch input 8 plan"], token: Float[Tensor, "batch plan width"]
    ) -> Float[Tensor, "batch plan width"]:
        order = self.order.to(points.dtype).expand(-1, -1, points.shape[-1]).flatten(1)
        embedded = self.embed(points.flatten(2)).add_(order).relu_()
        weights = rearrange(
            self.keys(embedded), "b h (point m) -> b h 1 point m", point=POINTS
        ).softmax(3)
        values = rearrange(embedded, "b (h d) (point m) -> b h d point m", h=2, point=POINTS)
        pooled = rearrange((weights * values).sum(3), "b h d m -> b m (h d)")
        token = self.norm(token + self.values(pooled))
        return token + self.refine(token)


class Trunk(nn.Module):
    """[CLS] is our choice: the navigation token, which holds the ego's state and route, plus a
    digest of what lies under the whole plan.
    """

    attentions: Any

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        width = settings.width
        self.encoder = SceneEncoder(settings)
        self.to_bev_tokens = nn.Conv2d(settings.channels, width, (4, 2), (4, 2))
        self.digest = mlp(POINTS * (len(_BODY) * settings.inputs + _MOTION) + 1, 2 * width, width)
        self.trajectory = TrajectoryEncoder(_MOTION + settings.inputs + settings.sampled, width)
        self.agents_to_map = CrossAttention(width, settings.heads)
        self.attentions = nn.ModuleList(CrossAttention(width, settings.heads) for _ in range(4))
        self.fuse = nn.Linear(5 * width, width)

    def describe(
        self,
        percept: Percept,
        plans: Float[Tensor, "batch plan 8 2"],
        confidence: Float[Tensor, "batch plan"],
    ) -> Float[Tensor, "batch plan width"]:
        scene = self.encoder(percept)
        under = self.encoder.along(scene, plans)
        motion = _motion(percept.seen, plans).to(under.dtype)
        footprints = _footprints(percept.seen, plans, self.encoder.grid).to(under.dtype)
        doubt = (confidence - confidence.amax(dim=1, keepdim=True)).to(under.dtype)
        whole = [footprints.transpose(1, 2).flatten(2), motion.flatten(1, 2).mT, doubt[..., None]]
        token = scene.navigation + self.digest(torch.cat(whole, dim=-1))
        query = self.trajectory(torch.cat([motion, under], dim=1), token)
        agents_on_map = scene.agents + self.agents_to_map(
            scene.agents, self.agents_to_map.remember(scene.map)
        )
        bev = self.to_bev_tokens(scene.features).flatten(2).mT
        sources = scene.map, bev, scene.agents, agents_on_map
        answers = [
            attend(query, attend.remember(tokens))
            for attend, tokens in zip(self.attentions, sources, strict=True)
        ]
        return self.fuse(torch.cat([query, *answers], dim=-1)).relu_()
