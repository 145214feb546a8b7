"""The planner: the generator proposes and a chooser picks."""

import os
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from rad.bevwarp.observer import Observation
from rad.discriminator.network import Discriminator
from rad.discriminator.rankers import Ranker, Selector
from rad.discriminator.trunk import Trunk
from rad.errors import RadError
from rad.generator.diver import DiverGenerator
from rad.generator.inertial import InertialGenerator
from rad.generator.network import Candidates, DiffusionGenerator
from rad.hardware import fast_products
from rad.perception.percept import Percept
from rad.physics.plans import POINTS
from rad.rollout.config import BUNDLED, PlannerSettings
from rad.rollout.policy import Generator, Scorer
from rad.rollout.seeds import Seeds, derive, normal, uniform
from rad.rollout.stored import Stage, opened

Chooser = Literal["discriminator", "sampled", "confidence", "random"]
"""The best by the planner's own scorer, a draw from its softmax, the most confident, or any."""

_GENERATORS = {"resad": InertialGenerator, "diver": DiverGenerator}


class Decision(NamedTuple):
    candidates: Float[Tensor, "batch plan 8 2"]
    """Positions every 0.5 s, in the ego's frame."""
    confidence: Float[Tensor, "batch plan"]
    """The generator's logits."""
    scores: Float[Tensor, "batch plan"]
    """The chooser's. Those of the discriminator are logits."""
    chosen: Int[Tensor, " batch"]

    @property
    def plans(self) -> Float[Tensor, "batch 8 2"]:
        """The chosen candidates."""
        return self.candidates[torch.arange(len(self.chosen)), self.chosen]


def _scorer(settings: PlannerSettings) -> Trunk | None:
    if settings.scorer == "discriminator":
        return Discriminator(settings.encoder, settings.costs)
    return settings.scorer and {"ranker": Ranker, "selector": Selector}[settings.scorer](
        settings.encoder
    )


class Planner(nn.Module):
    def __init__(self, settings: PlannerSettings, seed: int = 0) -> None:
        super().__init__()
        self.settings = settings
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            kind = _GENERATORS.get(settings.generator.kind, DiffusionGenerator)
            self.generator = kind(settings.encoder, settings.generator)
            self.discriminator = _scorer(settings)

    def forward(self, seen: Observation, seeds: Seeds | None = None) -> Float[Tensor, "batch 8 2"]:
        """The chosen plans, which makes a planner a `Policy`."""
        return self.decide(seen, seeds).plans

    @torch.no_grad()
    def decide(
        self,
        seen: Observation,
        seeds: Seeds | None = None,
        candidates: int | None = None,
        chooser: Chooser | Scorer = "discriminator",
        generator: Generator | None = None,
        anchors_only: bool = False,
    ) -> Decision:
        """Propose, score and choose. A row's noise comes from its seed, 0 by default.

        `anchors_only` proposes at most one candidate for each anchor, and no variants. That is the
        imitation baseline's set, which no setting of RL may change.
        """
        seen = seen.checked(self.settings.encoder.grid, self.settings.encoder.features.observed)
        seeds = np.zeros(len(seen.bev), np.uint64) if seeds is None else np.asarray(seeds)
        candidates = self.settings.candidates if candidates is None else candidates
        if not callable(chooser) and chooser not in get_args(Chooser):
            raise RadError(f"chooser={chooser!r} is unknown. Choose from {get_args(Chooser)}.")
        if candidates < 1 or seeds.shape != seen.speed.shape:
            raise RadError("Ask for one candidate or more, and give one seed for each row.")
        device = seen.bev.device
        with fast_products(device):
            percept = self.generator.encoder.perceive(seen)
        proposed = (
            Candidates(*generator(seen, seeds, candidates))
            if generator
            else self._propose(percept, seeds, candidates, anchors_only)
        )
        draws = uniform(derive(seeds, 1), proposed.confidence.shape[1]).to(device)
        if callable(chooser):
            scores = chooser(seen, proposed)
        elif chooser == "random":
            scores = draws
        elif chooser == "confidence" or self.discriminator is None:
            scores = proposed.confidence
        else:
            with fast_products(device):
                if self.discriminator.encoder.stem:
                    percept = self.discriminator.encoder.perceive(seen)
                scores = self.discriminator(percept, *proposed).logits
        ranking = scores - draws.log().neg().log() if chooser == "sampled" else scores  # Gumbel-max
        return Decision(*proposed, scores, ranking.argmax(1))

    def _propose(
        self, percept: Percept, seeds: Seeds, count: int, anchors_only: bool
    ) -> Candidates:
        if anchors_only:
            count = min(count, self.settings.generator.anchors)
        denoised = count if anchors_only else self.settings.denoised(count)
        device = percept.seen.bev.device
        noise = normal(derive(seeds, 0), denoised * POINTS * 2).view(-1, denoised, POINTS, 2)
        with fast_products(device):
            return self.generator(percept, noise.to(device), count - denoised)

    def start_discriminator(self, with_weights: bool = True) -> None:
        """Give the discriminator a copy of the generator's scene encoder, or of its normaliser."""
        if self.discriminator:
            encoder = self.generator.encoder
            copied = encoder.state_dict() if with_weights else dict(encoder.named_buffers())
            self.discriminator.encoder.load_state_dict(copied, strict=with_weights)

    def weights(self) -> dict[str, Tensor]:
        """A copy of the weights, anchors and normaliser, on the CPU."""
        return {
            name: value.to("cpu", copy=True).contiguous()
            for name, value in self.state_dict().items()
        }

    @classmethod
    def load(cls, run: str | os.PathLike[str] = BUNDLED, stage: Stage = "trained") -> Self:
        """The planner of a training run, after RL or before it. By default, the bundled one."""
        if stage not in get_args(Stage):
            raise RadError(f"stage={stage!r} is unknown. Choose from {get_args(Stage)}.")
        with opened(Path(run), stage) as (settings, weights):
            if stage == "imitation":  # only its generator is stored
                planner = cls(settings.baseline)
                planner.generator.load_state_dict(weights)
            else:
                planner = cls(settings)
                planner.load_state_dict(weights)
        return planner
