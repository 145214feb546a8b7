"""`rad split`: divide a pack by scene, so that no two parts share any traffic."""

from pathlib import Path

import numpy as np

from rad.errors import RadError
from rad.scenes.config import SplitSettings
from rad.scenes.pack import Pack, write_pack
from rad.storage import new_folder


def split_clips(pack: Pack, shares: dict[str, float], seed: int) -> dict[str, np.ndarray]:
    """Clip indices for each part with a share above 0, and for "train", which gets the rest."""
    scenes = np.random.default_rng(seed).permutation(len(pack.tables.scenes))
    counts = {name: max(round(share * len(scenes)), 1) for name, share in shares.items() if share}
    if sum(counts.values()) >= len(scenes):
        wanted = " and ".join(f"{count} for {name}" for name, count in counts.items())
        raise RadError(
            f"{pack.path} has {len(scenes)} scene(s), too few to set aside {wanted} and still "
            "train. Add scenes or set less aside."
        )
    *held_out, rest = np.split(scenes, np.cumsum(list(counts.values()), dtype=int))
    parts = {"train": rest, **dict(zip(counts, held_out, strict=True))}
    return {
        name: np.flatnonzero(np.isin(pack.tables.clips["scene"], part))
        for name, part in parts.items()
    }


def split(settings: SplitSettings) -> dict[str, Pack]:
    pack = Pack(settings.data)
    parts = split_clips(pack, {"val": settings.val, "test": settings.test}, settings.seed)
    return write_parts(pack, parts, settings.out)


def write_parts(pack: Pack, parts: dict[str, np.ndarray], out: Path) -> dict[str, Pack]:
    """Write each named set of clips as a pack inside `out`."""
    with new_folder(out) as draft:
        for name, clips in parts.items():
            write_pack(draft / name, pack.select(clips))
    return {name: Pack(out / name) for name in parts}
