"""Teaching the generator by imitation: in pre-training, and as the control for RL."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from rad.console import progress
from rad.generator.residuals import residuals_from
from rad.rollout.drivers import STAGES
from rad.training.context import Context, Stream, Validator
from rad.training.data import Clips
from rad.training.learners import Step
from rad.training.objectives import Workbench, imitation

_ANCHOR_BATCH, _ANCHOR_BATCHES = 64, 256
_AT_ONCE = 20  # steps


def imitate(
    context: Context, stage: Literal["pretrain", "control"], sources: Sequence[Clips]
) -> None:
    """Leave the planner with the weights that did best on the validation clips."""
    settings, planner = getattr(context.settings, stage), context.planner
    bench, total = context.bench(sources, sources), settings.steps
    learner = context.learners.of(bench, "generator", settings.learning_rate)
    validator = Validator(context, stage, STAGES["imitation"], total)
    checkpoint = context.checkpoint(stage, planner=planner, optimiser=learner, validator=validator)
    objective, rows = partial(imitation, perturbed=settings.perturbed), np.arange(settings.batch)

    if (first := checkpoint.restore()) == 0 and stage == "pretrain":
        _fit_anchors(context, bench)
    pauses = {first, *range(0, total, _AT_ONCE), *validator.steps}
    with progress(stage, total, "steps", first) as bar:
        for start, end in itertools.pairwise(sorted(step for step in pauses if step >= first)):
            stream = Stream[stage.upper()]
            steps = [Step(rows, context.rng(stream, n), n / total) for n in range(start, end)]
            scalars = learner.descend(objective, steps)
            context.log(stage, scalars, end)
            bar.set_postfix(loss=f"{scalars['loss']:.2f}", refresh=False)
            bar.update(end - start)
            validator.validate_if_due(end)
            checkpoint.save_if_due(end)
    checkpoint.save(settings.steps)
    planner.load_state_dict(validator.best)


def _fit_anchors(context: Context, bench: Workbench) -> None:
    def examples(rng: np.random.Generator) -> Tensor:
        batch = bench.demonstrations(_ANCHOR_BATCH, context.settings.pretrain.perturbed, rng)
        return residuals_from(batch.plans, batch.seen).cpu()

    if stem := context.planner.generator.encoder.stem:
        stem.fit(bench.demonstrations(_ANCHOR_BATCH, 0.0, context.rng(Stream.ANCHORS, 1)).seen.bev)
    rng = context.rng(Stream.ANCHORS)
    batches = min(context.settings.pretrain.steps + 1, _ANCHOR_BATCHES)
    context.planner.generator.fit(
        torch.cat(list(context.pool.map(examples, rng.spawn(batches)))), rng
    )
