"""Stored feature maps from a user's own backbone, memory-mapped (see docs/formats.md)."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from pydantic import ValidationError
from torch import Tensor

from rad.bevwarp.features import Viewpoints
from rad.bevwarp.grid import Grid
from rad.bevwarp.raster import Poses, Windows
from rad.bevwarp.signature import RASTER, Signature
from rad.bevwarp.state import State
from rad.errors import RadError
from rad.physics.frames import DT, wrap_all
from rad.physics.jit import record
from rad.scenes.pack import Pack
from rad.storage import id_key, new_folder, read_versioned, write_versioned

VERSION = 1

_FRAME = record(track="<i8", time="<f8", pose="(3,)<f8")
_JITTER = 0.005  # seconds by which a frame may follow a step and still count as at it
_OLDEST = 2.0  # seconds
_ASTRAY, _ASKEW = 5.0, 0.5  # metres and radians between a frame's pose and the log's


class FeatureFrame(NamedTuple):
    scene: str
    ego: str
    """The id of the track that saw it. A clip's id is scene/ego/start."""
    time: float
    """Seconds since the scene's first step."""
    pose: Sequence[float]
    """x, y and heading of the grid's origin, in the coordinates of the scene's log."""
    maps: Float[np.ndarray | Tensor, "channel row column"]


def write_features(
    out: str | os.PathLike[str], frames: Iterable[FeatureFrame], name: str, grid: Grid
) -> Path:
    """Stream frames, in any order, into a new folder. `name` must change if the backbone does."""
    if not name or name == RASTER.name:
        raise RadError(
            f"name={name!r} cannot name stored features. Name the backbone and its version."
        )
    shape, count, digest = None, 0, hashlib.sha256()
    with (
        new_folder(Path(out)) as draft,
        (draft / "maps.bin").open("wb") as maps_file,
        (draft / "frames.bin").open("wb") as frames_file,
    ):
        for scene, ego, time, pose, given in frames:
            given = given if isinstance(given, Tensor) else torch.from_numpy(np.array(given))
            maps, which = given.detach().half().cpu().numpy(), f"{scene}/{ego} at {time} s"
            if maps.shape != (shape := shape or (len(maps), *grid.shape)):
                raise RadError(
                    f"The maps of {which} have the shape {maps.shape}, not {shape}. "
                    "Channels come first. Rows run forward, and columns to the left."
                )
            if len(pose) != 3 or not np.isfinite([time, *pose, maps.min(), maps.max()]).all():
                raise RadError(
                    f"The frame of {which} needs a finite time, x, y and heading, "
                    "and maps that fit float16."
                )
            row = np.array([(id_key(f"{scene}/{ego}"), time, pose)], _FRAME)
            for file, content in (
                (maps_file, maps.astype("<f2").tobytes()),
                (frames_file, row.tobytes()),
            ):
                file.write(content)
                digest.update(content)
            count += 1
        if not shape:
            raise RadError(f"There are no frames to write to {out}.")
        maps_file.close()
        frames_file.close()
        signature = Signature(name=name, channels=shape[0]).model_dump()
        manifest = {"signature": signature, "grid": grid.model_dump(), "frames": count}
        write_versioned(
            draft / "features.json",
            "features",
            VERSION,
            {**manifest, "fingerprint": digest.hexdigest()},
        )
    return Path(out)


