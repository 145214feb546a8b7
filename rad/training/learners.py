"""Where gradients are computed: in this process, or by the same code on several Ray learners."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Literal, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from rad.cluster.connection import connected
from rad.training.checkpoints import Stateful
from rad.training.config import TrainSettings
from rad.training.objectives import Objective
from rad.training.optimiser import Optimiser, Scalars, mean_of
from rad.training.workbench import Workbench

Network = Literal["generator", "discriminator"]
Shard = tuple[np.ndarray, np.random.Generator]

SHARD = 64  # rows that one thread takes at a time; they fit a CPU's cache


class Step(NamedTuple):
    rows: np.ndarray
    rng: np.random.Generator
    progress: float
    """How far through the schedule, from 0 to 1."""
    shard: int = SHARD

    def share(self, device: torch.device, learners: int = 1) -> list[Share]:
        """Cut into even shards: small ones for a CPU's threads, or one for each GPU."""
        count = (
            math.ceil(len(self.rows) / self.shard)
            if device.type == "cpu"
            else min(learners, len(self.rows))
        )
        shards = list(zip(np.array_split(self.rows, count), self.rng.spawn(count), strict=True))
        return [Share(shards[rank::learners], count, self.progress) for rank in range(learners)]


class Share(NamedTuple):
    """One learner's part of a step."""

    shards: list[Shard]
    among: int
    """The shards of all learners."""
    progress: float


class Learner(Stateful, Protocol):
    """Trains one network of a workbench's planner. Its state is its optimiser's."""

    def descend(self, objective: Objective, steps: Sequence[Step]) -> Scalars:
        """Take the steps, leave the planner with the new weights, and return the terms' means."""


class Learners(Protocol):
    def of(self, bench: Workbench, network: Network, learning_rate: float) -> Learner: ...


class LocalLearner:
    def __init__(self, bench: Workbench, optimiser: Optimiser) -> None:
        self._bench, self._optimiser = bench, optimiser

    def descend(self, objective: Objective, steps: Sequence[Step]) -> Scalars:
        return mean_of(self.take(objective, [step.share(self._bench.device)[0] for step in steps]))

    def take(self, objective: Objective, shares: Sequence[Share]) -> list[Scalars]:
        """The terms of every shard."""

        def terms(shard: Shard) -> dict[str, Tensor]:
            return objective(self._bench, *shard)

        return [scalars for share in shares for scalars in self._optimiser.step(terms, *share)]

    def state_dict(self) -> dict[str, Tensor]:
        return self._optimiser.state_dict()

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._optimiser.load_state_dict(state)


class InProcess(NamedTuple):
    pool: Executor

    def of(self, bench: Workbench, network: Network, learning_rate: float) -> Learner:
        return LocalLearner(
            bench, Optimiser(getattr(bench.planner, network), learning_rate, self.pool)
        )


@contextmanager
def start_learners(
    settings: TrainSettings, device: torch.device, pool: Executor
) -> Iterator[Learners]:
    if settings.learners < 2:
        yield InProcess(pool)
        return
    with connected(settings, settings.worker_count):
        from rad.training.ray_learners import ray_learners

        with ray_learners(settings.learners, device) as learners:
            yield learners
