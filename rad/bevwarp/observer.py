"""What a planner is shown: the BEV map at its pose, its route and its own state."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Float32
from torch import Tensor

from rad.bevwarp.features import FeatureSource, Raster, Viewpoints
from rad.bevwarp.grid import Grid, View
from rad.bevwarp.raster import Poses, rasterise
from rad.bevwarp.signature import RASTER
from rad.bevwarp.state import AGENT, State
from rad.bevwarp.warp import blind_share, bounds, sampling_matrices, warp, windows
from rad.errors import RadError
from rad.physics.frames import frame_at, local_from_world
from rad.physics.jit import kernel
from rad.physics.paths import SPACING, frame_on, value_at
from rad.scenes.pack import Pack, PackTables, clip_of
from rad.scenes.routes import SPEED_LIMIT

ROUTE_POINTS = 64
ROUTE_SPACING = 2.0
ROUTE_BEHIND = 8
"""How many of the route's points lie behind the ego. Point 8 is abreast of it."""

_CACHED_VIEWS = 8  # drawn and warped together on a CPU, so that they stay in its cache


class Observation(NamedTuple):
    """A batch of moments, each in its own ego's frame: x forward, y to the left, in metres."""

    bev: Float[Tensor, "batch channel row column"]
    route: Float[Tensor, "batch 64 2"]
    speed: Float[Tensor, " batch"]
    slip: Float[Tensor, " batch"]
    """The angle from heading to course, which is how steering is held."""
    size: Float[Tensor, "batch 2"]
    speed_limit: Float[Tensor, " batch"]
    """In m/s, or 0 if unknown."""

    def checked(self, grid: Grid, channels: int) -> Observation:
        """As float32 tensors, refusing shapes that do not fit the grid or one another."""
        parts = [torch.as_tensor(part, dtype=torch.float32) for part in self]
        rows = (channels, *grid.shape), (ROUTE_POINTS, 2), (), (), (2,), ()
        for name, part, row in zip(self._fields, parts, rows, strict=True):
            if part.shape != (*parts[0].shape[:1], *row):
                wanted = " x ".join(map(str, ("batch", *row)))
                raise RadError(
                    f"This planner needs a {name} of the shape {wanted}, not {tuple(part.shape)}."
                )
        return Observation(*parts)

    def mirrored(self) -> Observation:
        """With left and right swapped. The grid must reach as far to each side."""
        return self._replace(bev=self.bev.flip(-1), route=mirrored(self.route), slip=-self.slip)


def mirrored(points: Float[Tensor, "*point 2"]) -> Float[Tensor, "*point 2"]:
    return points * points.new_tensor([1, -1])


