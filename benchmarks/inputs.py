"""What users bring: each format of log, and each source of features. All on one thread."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

import rad
from benchmarks.measuring import Row, median_seconds
from examples.encoder import Backbone
from rad.bevwarp.features import open_features
from rad.bevwarp.observer import Observer
from rad.bevwarp.state import logged_state
from rad.hardware import thread_pool
from rad.rollout.jobs import CHUNK
from rad.scenes.clips import cut
from rad.scenes.importers.formats import Piece, pieces_of
from rad.scenes.pack import Pack, write_pack

make_backbone = Backbone  # untrained, which takes the same time


def _imported(pieces: list[Piece]) -> int:
    return len([cut(scene) for piece in pieces for scene in piece.scenes()])


def importers(samples: Path) -> Iterator[Row]:
    """Reading and cutting the files that can be imported, by their suffix."""
    by_suffix = defaultdict(list)
    for piece in pieces_of(samples):
        try:
            if not any(isinstance(scene, str) for scene in piece.scenes()) and _imported([piece]):
                by_suffix[piece.file.suffix.partition("-")[0]].append(piece)
        except rad.RadError:
            continue
    for suffix, pieces in sorted(by_suffix.items()):
        (time,), scenes = median_seconds(partial(_imported, pieces), rounds=3), _imported(pieces)
        note = f"{scenes} scenes, {sum(len(piece.span) for piece in pieces) / 1e6 / time:.0f} MB/s"
        yield Row(f"importing {suffix}", scenes / time, "scenes/s a core", note=note)


def feature_sources(pack: Pack, scratch: Path) -> Iterator[Row]:
    pack, device = write_pack(scratch / "few", pack.select(np.arange(CHUNK))), torch.device("cpu")
    module, state = f"{__name__}:make_backbone", logged_state(pack, np.arange(CHUNK), 20)
    with thread_pool():
        stored = rad.store(
            data=pack, features=module, out=scratch / "stored", every=10, device="cpu"
        )
        sources = {
            "the raster": "raster",
            "the example's encoder": module,
            "its stored maps": stored,
        }
        observers = [
            Observer(pack, rad.Grid(), "warp", device, open_features(str(each), device))
            for each in sources.values()
        ]
        times = median_seconds(*(partial(each.observe, state) for each in observers))
    for name, time in zip(sources, times, strict=True):
        yield Row(f"an observation from {name}", 1e3 * time / CHUNK, "ms")
