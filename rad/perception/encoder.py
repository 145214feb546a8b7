"""The scene encoder (RAD-2, eq. 1 and 2): an observation to BEV, map, agent and navigation tokens."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn

from rad.bevwarp.labels import SECTORS
from rad.bevwarp.observer import ROUTE_BEHIND, Observation
from rad.bevwarp.raster import CHANNELS
from rad.perception.config import EncoderSettings
from rad.perception.layers import Readout, mlp
from rad.perception.lookup import on_route, sample

_MAP_TOKENS = 4
_STRIP_ARCS = torch.arange(-16.0, 60.0, 2.0)
_STRIP_OFFSETS = torch.tensor([-5.25, -3.5, -1.75, 0.0, 1.75, 3.5, 5.25])
_ROUTE_SHOWN = slice(ROUTE_BEHIND, ROUTE_BEHIND + 36, 3)
_AGENT_UNITS = (10.0, 3.0, 5.0, 5.0)  # typical sizes of x, y, vx and vy
SPEED_UNIT = 10.0


class SceneTokens(NamedTuple):
    """A scene, encoded once for all candidates and denoising steps."""

    raw: Float[Tensor, "batch channel row column"]
    features: Float[Tensor, "batch sampled height width"]
    bev: Float[Tensor, "batch token width"]
    map: Float[Tensor, "batch 4 width"]
    agents: Float[Tensor, "batch sector width"]
    navigation: Float[Tensor, "batch 1 width"]


class SceneEncoder(nn.Module):
    strip_arcs: Tensor
    strip_offsets: Tensor

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.grid = settings.grid
        channels, width, patch = settings.channels, settings.width, settings.patch
        rows, columns = (cells // patch for cells in settings.grid.shape)
        self.patches = nn.Conv2d(CHANNELS, channels, patch, patch)
        self.place = nn.Parameter(0.1 * torch.randn(channels, rows, columns))
        self.convolutions = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, padding=1) for _ in range(settings.convolutions)
        )
        self.to_sampled = nn.Linear(channels, settings.sampled)
        self.to_bev_tokens = nn.Linear(4 * channels, width)

        # Each map or agent token is a learned query that pools the feature map.
        slots = _MAP_TOKENS + SECTORS
        self.slot_keys = nn.Linear(channels, slots, bias=False)
        self.slot_places = nn.Parameter(torch.zeros(slots, rows * columns))
        self.slot_names = nn.Parameter(0.1 * torch.randn(slots, channels))
        self.to_map_tokens = mlp(channels, width, width)
        self.to_agent_tokens = mlp(channels, width, width)
        self.agent_head = Readout(width, 5)

        # The navigation token reads the BEV in a strip along the route, where lanes are straight.
        arcs, offsets = torch.meshgrid(_STRIP_ARCS, _STRIP_OFFSETS, indexing="ij")
        self.register_buffer("strip_arcs", arcs.contiguous(), persistent=False)
        self.register_buffer("strip_offsets", offsets.contiguous(), persistent=False)
        self.strip = nn.Linear(arcs.numel() * CHANNELS, 2 * width)
        self.own = mlp(2 * 12 + 9, 2 * width, 2 * width)
        self.to_navigation = mlp(2 * width, 2 * width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, seen: Observation) -> SceneTokens:
        features = (self.patches(seen.bev) + self.place.to(seen.bev.dtype)).relu_()
        features = features.contiguous(memory_format=torch.channels_last)
        for convolution in self.convolutions:
            features = features + convolution(features).relu_()
        cells = rearrange(features, "b c h w -> b (h w) c")
        sampled = rearrange(self.to_sampled(cells), "b (h w) c -> b c h w", h=features.shape[2])
        blocks = rearrange(features, "b c (h i) (w j) -> b (h w) (i j c)", i=2, j=2)
        slots = (self.slot_keys(cells).mT + self.slot_places).softmax(-1) @ cells + self.slot_names
        return SceneTokens(
            raw=seen.bev,
            features=sampled.float(),
            bev=self.to_bev_tokens(blocks),
            map=self.to_map_tokens(slots[:, :_MAP_TOKENS]),
            agents=self.to_agent_tokens(slots[:, _MAP_TOKENS:]),
            navigation=self._navigation(seen)[:, None],
        )

    def along(
        self, scene: SceneTokens, plans: Float[Tensor, "batch plan 8 2"]
    ) -> Float[Tensor, "batch plan 8 channel"]:
        """The BEV's own channels and the learned ones, under each point of each plan."""
        return torch.cat(
            [sample(maps, plans, self.grid) for maps in (scene.raw, scene.features)], dim=-1
        )

    def agent_loss(self, scene: SceneTokens, nearest: Float[Tensor, "batch sector 5"]) -> Tensor:
        """Teach each agent token to find the nearest agent in its sector, and its velocity."""
        guess, present = self.agent_head(scene.agents), nearest[..., 0]
        errors = (
            (guess[..., 1:] - nearest[..., 1:] / nearest.new_tensor(_AGENT_UNITS)).abs().mean(-1)
        )
        return (
            F.binary_cross_entropy_with_logits(guess[..., 0], present) + (errors * present).mean()
        )

    def _navigation(self, seen: Observation) -> Float[Tensor, "batch width"]:
        points = on_route(
            seen.route, self.strip_arcs.expand(len(seen.route), -1, -1), self.strip_offsets
        )
        strip = sample(seen.bev, points, self.grid)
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
        own = torch.cat(
            [
                (route.diff(dim=1, prepend=here[:, None]) / 3).flatten(1),
                torch.stack(scalars, dim=1),
            ],
            dim=1,
        )
        hidden = self.strip(rearrange(strip, "b arc offset c -> b (c arc offset)")) + self.own(own)
        return self.norm(self.to_navigation(hidden.relu_()))
