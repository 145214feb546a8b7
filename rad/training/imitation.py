"""Teaching the generator by imitation: in pre-training, and as the control for RL."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from rad.console import progress
from rad.generator.losses import imitation_terms
from rad.generator.residuals import residuals_from
from rad.rollout.drivers import STAGES
from rad.training.context import Context, Stream, Validator
from rad.training.data import Clips
from rad.training.optimiser import Optimiser, torch_rng

_ANCHOR_BATCH, _ANCHOR_BATCHES = 64, 256
_LOG_EVERY = 20


def imitate(
    context: Context, stage: Literal["pretrain", "control"], sources: Sequence[Clips]
) -> None:
    """Leave the planner with the weights that did best on the validation clips."""
    settings, planner = getattr(context.settings, stage), context.planner
    optimiser = Optimiser(planner.generator, settings.learning_rate, context.pool)
    validator = Validator(context, stage, STAGES["imitation"], settings.steps)
    checkpoint = context.checkpoint(
        stage, planner=planner, optimiser=optimiser, validator=validator
    )
    sizes = [len(shard) for shard in optimiser.shards(np.arange(settings.batch))]

    def terms(shard: tuple[int, np.random.Generator]) -> dict[str, Tensor]:
        size, rng = shard
        batch = context.demonstrations(sources, size, settings.perturbed, rng)
        return imitation_terms(planner.generator, batch, torch_rng(rng))

    if (first := checkpoint.restore()) == 0 and stage == "pretrain":
        _fit_anchors(context, sources)
    with progress(stage, settings.steps, "steps", first) as bar:
        for step in range(first, settings.steps):
            rngs = context.rng(Stream[stage.upper()], step).spawn(len(sizes))
            scalars = optimiser.step(
                terms, list(zip(sizes, rngs, strict=True)), step / settings.steps
            )
            if step % _LOG_EVERY == 0:
                context.log(stage, scalars, step)
                bar.set_postfix(loss=f"{scalars['loss']:.2f}", refresh=False)
            bar.update()
            validator.validate_if_due(step + 1)
            checkpoint.save_if_due(step + 1)
    checkpoint.save(settings.steps)
    planner.load_state_dict(validator.best)


def _fit_anchors(context: Context, sources: Sequence[Clips]) -> None:
    def examples(rng: np.random.Generator) -> Tensor:
        batch = context.demonstrations(
            sources, _ANCHOR_BATCH, context.settings.pretrain.perturbed, rng
        )
        return residuals_from(batch.plans, batch.seen).cpu()

    rng = context.rng(Stream.ANCHORS)
    batches = min(context.settings.pretrain.steps + 1, _ANCHOR_BATCHES)
    context.planner.generator.fit(
        torch.cat(list(context.pool.map(examples, rng.spawn(batches)))), rng
    )
