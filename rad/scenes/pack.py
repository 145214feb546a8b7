"""Packs: clips on disk, as memory-mapped tables with a versioned manifest (see docs/formats.md)."""

import hashlib
import json
import mmap
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32, Int, UInt8

from rad.errors import RadError
from rad.physics.jit import Records, kernel, record
from rad.scenes.clips import Clip, CutScene
from rad.scenes.tables import AGENT, SAMPLE, SEGMENT, SIGNAL, SceneTables
from rad.storage import new_folder, read_versioned, write_versioned

VERSION = 1

_SPAN = "(2,)<i8"  # the first row in another table, and the row after the last
SCENE = record(origin="(3,)<f8", steps="<i8", **dict.fromkeys(SceneTables._fields, _SPAN))
CLIP = record(scene="<i8", ego="<i8", start="<i8", steps="<i8", route=_SPAN)


class PackTables(NamedTuple):
    scenes: Records
    clips: Records
    routes: Float32[np.ndarray, "point 4"]
    agents: Records
    samples: Records
    lanes: Records
    edges: Records
    signals: Records
    lights: UInt8[np.ndarray, " signal_step"]


_TYPES = SCENE, CLIP, np.dtype("(4,)<f4"), AGENT, SAMPLE, SEGMENT, SEGMENT, SIGNAL, np.dtype("u1")


class ClipView(NamedTuple):
    """All that a kernel needs of one clip."""

    scene: SceneTables
    route: Float32[np.ndarray, "point 4"]
    ego: int
    start: int
    steps: int


@kernel
def clip_of(pack: PackTables, index: int) -> ClipView:
    clip = pack.clips[index]
    row = pack.scenes[clip.scene]
    agents = pack.agents[row.agents[0] : row.agents[1]]
    signals = pack.signals[row.signals[0] : row.signals[1]]
    scene = SceneTables(
        agents,
        pack.samples[row.samples[0] : row.samples[1]].reshape(len(agents), row.steps),
        pack.lanes[row.lanes[0] : row.lanes[1]],
        pack.edges[row.edges[0] : row.edges[1]],
        signals,
        pack.lights[row.lights[0] : row.lights[1]].reshape(len(signals), row.steps),
    )
    return ClipView(
        scene, pack.routes[clip.route[0] : clip.route[1]], clip.ego, clip.start, clip.steps
    )


