"""The two updates of the joint loop: TC-GRPO on the discriminator, and OGO on the generator."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

from rad.discriminator.config import GrpoSettings
from rad.discriminator.grpo import adapt_entropy
from rad.ogo.config import OgoSettings
from rad.ogo.targets import find_targets
from rad.physics.jit import Records
from rad.rollout.buffer import draw
from rad.training.learners import Learners, Step
from rad.training.objectives import ogo, tc_grpo
from rad.training.optimiser import Scalars
from rad.training.workbench import Workbench


def _steps(
    rows: Records, settings: GrpoSettings | OgoSettings, rng: np.random.Generator, progress: float
) -> list[Step]:
    """Each on a fresh minibatch of the rows."""
    count = settings.updates if len(rows) else 0
    return [Step(draw(rows, settings.minibatch, rng), rng, progress) for _ in range(count)]


class DiscriminatorUpdate:
    def __init__(self, learners: Learners, bench: Workbench) -> None:
        self._settings = bench.settings.grpo
        self._learner = learners.of(bench, "discriminator", self._settings.learning_rate)
        self._log_weight = math.log(self._settings.entropy_weight)

    def __call__(
        self, decisions: Records, entropy: float, rng: np.random.Generator, progress: float
    ) -> Scalars:
        """Learn from the buffer. `entropy` is the mean over the newest batch."""
        weight, self._log_weight = adapt_entropy(self._log_weight, entropy, self._settings)
        steps = _steps(decisions, self._settings, rng, progress)
        scalars = self._learner.descend(partial(tc_grpo, entropy_weight=weight), steps)
        return {**scalars, "entropy": entropy, "entropy_weight": weight}

    def state_dict(self) -> dict[str, Tensor]:
        log_weight = torch.tensor(self._log_weight, dtype=torch.float64)
        return {"log_weight": log_weight, **self._learner.state_dict()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._log_weight = state.pop("log_weight").item()
        self._learner.load_state_dict(state)


class GeneratorUpdate:
    def __init__(self, learners: Learners, bench: Workbench) -> None:
        self._settings, self._observers = bench.settings.ogo, [*map(bench.observer, bench.sources)]
        self.learner = learners.of(bench, "generator", self._settings.learning_rate)

    def __call__(self, decisions: Records, rng: np.random.Generator, progress: float) -> Scalars:
        """Fine-tune on retimed plans from the rollouts that did worse than their groups."""
        if not self._settings.updates:
            return {}
        poor = decisions[decisions["advantage"] < 0]
        targets = np.concatenate(
            [
                find_targets(observer, poor[poor["source"] == source], self._settings)
                for source, observer in enumerate(self._observers)
            ]
        )
        scalars = self.learner.descend(ogo, _steps(targets, self._settings, rng, progress))
        return {**scalars, "targets": len(targets)}