@dataclass(frozen=True)
class Observer:
    pack: Pack
    grid: Grid
    view: View
    device: torch.device
    features: FeatureSource = field(default_factory=Raster)

    def observe(self, state: State) -> Observation:
        route, ego = map(self._sent, self._describe(state))
        if self.view == "exact" and self.features.signature == RASTER:
            bev = self._sent(rasterise(self.pack, state, poses_of(state), self.grid))
        else:
            bev = self._warped(state)
        return Observation(bev, route, ego[:, 0], ego[:, 1], ego[:, 2:4], ego[:, 4])

    def routes(self, state: State) -> Float32[np.ndarray, "episode 64 2"]:
        return self._describe(state)[0]

    def references(self, state: State) -> Tensor:
        """The whole logged maps, of which observations are warped."""
        poses = self.features.viewpoints(self.pack, state).poses
        return self.features.maps(self.pack, state, poses, self._reference, None)

    def corners(self, state: State) -> Float[np.ndarray, "episode 4 2"]:
        """Of each view, as a column and a row of its reference map, which spans [-1, 1]."""
        grid = self.grid
        x, y = (grid.ahead, -grid.behind), (grid.left, -grid.right)
        corners = np.array([np.repeat(x, 2), (*y, *y[::-1]), np.ones(4)])
        return (replace(self, view="warp")._matrices(state)[1] @ corners).mT

    def blind_share(self, state: State) -> Float[np.ndarray, " episode"]:
        """The share of each episode's cells for which the log has no source."""
        shares = np.zeros(len(state), np.float32)
        if self.view == "warp":
            matrices = self._matrices(state)[1]
            beyond = (np.abs(bounds(matrices, self.grid)) > 1).any(axis=(1, 2))
            shares[beyond] = blind_share(torch.from_numpy(matrices[beyond]), self.grid).numpy()
        return shares

    def _describe(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        routes = np.empty((len(state), ROUTE_POINTS, 2), np.float32)
        own = np.empty((len(state), 5), np.float32)
        _describe(self.pack.tables, np.ascontiguousarray(state), routes, own)
        return routes, own

    def _warped(self, state: State) -> Tensor:
        (poses, ages), matrices = self._matrices(state)
        signature, reference = self.features.signature, self._reference
        needed = windows(matrices, reference, self.grid)
        bev = torch.empty((len(state), signature.observed, *self.grid.shape), device=self.device)
        # An episode shares its frame with the one before, unless either has a world of its own.
        own = state["delays"][..., AGENT].any(axis=1) | (self.view == "exact")
        frames = np.where(own, -2 - np.arange(len(state)), state["step"])
        for rows in _groups(
            state["clip"], frames, _CACHED_VIEWS if self.device.type == "cpu" else len(state)
        ):
            first, each = rows[:, 0], needed[rows]
            window = np.stack([each[..., 0].min(axis=1), each[..., 1].max(axis=1)], axis=-1)
            maps = self.features.maps(self.pack, state[first], poses[first], reference, window)
            views = warp(maps.to(self.device), self._sent(matrices[rows]), self.grid)
            bev[torch.from_numpy(rows), : signature.channels] = views
        if signature != RASTER:
            whole = torch.ones((1, 1, *reference.shape), device=self.device)
            bev[:, -2] = mask = warp(whole, self._sent(matrices)[None], self.grid)[0, :, 0]
            bev[:, -1] = mask * self._sent(ages)[:, None, None]
        return bev

    def _sent(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @property
    def _reference(self) -> Grid:
        return self.features.reference(self.grid)

    def _matrices(self, state: State) -> tuple[Viewpoints, np.ndarray]:
        viewpoints = self.features.viewpoints(self.pack, state)
        if self.view == "exact":
            viewpoints = viewpoints._replace(poses=poses_of(state))
        return viewpoints, sampling_matrices(
            viewpoints.poses, poses_of(state), self._reference, self.grid
        )


def poses_of(state: State) -> Poses:
    return np.stack([state["x"], state["y"], state["heading"]], axis=1)


def _groups(clips: np.ndarray, steps: np.ndarray, views: int) -> Iterator[np.ndarray]:
    """Episodes that share a reference frame, in (frame, rollout) tables of about `views`."""
    starts = np.flatnonzero((np.diff(clips, prepend=-1) != 0) | (np.diff(steps, prepend=-1) != 0))
    lengths = np.diff(starts, append=len(clips))
    for length in np.unique(lengths):
        rows, frames = starts[lengths == length, None] + np.arange(length), max(views // length, 1)
        yield from (rows[first : first + frames] for first in range(0, len(rows), frames))


@kernel
def _describe(
    pack: PackTables,
    state: State,
    routes: Float32[np.ndarray, "episode 64 2"],
    own: Float32[np.ndarray, "episode 5"],
) -> None:
    for i in range(len(state)):
        ego = state[i]
        clip = clip_of(pack, ego.clip)
        route, agent = clip.route, clip.scene.agents[clip.ego]
        frame = frame_at(ego.x, ego.y, ego.heading)
        for k in range(ROUTE_POINTS):
            point = frame_on(route, SPACING, ego.arc + (k - ROUTE_BEHIND) * ROUTE_SPACING)
            routes[i, k, 0], routes[i, k, 1] = local_from_world(frame, point.x, point.y)
        own[i, 0], own[i, 1], own[i, 2], own[i, 3] = ego.speed, ego.slip, agent.length, agent.width
        own[i, 4] = value_at(route, SPACING, ego.arc, SPEED_LIMIT)
