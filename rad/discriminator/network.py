"""The discriminator (RAD-2, eq. 5 to 8)."""

import torch
from einops import einsum
from jaxtyping import Float
from torch import Tensor, nn

from rad.bevwarp.observer import Observation
from rad.bevwarp.raster import CHANNELS
from rad.perception.config import EncoderSettings
from rad.perception.encoder import SPEED_UNIT, SceneEncoder
from rad.perception.layers import CrossAttention, Readout, mlp
from rad.perception.lookup import on_route
from rad.physics.frames import DT
from rad.physics.plans import POINTS, STRIDE, TIMES

_MOTION = 6
_PRIOR = 2.0


def _motion(
    seen: Observation, plans: Float[Tensor, "batch plan 8 2"]
) -> Float[Tensor, "batch plan 8 6"]:
    """Each point's position, speed, mean acceleration so far, and departure from the route."""
    strides = plans.diff(dim=2, prepend=torch.zeros_like(plans[:, :, :1])).square().sum(-1).sqrt()
    arcs, times = strides.cumsum(-1), plans.new_tensor(TIMES)
    acceleration = (arcs - seen.speed[:, None, None] * times) / times**2
    pace = torch.stack([strides / (STRIDE * DT * SPEED_UNIT), acceleration], dim=-1)
    return torch.cat([plans / 30, pace, plans - on_route(seen.route, arcs)], dim=-1)


class TrajectoryEncoder(nn.Module):
    """One Transformer layer over [CLS] and the points. Only the [CLS] row is used, so only it is computed."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(inputs, width // 2)
        self.order = nn.Parameter(0.3 * torch.randn(POINTS, width // 2))
        self.keys = nn.Linear(
            width // 2, 2, bias=False
        )  # two heads, with the [CLS] query folded in
        self.values = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.refine = mlp(width, width, width)

    def forward(
        self, points: Float[Tensor, "batch plan 8 input"], token: Float[Tensor, "batch 1 width"]
    ) -> Tensor:
        points = self.embed(points)
        points = (points + self.order.to(points.dtype)).relu_()
        pooled = einsum(self.keys(points).softmax(2), points, "b m point h, b m point d -> b m h d")
        token = self.norm(token + self.values(pooled.flatten(2)))
        return token + self.refine(token)


class Discriminator(nn.Module):
    """Scores candidates. The paper's score is the sigmoid of the logit returned here.

    Two choices are ours. [CLS] is the navigation token, which holds the ego's state and route. And
    the logit is a learned correction to the generator's confidence, so that training starts from
    the imitation policy and not from a random one.
    """

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        width = settings.width
        self.encoder = SceneEncoder(settings)
        self.trajectory = TrajectoryEncoder(_MOTION + CHANNELS + settings.sampled, width)
        self.agents_to_map = CrossAttention(width, settings.heads)
        self.attentions = nn.ModuleList(CrossAttention(width, settings.heads) for _ in range(4))
        self.fuse = nn.Linear(5 * width, width)
        self.head = Readout(width, 1, bias=False)
        self.prior = nn.Parameter(torch.tensor(_PRIOR))
        nn.init.zeros_(self.head.weight)

    def forward(
        self,
        seen: Observation,
        plans: Float[Tensor, "batch plan 8 2"],
        confidence: Float[Tensor, "batch plan"],
    ) -> Float[Tensor, "batch plan"]:
        scene = self.encoder(seen)
        points = torch.cat([_motion(seen, plans), self.encoder.along(scene, plans)], dim=-1)
        query = self.trajectory(points, scene.navigation)
        agents_on_map = scene.agents + self.agents_to_map(
            scene.agents, self.agents_to_map.remember(scene.map)
        )
        sources = scene.map, scene.bev, scene.agents, agents_on_map
        answers = [
            attend(query, attend.remember(tokens))
            for attend, tokens in zip(self.attentions, sources, strict=True)
        ]
        fused = self.fuse(torch.cat([query, *answers], dim=-1)).relu_()
        return self.head(fused)[..., 0] + self.prior * confidence
