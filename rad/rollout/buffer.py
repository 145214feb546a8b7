"""The FIFO buffer of rollout batches (RAD-2, fig. 6)."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import torch

from rad.bevwarp.observer import Observation, Observer
from rad.bevwarp.rewards import rewards
from rad.bevwarp.state import State
from rad.discriminator.config import GrpoSettings
from rad.discriminator.grpo import group_advantages
from rad.physics.jit import Records
from rad.rollout.episodes import Episodes


class Buffer:
    """The decisions of the latest batches.

    Those of clips that fail the reward-variance filter stay only if they carry labels, and then
    with an advantage of 0.
    """

    def __init__(self, settings: GrpoSettings) -> None:
        self._settings = settings
        self.batches: deque[Records] = deque(maxlen=settings.buffer)

    def add(self, batch: Sequence[Episodes]) -> float:
        """Add a batch, made of a part from each source. Returns the share of clips filtered."""
        parts, passed = [], []
        for source, (final, _, _, decisions) in enumerate(batch):
            assert decisions is not None
            groups = rewards(final).total.reshape(-1, self._settings.group)
            advantages, kept = group_advantages(groups, self._settings.least_spread)
            labelled = decisions["outcomes"]["logged"][:, 0, 0] > 0
            rows = decisions[kept[decisions["episode"] // self._settings.group] | labelled]
            rows["advantage"], rows["source"] = advantages.ravel()[rows["episode"]], source
            parts.append(rows)
            passed.append(kept)
        self.batches.append(np.concatenate(parts))
        return 1 - np.concatenate(passed).mean()

    def decisions(self) -> Records:
        # As bytes: NumPy copies records field by field, which takes five times as long.
        joined = np.concatenate([rows.view(np.uint8) for rows in self.batches])
        return joined.view(self.batches[0].dtype)


def draw(rows: Records, count: int, rng: np.random.Generator) -> Records:
    """Up to `count` different rows, in the order that `observe_again` needs."""
    rows = rows[rng.choice(len(rows), min(count, len(rows)), replace=False)]
    return rows[np.lexsort((rows["before"]["step"], rows["before"]["clip"], rows["source"]))]


def observe_again(observers: Sequence[Observer], rows: Records) -> Observation:
    """What the planner saw at these decisions, which must be sorted by source."""
    states: list[State] = [
        rows["before"][rows["source"] == source] for source in range(len(observers))
    ]
    parts = [
        observer.observe(state)
        for observer, state in zip(observers, states, strict=True)
        if len(state)
    ]
    return parts[0] if len(parts) == 1 else Observation(*map(torch.cat, zip(*parts, strict=True)))
