"""Which clips a run learns from, validates on and is finally evaluated on."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int

from rad.errors import RadError
from rad.evaluation.suites import SUITES, open_suite
from rad.scenes.config import SceneKind, SynthSettings
from rad.scenes.pack import Pack
from rad.scenes.split import split_clips
from rad.scenes.synthetic.synth import synth
from rad.training.config import TrainSettings

KINDS: tuple[SceneKind, SceneKind] = ("safety", "efficiency")

_VALIDATION_SHARE = 0.1
# Of the scenes. They do not follow the run's seed, so that runs can be compared on the same clips.
_SEEDS = {"train": 1_000_001, "val": 1_000_002}


class Clips(NamedTuple):
    pack: Pack
    indices: Int[np.ndarray, " clip"]

    @classmethod
    def all_of(cls, pack: Pack) -> Self:
        return cls(pack, np.arange(len(pack)))

    @property
    def scene_ids(self) -> np.ndarray:
        return self.pack.scene_ids[self.indices]


class TrainingData(NamedTuple):
    own: Clips | None
    """The user's, which serve imitation and are mined for RL."""
    imitation: list[Clips]
    rl: list[Clips]
    """Synthetic safety and efficiency clips, or none."""
    val: dict[str, Clips]
    test: dict[str, Clips]


def users_data(settings: TrainSettings) -> TrainingData | None:
    """The user's packs, checked before any work starts. The validation clips also close the run."""
    val = Clips.all_of(Pack(settings.val)) if settings.val else None
    if settings.data is None:
        if val:
            raise RadError("val= needs data=. Synthetic training makes its own validation scenes.")
        if settings.synthetic.added:
            raise RadError("synthetic.added=true needs data=, the pack to add the scenes to.")
        return None
    train = Clips.all_of(Pack(settings.data))
    if val is None:
        parts = split_clips(train.pack, {"val": _VALIDATION_SHARE}, seed=0)
        train, val = Clips(train.pack, parts["train"]), Clips(train.pack, parts["val"])
    elif shared := set(train.scene_ids) & set(val.scene_ids):
        raise RadError(
            f"data={settings.data} and val={settings.val} share {len(shared)} scene(s), such as "
            f"{min(shared)}. Divide them with `rad split`."
        )
    return TrainingData(train, [train], [], {"val": val}, {"val": val})


def synthetic_data(
    settings: TrainSettings, users: TrainingData | None, others: Path | None = None
) -> TrainingData:
    """Synthetic packs in the run's folder, alone or beside the user's.

    Those that an earlier attempt has made, or that are in the folder `others`, are reused.
    """

    def clips(kind: SceneKind, use: str, count: int) -> Clips:
        out = settings.out / "data" / f"{use}-{kind}"
        if (
            others
            and (made := others / out.name).exists()
            and len(pack := Pack(made, sendable=True)) == count
        ):
            return Clips.all_of(pack)
        if not out.exists():
            synth(SynthSettings(out=out, kind=kind, count=count, seed=_SEEDS[use]))
        return Clips.all_of(Pack(out, sendable=True))

    counts = settings.synthetic
    natural = clips("natural", "train", counts.natural)
    rl = [clips(kind, "train", counts.rl) for kind in KINDS]
    if users:
        return users._replace(imitation=[*users.imitation, natural], rl=rl)
    val = {str(kind): clips(kind, "val", counts.val) for kind in KINDS}
    test = {name: Clips(open_suite(name), np.arange(counts.test)) for name in SUITES}
    return TrainingData(None, [natural], rl, val, test)
