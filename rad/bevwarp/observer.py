"""What a planner is shown: the BEV map at its pose, its route and its own state."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Float32
from torch import Tensor

from rad.bevwarp.grid import Grid, View
from rad.bevwarp.raster import CHANNELS, Poses, rasterise
from rad.bevwarp.state import State
from rad.bevwarp.warp import blind_share, bounds, sampling_matrices, warp, windows
from rad.errors import RadError
from rad.physics.frames import frame_at, local_from_world
from rad.physics.jit import kernel, wide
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

    def checked(self, grid: Grid) -> "Observation":
        """As float32 tensors, refusing shapes that do not fit the grid or one another."""
        parts = [torch.as_tensor(part, dtype=torch.float32) for part in self]
        rows = (CHANNELS, *grid.shape), (ROUTE_POINTS, 2), (), (), (2,), ()
        for name, part, row in zip(self._fields, parts, rows, strict=True):
            if part.shape != (*parts[0].shape[:1], *row):
                wanted = " x ".join(map(str, ("batch", *row)))
                raise RadError(
                    f"This planner needs a {name} of the shape {wanted}, not {tuple(part.shape)}."
                )
        return Observation(*parts)

    def mirrored(self) -> "Observation":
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

    def observe(self, state: State) -> Observation:
        route, ego = map(self._sent, self._describe(state))
        bev = self._warped(state) if self.view == "warp" else self._exact(state)
        return Observation(bev, route, ego[:, 0], ego[:, 1], ego[:, 2:4], ego[:, 4])

    def routes(self, state: State) -> Float32[np.ndarray, "episode 64 2"]:
        return self._describe(state)[0]

    def references(self, state: State) -> Tensor:
        """The whole logged maps, of which observations are warped."""
        logged, grid = self._matrices(state)[0], self.grid.reference()
        return self._sent(rasterise(self.pack, state["clip"], state["step"], logged, grid))

    def corners(self, state: State) -> Float[np.ndarray, "episode 4 2"]:
        """Of each view, as a column and a row of its reference map, which spans [-1, 1]."""
        grid = self.grid
        x, y = (grid.ahead, -grid.behind), (grid.left, -grid.right)
        corners = np.array([np.repeat(x, 2), (*y, *y[::-1]), np.ones(4)])
        return (self._matrices(state)[1] @ corners).mT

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

    def _exact(self, state: State) -> Tensor:
        return self._sent(
            rasterise(self.pack, state["clip"], state["step"], _poses(state), self.grid)
        )

    def _warped(self, state: State) -> Tensor:
        clips, steps, reference = state["clip"], state["step"], self.grid.reference()
        logged, matrices = self._matrices(state)
        needed = windows(matrices, reference, self.grid)
        bev = torch.empty((len(state), CHANNELS, *self.grid.shape), device=self.device)
        for rows in _groups(
            clips, steps, _CACHED_VIEWS if self.device.type == "cpu" else len(state)
        ):
            first, each = rows[:, 0], needed[rows]
            window = np.stack([each[..., 0].min(axis=1), each[..., 1].max(axis=1)], axis=-1)
            frames = rasterise(
                self.pack, clips[first], steps[first], logged[first], reference, window
            )
            bev[torch.from_numpy(rows)] = warp(
                self._sent(frames), self._sent(matrices[rows]), self.grid
            )
        return bev

    def _sent(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _matrices(self, state: State) -> tuple[Poses, np.ndarray]:
        logged = np.empty((len(state), 3))
        _logged_poses(self.pack.tables, np.ascontiguousarray(state), logged)
        return logged, sampling_matrices(logged, _poses(state), self.grid.reference(), self.grid)


def _poses(state: State) -> Poses:
    return np.stack([state["x"], state["y"], state["heading"]], axis=1)


def _groups(clips: np.ndarray, steps: np.ndarray, views: int) -> Iterator[np.ndarray]:
    """Episodes that share a reference frame, in (frame, rollout) tables of about `views`."""
    starts = np.flatnonzero((np.diff(clips, prepend=-1) != 0) | (np.diff(steps, prepend=-1) != 0))
    lengths = np.diff(starts, append=len(clips))
    for length in np.unique(lengths):
        rows, frames = starts[lengths == length, None] + np.arange(length), max(views // length, 1)
        yield from (rows[first : first + frames] for first in range(0, len(rows), frames))


@kernel
def _logged_poses(pack: PackTables, state: State, poses: Poses) -> None:
    for i in range(len(state)):
        clip = clip_of(pack, state[i].clip)
        logged = clip.scene.samples[clip.ego, state[i].step]
        poses[i, 0], poses[i, 1] = logged.x, logged.y
        poses[i, 2] = math.atan2(wide(logged.sin), wide(logged.cos))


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
