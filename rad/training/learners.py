"""The two updates of the joint loop: TC-GRPO on the discriminator, and OGO on the generator."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from rad.bevwarp.observer import Observer, mirrored
from rad.discriminator.config import GrpoSettings
from rad.discriminator.dense import Labels, dense_terms
from rad.discriminator.grpo import adapt_entropy, grpo_terms
from rad.generator.losses import imitation_terms
from rad.ogo.config import OgoSettings
from rad.ogo.loss import retiming_loss
from rad.ogo.targets import find_targets
from rad.perception.percept import perceive
from rad.physics.jit import Records
from rad.rollout.buffer import draw, observe_again
from rad.training.context import Context
from rad.training.optimiser import Optimiser, Scalars, mean_of, torch_rng


def _column(rows: Records, name: str, device: torch.device) -> Tensor:
    return torch.from_numpy(rows[name].copy()).to(device)


def _descend(
    optimiser: Optimiser,
    terms: Callable[[tuple[Records, np.random.Generator]], dict[str, Tensor]],
    rows: Records,
    settings: GrpoSettings | OgoSettings,
    rng: np.random.Generator,
    progress: float,
) -> Scalars:
    """Take an update's steps, each on a fresh minibatch of the rows."""
    steps = []
    for _ in range(settings.updates if len(rows) else 0):
        shards = optimiser.shards(draw(rows, settings.minibatch, rng))
        steps.append(
            optimiser.step(terms, list(zip(shards, rng.spawn(len(shards)), strict=True)), progress)
        )
    return mean_of(steps)


class DiscriminatorLearner:
    def __init__(self, context: Context, observers: Sequence[Observer]) -> None:
        self._context, self._observers, self._settings = context, observers, context.settings.grpo
        self._optimiser = Optimiser(
            context.planner.discriminator, self._settings.learning_rate, context.pool
        )
        self._log_weight = math.log(self._settings.entropy_weight)

    def update(
        self, decisions: Records, entropy: float, rng: np.random.Generator, progress: float
    ) -> Scalars:
        """Learn from the buffer. `entropy` is the mean over the newest batch."""
        settings, context, dense = self._settings, self._context, self._context.settings.dense
        grid = self._observers[0].grid
        weight, self._log_weight = adapt_entropy(self._log_weight, entropy, settings)

        def terms(shard: tuple[Records, np.random.Generator]) -> dict[str, Tensor]:
            rows, own = shard
            names = "candidates", "confidence", "chosen", "log_probability", "advantage"
            plans, confidence, chosen, old, advantage = (
                _column(rows, name, context.device) for name in names
            )
            seen = observe_again(self._observers, rows)
            if own.random() < dense.mirrored and grid.left == grid.right:
                seen, plans = seen.mirrored(), mirrored(plans)
            percept = perceive(seen, grid)
            judged = context.planner.discriminator(percept, plans, confidence)
            grpo = grpo_terms(judged.logits, chosen, old, advantage, settings.clip_range, weight)
            if not dense.weight:
                return grpo
            labels = Labels.of(rows["outcomes"], dense.pace, context.device)
            more = dense_terms(judged, labels, context.planner.settings.costs, dense.utility_weight)
            return {**grpo, **more, "loss": grpo["loss"] + dense.weight * more["loss"]}

        scalars = _descend(self._optimiser, terms, decisions, settings, rng, progress)
        return {**scalars, "entropy": entropy, "entropy_weight": weight}

    def state_dict(self) -> dict[str, Tensor]:
        return {
            "log_weight": torch.tensor(self._log_weight, dtype=torch.float64),
            **self._optimiser.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._log_weight = state.pop("log_weight").item()
        self._optimiser.load_state_dict(state)


class GeneratorLearner:
    def __init__(self, context: Context, observers: Sequence[Observer]) -> None:
        self._context, self._observers, self._settings = context, observers, context.settings.ogo
        self.optimiser = Optimiser(
            context.planner.generator, self._settings.learning_rate, context.pool
        )

    def update(self, decisions: Records, rng: np.random.Generator, progress: float) -> Scalars:
        """Fine-tune on retimed plans from the rollouts that did worse than their groups."""
        settings, context, generator = (
            self._settings,
            self._context,
            self._context.planner.generator,
        )
        poor = decisions[decisions["advantage"] < 0]
        sources = enumerate(self._observers)
        targets = np.concatenate(
            [find_targets(observer, poor[poor["source"] == i], settings) for i, observer in sources]
        )

        def terms(shard: tuple[Records, np.random.Generator]) -> dict[str, Tensor]:
            rows, own = shard
            seen, plans, noise = (
                observe_again(self._observers, rows),
                _column(rows, "plan", context.device),
                torch_rng(own),
            )
            retiming = retiming_loss(generator, seen, plans, noise)
            if not settings.imitation_weight:
                return {"loss": settings.weight * retiming, "retiming": retiming}
            shown = context.demonstrations(
                context.data.imitation, len(rows), context.settings.pretrain.perturbed, own
            )
            imitation = imitation_terms(generator, shown, noise)["loss"]
            loss = settings.weight * retiming + settings.imitation_weight * imitation
            return {"loss": loss, "retiming": retiming, "imitation": imitation}

        scalars = _descend(self.optimiser, terms, targets, settings, rng, progress)
        return {**scalars, "targets": len(targets)}
