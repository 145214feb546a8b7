"""`rad synth`: synthetic scenes to a pack."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import get_args

import numpy as np

from rad.scenes.clips import CutScene, cut
from rad.scenes.config import SceneKind, SynthSettings
from rad.scenes.pack import Pack, write_pack
from rad.scenes.parallel import each_made
from rad.scenes.scene import Scene
from rad.scenes.synthetic.casting import Draft
from rad.scenes.synthetic.everyday import EFFICIENCY, ORDINARY
from rad.scenes.synthetic.hazards import HAZARDS

Family = Callable[[np.random.Generator], Draft]

_HAZARD_EVERY = 20
_EVERYDAY = (*ORDINARY, *EFFICIENCY, *ORDINARY[:2])


def family_of(kind: SceneKind, index: int) -> Family:
    """Families take turns, so any pack is balanced."""
    if kind != "natural":
        families = HAZARDS if kind == "safety" else EFFICIENCY
        return families[index % len(families)]
    hazards, place = divmod(index, _HAZARD_EVERY)
    if place == _HAZARD_EVERY - 1:
        return HAZARDS[hazards % len(HAZARDS)]
    return _EVERYDAY[(index - hazards) % len(_EVERYDAY)]


def synthetic_scene(kind: SceneKind, seed: int, index: int) -> tuple[Scene, CutScene]:
    """One scene, drawn again and again until nobody crashes in it and its ego is usable."""
    family = family_of(kind, index)
    for attempt in itertools.count():
        rng = np.random.default_rng([get_args(SceneKind).index(kind), seed, index, attempt])
        scene = family(rng).play(f"{kind}-{seed}-{index}", family.__name__)
        if scene and (ready := cut(scene, "recorded")[0]).clips:
            break
    assert scene
    return scene, ready


def _ready(kind: SceneKind, seed: int, index: int) -> CutScene:
    return synthetic_scene(kind, seed, index)[1]


def synth(settings: SynthSettings) -> Pack:
    make, label = partial(_ready, settings.kind, settings.seed), f"synth {settings.kind}"
    return write_pack(settings.out, each_made(make, range(settings.count), 1000, label, "clips"))
