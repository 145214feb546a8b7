"""`rad store`: run a module on every few steps of a pack, and keep its features."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rad.bevwarp.features import open_features
from rad.bevwarp.grid import Grid
from rad.bevwarp.signature import RASTER
from rad.bevwarp.state import logged_state
from rad.bevwarp.stored import FeatureFrame, write_features
from rad.console import progress
from rad.errors import RadError
from rad.evaluation.config import StoreSettings
from rad.evaluation.suites import open_suite
from rad.hardware import pick_device
from rad.physics.frames import DT
from rad.storage import require_unused


def store(settings: StoreSettings) -> Path:
    require_unused(settings.out)
    source = open_features(settings.features, pick_device(settings.device))
    if not source.redrawn:
        raise RadError(f"features={settings.features} are stored already. Give module:factory.")
    packs = [open_suite(each) for each in (settings.data, settings.val, settings.suite) if each]
    area = settings.grid.reference() if settings.margin else settings.grid

    def frames() -> Iterator[FeatureFrame]:
        with progress("store", sum(map(len, packs)), "clips") as bar:
            for pack in packs:
                for clip, row in enumerate(pack.tables.clips):
                    elapsed = np.arange(0, row["steps"], settings.every)
                    state = logged_state(pack, np.full(len(elapsed), clip), elapsed)
                    poses, scene = source.viewpoints(pack, state).poses, pack.scene_ids[clip]
                    ego = pack.clip_ids[clip].removeprefix(f"{scene}/").rpartition("/")[0]
                    origin = pack.tables.scenes[row["scene"]]["origin"] * (1, 1, 0)
                    for step, pose, maps in zip(
                        state["step"],
                        poses,
                        source.maps(pack, state, poses, area, None),
                        strict=True,
                    ):
                        yield FeatureFrame(scene, ego, DT * step, pose + origin, maps)
                    bar.update()

    first = logged_state(packs[0], np.zeros(1, int))
    rows = source.maps(packs[0], first, np.zeros((1, 3)), area, None).shape[2]
    grid = Grid(**area.model_dump() | {"cell": area.span[0] / rows})
    name = "stored raster" if source.signature == RASTER else source.signature.name
    return write_features(settings.out, frames(), name, grid)
