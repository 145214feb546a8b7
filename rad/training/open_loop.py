"""The stages that learn from single logged moments: imitation, refining, and ranking."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rad.console import progress
from rad.rollout.drivers import STAGES
from rad.training import objectives
from rad.training.context import Context, Stream, Validator
from rad.training.data import Clips
from rad.training.learners import SHARD, Network, Step
from rad.training.objectives import Objective
from rad.training.workbench import Workbench

Name = Literal["pretrain", "refine", "control", "ranking"]

_ANCHOR_BATCH, _ANCHOR_BATCHES = 64, 256
_AT_ONCE = 20  # steps


class _Stage(NamedTuple):
    objective: Objective
    network: Network = "generator"
    shard: int = SHARD
    keeps_best: bool = True


def _stage(context: Context, name: Name) -> _Stage:
    if name == "refine":  # it aims at all candidates, and validation drives only one
        return _Stage(objectives.refinement, shard=8, keeps_best=False)
    if name == "ranking":
        ranker = context.settings.model.scorer == "ranker"
        return _Stage(objectives.ranking if ranker else objectives.selection, "discriminator", 32)
    return _Stage(
        partial(objectives.imitation, perturbed=getattr(context.settings, name).perturbed)
    )


def train_open_loop(context: Context, name: Name, sources: Sequence[Clips]) -> None:
    """Leave the planner with the weights that did best on the validation clips, or the last."""
    settings = getattr(context.settings, name)
    planner = context.planner
    stage = _stage(context, name)
    bench, total, rows = context.bench(sources, sources), settings.steps, np.arange(settings.batch)
    learner = context.learners.of(bench, stage.network, settings.learning_rate)
    parts = STAGES["imitation" if stage.network == "generator" else "trained"]
    validator = Validator(context, name, parts, total)
    checkpoint = context.checkpoint(name, planner=planner, optimiser=learner, validator=validator)

    if (first := checkpoint.restore()) == 0 and name == "pretrain":
        _fit_anchors(context, bench)
    pauses, stream = {first, *range(0, total, _AT_ONCE), *validator.steps}, Stream[name.upper()]
    with progress(name, total, "steps", first) as bar:
        for start, end in itertools.pairwise(sorted(step for step in pauses if step >= first)):
            steps = [
                Step(rows, context.rng(stream, n), n / total, stage.shard)
                for n in range(start, end)
            ]
            scalars = learner.descend(stage.objective, steps)
            context.log(name, scalars, end)
            bar.set_postfix(loss=f"{scalars['loss']:.2f}", refresh=False)
            bar.update(end - start)
            validator.validate_if_due(end)
            checkpoint.save_if_due(end)
    checkpoint.save(total)
    if stage.keeps_best:
        planner.load_state_dict(validator.best)


def _fit_anchors(context: Context, bench: Workbench) -> None:
    generator = context.planner.generator

    def examples(rng: np.random.Generator) -> Tensor:
        batch = bench.demonstrations(_ANCHOR_BATCH, context.settings.pretrain.perturbed, rng)
        return generator.residuals_from(batch.plans, batch.seen).cpu()

    if stem := generator.encoder.stem:
        stem.fit(bench.demonstrations(_ANCHOR_BATCH, 0.0, context.rng(Stream.ANCHORS, 1)).seen.bev)
    rng = context.rng(Stream.ANCHORS)
    batches = min(context.settings.pretrain.steps + 1, _ANCHOR_BATCHES)
    generator.fit(torch.cat(list(context.pool.map(examples, rng.spawn(batches)))), rng)