class Stored:
    """A decision gets the latest frame at or before it."""

    redrawn = False

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self._folder, self.fingerprint = folder, manifest["fingerprint"]
        self.signature, self._grid = Signature(**manifest["signature"]), Grid(**manifest["grid"])
        shape = manifest["frames"], self.signature.channels, *self._grid.shape
        self._maps = np.memmap(folder / "maps.bin", "<f2", "r", shape=shape)
        frames = np.fromfile(folder / "frames.bin", _FRAME).reshape(shape[0])
        self._rows = np.lexsort((frames["time"], frames["track"]))
        self._tracks, self._times, self._poses = (
            frames[name][self._rows] for name in _FRAME.names or ()
        )

    def require(self, pack: Pack, clips: Int[np.ndarray, " clip"]) -> None:
        faults = [(clip, fault) for clip in clips if (fault := self._fault(pack, clip))]
        if faults:
            raise RadError(
                f"The features in {self._folder} do not serve {len(faults)} of {len(clips)} clips. "
                f"For {pack.clip_ids[faults[0][0]]}, {faults[0][1]}."
            )

    def reference(self, view: Grid) -> Grid:
        return self._grid

    def viewpoints(self, pack: Pack, state: State) -> Viewpoints:
        frames, tables = self._latest(pack, state), pack.tables
        origins = tables.scenes["origin"][tables.clips["scene"][state["clip"]]] * (1, 1, 0)
        return Viewpoints(
            self._poses[frames] - origins, (DT * state["step"] - self._times[frames]).clip(0)
        )

    def maps(
        self, pack: Pack, state: State, poses: Poses, grid: Grid, windows: Windows | None
    ) -> Tensor:
        maps = torch.empty(len(state), *self._maps.shape[1:])
        for n, row in enumerate(self._rows[self._latest(pack, state)]):
            part = (..., *(() if windows is None else (slice(*ends) for ends in windows[n])))
            maps[n][part] = torch.from_numpy(np.array(self._maps[row][part]))
        return maps

    def _span(self, pack: Pack, clip: int) -> slice:
        key = id_key(pack.clip_ids[clip].rpartition("/")[0])
        return slice(self._tracks.searchsorted(key), self._tracks.searchsorted(key, "right"))

    def _latest(self, pack: Pack, state: State) -> np.ndarray:
        spans = (self._span(pack, clip) for clip in state["clip"])
        return np.array(
            [
                span.start + self._times[span].searchsorted(DT * step + _JITTER, "right") - 1
                for span, step in zip(spans, state["step"], strict=True)
            ],
            int,
        )

    def _fault(self, pack: Pack, clip: int) -> str | None:
        span, row = self._span(pack, clip), pack.tables.clips[clip]
        if not len(times := self._times[span]):
            return "there are none. If only the recording car has them, import with egos=recorded"
        now = DT * (row["start"] + np.arange(row["steps"]))
        latest = times.searchsorted(now + _JITTER, "right") - 1
        if latest[0] < 0 or (now - times[latest]).max() > _OLDEST:
            return (
                f"some step has no frame in the {_OLDEST:g} s before it. "
                "Count time in seconds from the scene's first step"
            )
        scene, used = pack.tables.scenes[row["scene"]], np.unique(latest)
        steps = np.round(times[used] / DT).astype(int).clip(0)
        logged = pack.tables.samples[scene["samples"][0] + row["ego"] * scene["steps"] + steps]
        x, y, heading = (self._poses[span][used] - scene["origin"] * (1, 1, 0)).T
        errors = (
            np.hypot(x - logged["x"], y - logged["y"]),
            abs(wrap_all(heading - np.arctan2(logged["sin"], logged["cos"]))),
        )
        astray, askew = np.max(errors, axis=1, where=logged["valid"] > 0, initial=0)
        if astray > _ASTRAY or askew > _ASKEW:
            return (
                f"a frame's pose is {astray:.1f} m and {askew:.2f} rad from the log's. "
                "Use the log's coordinates and clock"
            )
        return None


def open_stored(folder: Path) -> Stored:
    if not (file := folder / "features.json").is_file():
        raise RadError(
            f"features={folder} is not raster, module:factory, or a folder of stored features. "
            "On a cluster, that must be at the same path on every node."
        )
    return _opened(folder.absolute(), file.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _opened(folder: Path, _: int) -> Stored:
    manifest = read_versioned(folder / "features.json", "features", VERSION)
    try:
        return Stored(folder, manifest)
    except (KeyError, TypeError, ValueError, ValidationError, OSError) as error:
        raise RadError(
            f"The features in {folder} are damaged ({error}). Copy or write them again."
        ) from error
