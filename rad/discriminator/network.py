"""The discriminator (RAD-2, eq. 5 to 8)."""

from typing import Any

import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn

from rad.bevwarp.observer import Observation
from rad.bevwarp.raster import CHANNELS
from rad.perception.config import EncoderSettings
from rad.perception.encoder import SceneEncoder
from rad.perception.layers import ColumnLinear, CrossAttention, Readout, mlp
from rad.perception.lookup import on_route
from rad.perception.percept import SPEED_UNIT, Percept
from rad.physics.frames import DT
from rad.physics.plans import POINTS, STRIDE, TIMES

_MOTION = 6
_PRIOR = 1.3  # makes the entropy of the first policy about that of the target


def _motion(
    seen: Observation, plans: Float[Tensor, "batch plan 8 2"]
) -> Float[Tensor, "batch 6 8 plan"]:
    """Each point's position, speed, mean acceleration so far, and departure from the route."""
    points = rearrange(plans, "b plan point xy -> b xy point plan").contiguous()
    moves = points.diff(dim=2, prepend=torch.zeros_like(points[:, :, :1]))
    strides = torch.hypot(moves[:, 0], moves[:, 1])
    arcs, times = strides.cumsum(1), plans.new_tensor(TIMES)[:, None]
    acceleration = (arcs - seen.speed[:, None, None] * times) / times**2
    pace = torch.stack([strides / (STRIDE * DT * SPEED_UNIT), acceleration], dim=1)
    return torch.cat([points / 30, pace, points - on_route(seen.route, arcs).movedim(-1, 1)], dim=1)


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
        self, points: Float[Tensor, "batch input 8 plan"], token: Float[Tensor, "batch 1 width"]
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


class Discriminator(nn.Module):
    """Scores candidates. The paper's score is the sigmoid of the logit returned here.

    Two choices are ours. [CLS] is the navigation token, which holds the ego's state and route. And
    the logit is a learned correction to the generator's confidence, so that training starts from
    the imitation policy and not from a random one.
    """

    attentions: Any

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        width = settings.width
        self.encoder = SceneEncoder(settings)
        self.to_bev_tokens = nn.Conv2d(settings.channels, width, (4, 2), (4, 2))
        self.trajectory = TrajectoryEncoder(_MOTION + CHANNELS + settings.sampled, width)
        self.agents_to_map = CrossAttention(width, settings.heads)
        self.attentions = nn.ModuleList(CrossAttention(width, settings.heads) for _ in range(4))
        self.fuse = nn.Linear(5 * width, width)
        self.head = Readout(width, 1, bias=False)
        self.prior = nn.Parameter(torch.tensor(_PRIOR))
        nn.init.zeros_(self.head.weight)

    def forward(
        self,
        percept: Percept,
        plans: Float[Tensor, "batch plan 8 2"],
        confidence: Float[Tensor, "batch plan"],
    ) -> Float[Tensor, "batch plan"]:
        scene = self.encoder(percept)
        under = self.encoder.along(scene, plans)
        points = torch.cat([_motion(percept.seen, plans).to(under.dtype), under], dim=1)
        query = self.trajectory(points, scene.navigation)
        agents_on_map = scene.agents + self.agents_to_map(
            scene.agents, self.agents_to_map.remember(scene.map)
        )
        bev = self.to_bev_tokens(scene.features).flatten(2).mT
        sources = scene.map, bev, scene.agents, agents_on_map
        answers = [
            attend(query, attend.remember(tokens))
            for attend, tokens in zip(self.attentions, sources, strict=True)
        ]
        fused = self.fuse(torch.cat([query, *answers], dim=-1)).relu_()
        return self.head(fused)[..., 0] + self.prior * confidence
