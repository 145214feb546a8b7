"""The loss of each stage on one shard of a minibatch. A shard is small, and can be sent."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rad.bevwarp.observer import mirrored
from rad.bevwarp.pdms import PDMS_SCORES, pdms
from rad.bevwarp.signature import RASTER
from rad.bevwarp.subscores import subscores
from rad.discriminator.dense import Labels, dense_terms
from rad.discriminator.grpo import grpo_terms
from rad.discriminator.rankers import ranker_terms, selector_terms
from rad.generator.losses import Demonstrations, imitation_terms
from rad.generator.network import Candidates
from rad.generator.variants import jittered
from rad.ogo.loss import retiming_loss
from rad.physics.jit import Records
from rad.physics.plans import HORIZON
from rad.refine.diver import diver_terms
from rad.refine.v2 import v2_terms
from rad.training.workbench import Workbench

Terms = dict[str, Tensor]


Objective = Callable[[Workbench, Any, np.random.Generator], Terms]
"""From a shard's rows and its own randomness to the term "loss", and others to log."""


def imitation(
    bench: Workbench, rows: np.ndarray, rng: np.random.Generator, perturbed: float
) -> Terms:
    return _imitated(bench, bench.demonstrations(len(rows), perturbed, rng), _torch_rng(rng))


def refinement(bench: Workbench, rows: np.ndarray, rng: np.random.Generator) -> Terms:
    settings, generator = bench.settings.refine, bench.planner.generator
    batch = _scorable(bench, len(rows), rng)
    if settings.recipe == "diver":
        return diver_terms(generator, batch, bench.observer(batch), settings, _torch_rng(rng))
    return v2_terms(generator, batch, settings, _torch_rng(rng))


def ranking(bench: Workbench, rows: np.ndarray, rng: np.random.Generator) -> Terms:
    batch = _scorable(bench, len(rows), rng)
    candidates = bench.planner.generator.propose(batch.seen, _torch_rng(rng))
    judged, true, notes = _judged(bench, batch, candidates)
    return ranker_terms(judged, true, candidates.plans - batch.plans[:, None], batch.logged) | notes


def selection(bench: Workbench, rows: np.ndarray, rng: np.random.Generator) -> Terms:
    """It also learns from jittered candidates, and from a vocabulary: the anchors."""
    generator, batch = bench.planner.generator, _scorable(bench, len(rows), rng)
    plans, confidence = generator.propose(batch.seen, _torch_rng(rng))
    vocabulary = generator.plans_from(generator.anchors_for(plans) * generator.scale, batch.seen)
    plans = torch.cat([plans, jittered(plans, _torch_rng(rng)), vocabulary], dim=1)
    judged, true, notes = _judged(bench, batch, Candidates(plans, confidence.repeat(1, 3)))
    return selector_terms(judged, true) | notes


def tc_grpo(
    bench: Workbench, rows: Records, rng: np.random.Generator, entropy_weight: float
) -> Terms:
    """With the loss on dense labels, if the method has them."""
    settings, dense, model = bench.settings.grpo, bench.settings.dense, bench.planner.settings
    names = "candidates", "confidence", "chosen", "log_probability", "advantage"
    plans, confidence, chosen, old, advantage = (bench.column(rows, name) for name in names)
    flip, sharp = rng.random(2) < (dense.mirrored, dense.sharp)
    seen, grid = bench.seen(rows, sharp), model.encoder.grid
    if flip and grid.left == grid.right and model.encoder.features == RASTER:
        seen, plans = seen.mirrored(), mirrored(plans)
    network = bench.planner.discriminator
    assert network
    judged = network(network.encoder.perceive(seen), plans, confidence)
    grpo = grpo_terms(judged.logits, chosen, old, advantage, settings.clip_range, entropy_weight)
    if not dense.weight:
        return grpo
    labels = Labels.of(rows["outcomes"], dense.pace, bench.device)
    more = dense_terms(judged, labels, model.costs, dense.utility_weight)
    return {**grpo, **more, "loss": grpo["loss"] + dense.weight * more["loss"]}


def ogo(bench: Workbench, rows: Records, rng: np.random.Generator) -> Terms:
    settings, generator, noise = bench.settings.ogo, bench.planner.generator, _torch_rng(rng)
    retiming = retiming_loss(generator, bench.seen(rows), bench.column(rows, "plan"), noise)
    if not settings.imitation_weight:
        return {"loss": settings.weight * retiming, "retiming": retiming}
    shown = bench.demonstrations(len(rows), bench.settings.pretrain.perturbed, rng)
    imitated = _imitated(bench, shown, noise)["loss"]
    loss = settings.weight * retiming + settings.imitation_weight * imitated
    return {"loss": loss, "retiming": retiming, "imitation": imitated}


def _scorable(bench: Workbench, count: int, rng: np.random.Generator) -> Demonstrations:
    return bench.demonstrations(count, bench.settings.pretrain.perturbed, rng, HORIZON)


def _judged(
    bench: Workbench, batch: Demonstrations, candidates: Candidates
) -> tuple[Any, Tensor, Terms]:
    """What the scorer makes of the candidates, their true sub-scores, and how well it chose."""
    scorer = bench.planner.discriminator
    assert scorer
    scores = subscores(batch.pack, batch.state, candidates.plans.cpu().numpy()).scores
    true = torch.from_numpy(scores[..., :PDMS_SCORES]).to(bench.device)
    judged = scorer(scorer.encoder.perceive(batch.seen), *candidates)
    return judged, true, {"pdms": pdms(true).gather(1, judged.logits.argmax(1, True)).mean()}


def _imitated(bench: Workbench, batch: Demonstrations, rng: torch.Generator) -> Terms:
    generator = bench.planner.generator
    return imitation_terms(generator, generator.observe(batch.seen), batch, rng)


def _torch_rng(rng: np.random.Generator) -> torch.Generator:
    return torch.Generator().manual_seed(int(rng.integers(2**63)))
