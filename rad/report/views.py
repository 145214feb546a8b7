"""The BEV at each decision of an episode, as pictures: the logged map, and what the planner saw."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float, Int, UInt8
from torch import Tensor

from rad.bevwarp.observer import Observer
from rad.bevwarp.raster import Channel
from rad.bevwarp.signature import RASTER, Signature
from rad.bevwarp.state import logged_state
from rad.evaluation.recording import Episode

Pictures = UInt8[np.ndarray, "decision height width 3"]
"""Forward is to the right."""

_COLOURS = {
    Channel.LANES: (42, 48, 60),
    Channel.EDGES: (90, 96, 106),
    Channel.STOP_LINES: (220, -130, -20),
    Channel.AGENTS_BEFORE: (0, 30, 110),
    Channel.AGENTS: (190, 200, 150),
    Channel.AGENTS_IN_1S: (130, 85, 0),
    Channel.AGENTS_IN_2S: (100, 40, 0),
    Channel.AGENTS_IN_3S: (70, 0, 30),
}
_MIX = torch.tensor([_COLOURS[channel] for channel in Channel], dtype=torch.float32).T
_DARK = torch.tensor([16.0, 20.0, 28.0])[:, None]
_WIDEST = 192  # cells; a finer grid is pooled


class Views(NamedTuple):
    observed: Pictures
    corners: Float[np.ndarray, "decision 4 2"]
    """Where each lies on its reference, in shares of that picture's width and height."""
    title: str


class Palette(NamedTuple):
    """A linear map from channels to colours."""

    mix: Float[Tensor, "3 channel"]
    base: Float[Tensor, "3 1"]

    @classmethod
    def of(cls, maps: Float[Tensor, "decision channel row column"], features: Signature) -> Self:
        """The raster's own, or the first three principal components of these maps."""
        if features == RASTER:
            return cls(_MIX, _DARK)
        cells = maps[:, :, ::2, ::2].movedim(1, 0).flatten(1)
        sizes, axes = torch.linalg.eigh(cells.cov().view(len(cells), -1))
        strongest = torch.arange(-1, -4, -1).clamp(min=-len(cells))
        mix = 30 * (axes / (sizes.clamp(min=0).sqrt() + 1e-6))[:, strongest].T
        return cls(mix, 90 - mix @ cells.mean(1, keepdim=True))

    def pictures(self, maps: Float[Tensor, "decision channel row column"]) -> Pictures:
        """A channel beyond the palette's is a mask, outside of which all is black."""
        if (factor := math.ceil(max(maps.shape[2:]) / _WIDEST)) > 1:
            maps = F.avg_pool2d(maps, factor)
        cells, others = maps.flatten(2).tensor_split([self.mix.shape[1]], dim=1)
        base = self.base * others[:, :1] if others.numel() else self.base
        colours = (self.mix @ cells).add_(base).clamp_(0, 255).byte().numpy()
        return rearrange(colours, "d rgb (x y) -> d y x rgb", x=maps.shape[2])[:, ::-1]


def observed(observer: Observer, clip: int, episode: Episode, palette: Palette) -> Views:
    state = logged_state(observer.pack, np.full(len(episode.poses), clip), episode.decided_at)
    state["x"], state["y"], state["heading"], _ = episode.poses.T
    slots = episode.delays.shape[1]
    state["reactive"], state["delays"][:, :slots] = slots > 0, episode.delays
    corners = (observer.corners(state)[..., ::-1] * (1, -1) + 1) / 2
    title = "warped BEV" if observer.view == "warp" else "exact BEV"
    return Views(palette.pictures(observer.observe(state).bev), corners, title)


def references(observer: Observer, clip: int, steps: Int[np.ndarray, " decision"]) -> Tensor:
    """Of the logged traffic."""
    return observer.references(logged_state(observer.pack, np.full(len(steps), clip), steps))
