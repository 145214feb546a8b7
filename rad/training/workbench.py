"""What a loss reads: the planner, the settings, and observations of the clips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rad.bevwarp.features import open_features
from rad.bevwarp.observer import Observation, Observer
from rad.generator.losses import Demonstrations
from rad.physics.jit import Records
from rad.physics.plans import STRIDE
from rad.rollout.buffer import observe_again
from rad.rollout.planner import Planner
from rad.training.config import TrainSettings
from rad.training.data import Clips
from rad.training.demonstrations import demonstrations


@dataclass(frozen=True)
class Workbench:
    """All that a loss reads, besides its shard."""

    settings: TrainSettings
    planner: Planner
    device: torch.device
    sources: Sequence[Clips]
    """The clips of this stage."""
    shown: Sequence[Clips]
    """Those that demonstrations come from."""

    def observer(self, clips: Clips | Demonstrations) -> Observer:
        grid = self.planner.settings.encoder.grid
        source = open_features(self.settings.features, self.device)
        return Observer(clips.pack, grid, self.settings.view, self.device, source)

    def seen(self, rows: Records, sharp: bool = False) -> Observation:
        observers = [*map(self.observer, self.sources)]
        if sharp and observers[0].features.redrawn:
            observers = [replace(each, view="exact") for each in observers]
        return observe_again(observers, rows)

    def column(self, rows: Records, name: str) -> Tensor:
        return torch.from_numpy(rows[name].copy()).to(self.device)

    def demonstrations(
        self, count: int, perturbed: float, rng: np.random.Generator, future: int = STRIDE
    ) -> Demonstrations:
        """All from one set of clips, picked at random."""
        clips = self.shown[int(rng.integers(len(self.shown)))]
        return demonstrations(self.observer(clips), clips.indices, count, perturbed, rng, future)
