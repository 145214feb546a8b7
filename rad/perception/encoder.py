"""The scene encoder (RAD-2, eq. 1 and 2): a percept to BEV, map, agent and navigation tokens."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn

from rad.bevwarp.labels import SECTORS
from rad.bevwarp.observer import Observation
from rad.bevwarp.signature import RASTER
from rad.perception.config import EncoderSettings
from rad.perception.layers import Readout, mlp
from rad.perception.lookup import sample
from rad.perception.percept import OWN_SIZE, STRIP_CELLS, Percept, perceive
from rad.perception.stem import Stem

_MAP_TOKENS = 4
_AGENT_UNITS = (10.0, 3.0, 5.0, 5.0)  # typical sizes of x, y, vx and vy


class SceneTokens(NamedTuple):
    """A scene, encoded once for all candidates and denoising steps."""

    bev: Float[Tensor, "batch channel row column"]
    features: Float[Tensor, "batch feature height width"]
    sampled: Float[Tensor, "batch sampled height width"]
    map: Float[Tensor, "batch 4 width"]
    agents: Float[Tensor, "batch sector width"]
    navigation: Float[Tensor, "batch 1 width"]


class SceneEncoder(nn.Module):
    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.grid = settings.grid
        channels, width, patch = settings.channels, settings.width, settings.patch
        rows, columns = (cells // patch for cells in settings.grid.shape)
        self.patches = nn.Conv2d(settings.inputs, channels, patch, patch)
        self.place = nn.Parameter(0.1 * torch.randn(channels, rows, columns))
        self.convolutions = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, padding=1) for _ in range(settings.convolutions)
        )

        # Each map or agent token is a learned query that pools the feature map.
        slots = _MAP_TOKENS + SECTORS
        self.outputs = (settings.sampled, slots)
        self.project = nn.Parameter(torch.randn(sum(self.outputs), channels) / channels**0.5)
        self.slot_places = nn.Parameter(torch.zeros(slots, rows * columns))
        self.slot_names = nn.Parameter(0.1 * torch.randn(slots, channels))
        self.to_map_tokens = mlp(channels, width, width)
        self.to_agent_tokens = mlp(channels, width, width)
        self.agent_head = Readout(width, 5)

        self.strip = nn.Linear(STRIP_CELLS * settings.inputs, 2 * width)
        self.own = mlp(OWN_SIZE, 2 * width, 2 * width)
        self.to_navigation = mlp(2 * width, 2 * width, width)
        self.norm = nn.LayerNorm(width)
        own = settings.features != RASTER
        self.stem = Stem(settings.features.channels, settings.projected) if own else None

    def perceive(self, seen: Observation) -> Percept:
        """Without a stem this has no weights, so both networks can share it."""
        return perceive(seen._replace(bev=self.stem(seen.bev)) if self.stem else seen, self.grid)

    def forward(self, percept: Percept) -> SceneTokens:
        features = self.patches(percept.image)
        features = features.add_(self.place.to(features.dtype)).relu_()
        for convolution in self.convolutions:
            features = convolution(features).add_(features).relu_()
        cells = features.flatten(2)
        project = self.project.to(cells.dtype).expand(len(cells), -1, -1)
        sampled, keys = torch.bmm(project, cells).split(self.outputs, dim=1)
        slots = (keys + self.slot_places.to(keys.dtype)).softmax(-1) @ cells.mT + self.slot_names
        navigation = (self.strip(percept.strip) + self.own(percept.own)).relu_()
        return SceneTokens(
            bev=percept.seen.bev,
            features=features,
            sampled=sampled.float().unflatten(2, features.shape[2:]),
            map=self.to_map_tokens(slots[:, :_MAP_TOKENS]),
            agents=self.to_agent_tokens(slots[:, _MAP_TOKENS:]),
            navigation=self.norm(self.to_navigation(navigation))[:, None],
        )

    def along(
        self, scene: SceneTokens, plans: Float[Tensor, "batch plan 8 2"]
    ) -> Float[Tensor, "batch channel 8 plan"]:
        """The BEV's own channels and the learned ones, under each point of each plan."""
        points = rearrange(plans, "b plan point xy -> b point plan xy")
        return torch.cat(
            [
                sample(maps, points, self.grid).to(scene.features.dtype)
                for maps in (scene.bev, scene.sampled)
            ],
            dim=1,
        )

    def agent_loss(self, scene: SceneTokens, nearest: Float[Tensor, "batch sector 9"]) -> Tensor:
        """Teach each agent token to find the nearest agent in its sector, and its velocity."""
        guess, present = self.agent_head(scene.agents), nearest[..., 0]
        errors = guess[..., 1:] - nearest[..., 1:5] / nearest.new_tensor(_AGENT_UNITS)
        found = F.binary_cross_entropy_with_logits(guess[..., 0], present)
        return found + (errors.abs().mean(-1) * present).mean()
