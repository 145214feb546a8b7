"""Where BEV features come from: the built-in raster, a module run on it, or stored maps."""

import hashlib
import math
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from rad.bevwarp.grid import Grid
from rad.bevwarp.raster import CHANNELS, Poses, Windows, rasterise
from rad.bevwarp.signature import RASTER, Signature
from rad.bevwarp.state import State
from rad.errors import RadError
from rad.factories import FACTORY, made_by, once_a_command
from rad.physics.jit import kernel, wide
from rad.scenes.pack import Pack, PackTables, clip_of


class Viewpoints(NamedTuple):
    """From where, and how many seconds ago, each episode's reference map was seen."""

    poses: Poses
    ages: Float[np.ndarray, " episode"]


class FeatureSource(Protocol):
    signature: Signature
    redrawn: bool
    """Whether it can be drawn from any pose and of any traffic."""

    def require(self, pack: Pack, clips: Int[np.ndarray, " clip"]) -> None:
        """Refuse clips that it has no features for."""

    def reference(self, view: Grid) -> Grid:
        """The area that its maps cover, at any resolution."""

    def viewpoints(self, pack: Pack, state: State) -> Viewpoints: ...

    def maps(
        self, pack: Pack, state: State, poses: Poses, grid: Grid, windows: Windows | None
    ) -> Float[Tensor, "frame channel height width"]:
        """In float32. Cells of `grid` outside the windows are never read."""


class Raster:
    signature, redrawn = RASTER, True

    def require(self, pack: Pack, clips: Int[np.ndarray, " clip"]) -> None:
        pass

    def reference(self, view: Grid) -> Grid:
        return view.reference()

    def viewpoints(self, pack: Pack, state: State) -> Viewpoints:
        poses = np.empty((len(state), 3))
        _logged_poses(pack.tables, np.ascontiguousarray(state), poses)
        return Viewpoints(poses, np.zeros(len(state)))

    def maps(
        self, pack: Pack, state: State, poses: Poses, grid: Grid, windows: Windows | None
    ) -> Tensor:
        return torch.from_numpy(rasterise(pack, state, poses, grid, windows))


class Encoded(Raster):
    """A frozen module, run on the whole raster. Its layers and weights name its features."""

    def __init__(self, name: str, device: torch.device) -> None:
        module = made_by("features", name, "torch.nn.Module")
        if not isinstance(module, nn.Module):
            raise RadError(
                f"features={name} gave a {type(module).__name__}, not a torch.nn.Module."
            )
        self._name, self._device, self._module = name, device, module.eval().to(device)
        area = Grid().reference().shape
        channels, rows, columns = self._run(torch.zeros(1, CHANNELS, *area)).shape[1:]
        if rows * area[1] != columns * area[0]:
            raise RadError(
                f"features={name} turns {area} cells into {(rows, columns)}. Its maps must cover "
                "the same area in square cells: pad its layers, and stride both ways alike."
            )
        layers = [type(each).__name__ for each in module.modules()]
        digest = hashlib.sha256(f"{layers} {rows}".encode())
        for value in module.state_dict().values():
            digest.update(value.cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes())
        self.signature = Signature(
            name=f"{type(module).__name__}-{digest.hexdigest()[:12]}", channels=channels
        )

    def maps(
        self, pack: Pack, state: State, poses: Poses, grid: Grid, windows: Windows | None
    ) -> Tensor:
        return self._run(super().maps(pack, state, poses, grid, None))

    def _run(self, raster: Tensor) -> Tensor:
        try:
            with torch.no_grad(), torch.autocast(self._device.type, enabled=False):
                maps = self._module(raster.to(self._device))
        except Exception as error:
            raise RadError(
                f"features={self._name} failed on a raster of {tuple(raster.shape)}: {error!r}."
            ) from error
        if not (
            isinstance(maps, Tensor)
            and maps.ndim == 4
            and len(maps) == len(raster)
            and maps.sum().isfinite()
        ):
            raise RadError(
                f"features={self._name} must return finite maps: batch, channel, row, column."
            )
        return maps.float()


def open_features(name: str, device: torch.device) -> FeatureSource:
    """By the value of features=."""
    if name == RASTER.name:
        return Raster()
    if FACTORY.fullmatch(name):
        return _encoded(name, device)
    from rad.bevwarp.stored import open_stored

    return open_stored(Path(name).expanduser())


_encoded = once_a_command(Encoded)


@kernel
def _logged_poses(pack: PackTables, state: State, poses: Poses) -> None:
    for i in range(len(state)):
        clip = clip_of(pack, state[i].clip)
        logged = clip.scene.samples[clip.ego, state[i].step]
        poses[i, 0], poses[i, 1] = logged.x, logged.y
        poses[i, 2] = math.atan2(wide(logged.sin), wide(logged.cos))
