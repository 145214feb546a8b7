"""The loss of each stage on one shard of a minibatch. A shard is small, and can be sent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rad.bevwarp.features import open_features
from rad.bevwarp.observer import Observation, Observer, mirrored
from rad.bevwarp.pdms import PDMS_SCORES, pdms
from rad.bevwarp.signature import RASTER
from rad.bevwarp.subscores import subscores
from rad.discriminator.dense import Labels, dense_terms
from rad.discriminator.grpo import grpo_terms
from rad.discriminator.rankers import Selector, ranker_terms, selector_terms
from rad.generator.losses import Demonstrations, imitation_terms
from rad.generator.variants import jittered
from rad.ogo.loss import retiming_loss
from rad.physics.jit import Records
from rad.refine.diver import diver_terms
from rad.refine.v2 import v2_terms
from rad.rollout.buffer import observe_again
from rad.rollout.planner import Planner
from rad.training.config import TrainSettings
from rad.training.data import Clips
from rad.training.demonstrations import demonstrations

Terms = dict[str, Tensor]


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
        self, count: int, perturbed: float, rng: np.random.Generator
    ) -> Demonstrations:
        """All from one set of clips, picked at random."""
        clips = self.shown[int(rng.integers(len(self.shown)))]
        return demonstrations(self.observer(clips), clips.indices, count, perturbed, rng)


Objective = Callable[[Workbench, Any, np.random.Generator], Terms]
"""From a shard's rows and its own randomness to the term "loss", and others to log."""


def imitation(
    bench: Workbench, rows: np.ndarray, rng: np.random.Generator, perturbed: float
) -> Terms:
    return _imitated(bench, bench.demonstrations(len(rows), perturbed, rng), _torch_rng(rng))


def refinement(bench: Workbench, rows: np.ndarray, rng: np.random.Generator) -> Terms:
    settings, generator = bench.settings.refine, bench.planner.generator
    batch = bench.demonstrations(len(rows), bench.settings.pretrain.perturbed, rng)
    if settings.recipe == "diver":
        return diver_terms(generator, batch, bench.observer(batch), settings, _torch_rng(rng))
    return v2_terms(generator, batch, settings, _torch_rng(rng))


def ranking(bench: Workbench, rows: np.ndarray, rng: np.random.Generator) -> Terms:
    """The selector also learns from jittered candidates, and from a vocabulary: the anchors."""
    generator, scorer = bench.planner.generator, bench.planner.discriminator
    assert scorer
    batch = bench.demonstrations(len(rows), bench.settings.pretrain.perturbed, rng)
    seen, draws = batch.seen, _torch_rng(rng)
    with torch.no_grad():
        noise = torch.randn(len(rows), *generator.anchors.shape, generator=draws).to(bench.device)
        plans, confidence = generator(generator.encoder.perceive(seen), noise)
    if isinstance(scorer, Selector):
        vocabulary = generator.plans_from(generator.anchors_for(noise) * generator.scale, seen)
        plans = torch.cat([plans, jittered(plans, draws), vocabulary], dim=1)
        confidence = confidence.repeat(1, 3)
    scores = subscores(batch.pack, batch.state, plans.cpu().numpy()).scores
    true = torch.from_numpy(scores[..., :PDMS_SCORES]).to(bench.device)
    judged = scorer(scorer.encoder.perceive(seen), plans, confidence)
    chosen = {"pdms": pdms(true).gather(1, judged.logits.argmax(1, keepdim=True)).mean()}
    if isinstance(scorer, Selector):
        return selector_terms(judged, true) | chosen
    return ranker_terms(judged, true, plans - batch.plans[:, None], batch.logged) | chosen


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


def _imitated(bench: Workbench, batch: Demonstrations, rng: torch.Generator) -> Terms:
    generator = bench.planner.generator
    given = generator.condition(generator.encoder.perceive(batch.seen))
    return imitation_terms(generator, given, batch, rng)


def _torch_rng(rng: np.random.Generator) -> torch.Generator:
    return torch.Generator().manual_seed(int(rng.integers(2**63)))
