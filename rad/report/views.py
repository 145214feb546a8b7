"""The BEV at each decision of an episode, as pictures: the logged map, and what the planner saw."""

import math
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float, Int, UInt8
from torch import Tensor

from rad.bevwarp.observer import Observer
from rad.bevwarp.raster import Channel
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


def observed(observer: Observer, clip: int, episode: Episode) -> Views:
    state = logged_state(observer.pack, np.full(len(episode.poses), clip), episode.decided_at)
    state["x"], state["y"], state["heading"], _ = episode.poses.T
    corners = (observer.corners(state)[..., ::-1] * (1, -1) + 1) / 2
    title = "warped BEV" if observer.view == "warp" else "exact BEV"
    return Views(_pictures(observer.observe(state).bev), corners, title)


def references(observer: Observer, clip: int, steps: Int[np.ndarray, " decision"]) -> Pictures:
    state = logged_state(observer.pack, np.full(len(steps), clip), steps)
    return _pictures(observer.references(state))


def _pictures(maps: Float[Tensor, "decision channel row column"]) -> Pictures:
    if (factor := math.ceil(max(maps.shape[2:]) / _WIDEST)) > 1:
        maps = F.avg_pool2d(maps, factor)
    colours = (_MIX @ maps.flatten(2)).add_(_DARK).clamp_(0, 255).byte().numpy()
    return rearrange(colours, "d rgb (x y) -> d y x rgb", x=maps.shape[2])[:, ::-1]
