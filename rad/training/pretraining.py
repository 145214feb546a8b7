"""Pre-training the generator by imitation."""

import numpy as np
import torch
from torch import Tensor

from rad.console import progress
from rad.generator.losses import imitation_terms
from rad.generator.residuals import residuals_from
from rad.training.context import Context, Stream, Validator
from rad.training.optimiser import Optimiser, torch_rng

_ANCHOR_BATCH, _ANCHOR_BATCHES = 64, 256
_LOG_EVERY = 20


def pretrain(context: Context) -> None:
    """Leave the planner with the weights that did best on the validation clips."""
    settings, planner = context.settings.pretrain, context.planner
    optimiser = Optimiser(planner.generator, settings.learning_rate, context.pool)
    validator = Validator(context, "pretrain", "confident", settings.steps)
    checkpoint = context.checkpoint(
        "pretrain", planner=planner, optimiser=optimiser, validator=validator
    )
    sizes = [len(shard) for shard in optimiser.shards(np.arange(settings.batch))]

    def terms(shard: tuple[int, np.random.Generator]) -> dict[str, Tensor]:
        return imitation_terms(
            planner.generator, context.demonstrations(*shard), torch_rng(shard[1])
        )

    if (first := checkpoint.restore()) == 0:
        _fit_anchors(context)
    with progress("pre-train", settings.steps, "steps", first) as bar:
        for step in range(first, settings.steps):
            shards = list(
                zip(sizes, context.rng(Stream.IMITATION, step).spawn(len(sizes)), strict=True)
            )
            scalars = optimiser.step(terms, shards, step / settings.steps)
            if step % _LOG_EVERY == 0:
                context.log("pretrain", scalars, step)
                bar.set_postfix(loss=f"{scalars['loss']:.2f}", refresh=False)
            bar.update()
            validator.validate_if_due(step + 1)
            checkpoint.save_if_due(step + 1)
    checkpoint.save(settings.steps)
    planner.load_state_dict(validator.best)


def _fit_anchors(context: Context) -> None:
    def examples(rng: np.random.Generator) -> Tensor:
        batch = context.demonstrations(_ANCHOR_BATCH, rng)
        return residuals_from(batch.plans, batch.seen).cpu()

    rng = context.rng(Stream.ANCHORS)
    batches = min(context.settings.pretrain.steps + 1, _ANCHOR_BATCHES)
    context.planner.generator.fit(
        torch.cat(list(context.pool.map(examples, rng.spawn(batches)))), rng
    )