class Pack:
    """An open pack. Its length is its number of clips.

    One that rad made for its own use is `sendable`: a cluster's node that lacks it gets a copy.
    """

    def __init__(self, path: str | os.PathLike[str], sendable: bool = False) -> None:
        self.path, self.sendable = Path(path).absolute(), sendable
        manifest_file = self.path / "pack.json"
        if not manifest_file.is_file():
            if inner := sorted(self.path.glob("*/pack.json")):
                raise RadError(f"{path} is a folder of packs. Name one, such as {inner[0].parent}.")
            cause = "is not a pack" if self.path.exists() else "does not exist"
            raise RadError(f"{path} {cause}. Make a pack with `rad import` or `rad synth`.")
        manifest = read_versioned(manifest_file, "pack", VERSION)
        try:
            self.fingerprint: str = manifest["fingerprint"]
            rows = [manifest["rows"][name] for name in PackTables._fields]
        except (KeyError, TypeError) as error:
            raise self._damaged("pack.json") from error
        self._maps: dict[str, mmap.mmap] = {}
        self.tables = PackTables(*map(self._map, PackTables._fields, _TYPES, rows, strict=True))
        if not len(self):
            raise RadError(f"{path} holds no clips. Make it again from logs that have some.")

    def __reduce__(self) -> tuple[type[Pack], tuple[Path, bool]]:
        """Another process opens it again."""
        return Pack, (self.path, self.sendable)

    def __len__(self) -> int:
        return len(self.tables.clips)

    @property
    def clip_ids(self) -> np.ndarray:
        return self._names["clips"]

    @property
    def scene_ids(self) -> np.ndarray:
        """The id of each clip's scene."""
        return self._names["scenes"][self.tables.clips["scene"]]

    @property
    def families(self) -> np.ndarray:
        """The family of each clip's scene."""
        return self._names["families"][self.tables.clips["scene"]]

    def prefetch(self, clips: Int[np.ndarray, " clip"]) -> None:
        """Ask the disk for these clips all at once, so that driving does not wait for each."""
        rows = self.tables.clips[clips]
        scenes = self.tables.scenes[np.unique(rows["scene"])]
        wanted = {"routes": rows["route"], **{name: scenes[name] for name in SceneTables._fields}}
        for name, spans in wanted.items():
            for start, end in (spans * getattr(self.tables, name).strides[0]).tolist():
                if start < end:
                    page = start - start % mmap.PAGESIZE
                    self._maps[name].madvise(mmap.MADV_WILLNEED, page, end - page)

    def select(self, clips: Sequence[int] | Int[np.ndarray, " clip"]) -> Iterator[CutScene]:
        """The scenes of these clips, each holding only those clips, to write to another pack."""
        clips = np.unique(clips)
        tables, rows = self.tables, self.tables.clips
        for group in np.split(clips, np.flatnonzero(np.diff(rows["scene"][clips])) + 1):
            index = rows["scene"][group[0]]
            scene = tables.scenes[index]
            parts = {
                name: getattr(tables, name)[slice(*scene[name])] for name in SceneTables._fields
            }
            for name in ("samples", "lights"):
                parts[name] = parts[name].reshape(-1, scene["steps"])
            yield CutScene(
                self._names["scenes"][index],
                self._names["families"][index],
                scene["origin"],
                SceneTables(**parts),
                [
                    Clip(name, ego, start, steps, tables.routes[slice(*route)])
                    for name, (_, ego, start, steps, route) in zip(
                        self.clip_ids[group], rows[group], strict=True
                    )
                ],
            )

    @cached_property
    def _names(self) -> dict[str, np.ndarray]:
        try:
            names = json.loads((self.path / "names.json").read_bytes())
            scenes = len(self.tables.scenes)
            counts = {"scenes": scenes, "families": scenes, "clips": len(self)}
            return {
                key: np.array(names[key], object).reshape(count) for key, count in counts.items()
            }
        except (OSError, ValueError, KeyError) as error:
            raise self._damaged("names.json") from error

    def _map(self, name: str, dtype: np.dtype[Any], rows: int) -> np.ndarray:
        file = self.path / f"{name}.bin"
        if not file.is_file() or file.stat().st_size != rows * dtype.itemsize:
            raise self._damaged(file.name)
        if not rows:  # an empty file cannot be mapped
            return np.frombuffer(b"", dtype)
        with file.open("rb") as stream:
            self._maps[name] = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(self._maps[name], dtype)

    def _damaged(self, file: str) -> RadError:
        return RadError(
            f"The pack {self.path} is damaged: {file} is missing or cut short. "
            "Copy or make it again."
        )


def write_pack(out: Path, scenes: Iterable[CutScene]) -> Pack:
    """Stream scenes into a new pack, which appears only once it is whole."""
    rows = dict.fromkeys(PackTables._fields, 0)
    names: dict[str, list[str]] = {"scenes": [], "families": [], "clips": []}
    digest = hashlib.sha256()
    with new_folder(out) as draft, ExitStack() as stack:
        files = {name: stack.enter_context((draft / f"{name}.bin").open("wb")) for name in rows}

        def append(name: str, table: np.ndarray) -> tuple[int, int]:
            content = table.tobytes()
            files[name].write(content)
            digest.update(content)
            rows[name] += len(table)
            return rows[name] - len(table), rows[name]

        for scene in scenes:
            for clip in scene.clips:
                row = rows["scenes"], clip.ego, clip.start, clip.steps, append("routes", clip.route)
                append("clips", np.array([row], CLIP))
                names["clips"].append(clip.id)
            spans = [append(name, table.ravel()) for name, table in scene.tables._asdict().items()]
            append(
                "scenes", np.array([(scene.origin, scene.tables.samples.shape[1], *spans)], SCENE)
            )
            names["scenes"].append(scene.id)
            names["families"].append(scene.family)
        if not rows["clips"]:
            raise RadError(f"There are no clips to write to {out}: no scene has a usable ego.")
        stack.close()
        text = json.dumps(names)
        digest.update(text.encode())
        (draft / "names.json").write_text(text, encoding="utf-8")
        write_versioned(
            draft / "pack.json", "pack", VERSION, {"fingerprint": digest.hexdigest(), "rows": rows}
        )
    return Pack(out)
