"""The planner: the generator proposes and a chooser picks."""

import os
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from rad.bevwarp.observer import Observation, Observer
from rad.bevwarp.state import State
from rad.discriminator.grpo import normalised_entropy
from rad.discriminator.network import Discriminator
from rad.errors import RadError
from rad.generator.network import DiffusionGenerator
from rad.hardware import fast_products
from rad.perception.percept import perceive
from rad.physics.plans import POINTS, Plans
from rad.rollout.config import BUNDLED, PlannerSettings
from rad.rollout.policy import Choice, Driver
from rad.rollout.seeds import Seeds, derive, normal, uniform
from rad.rollout.stored import Stage, opened

# PyTorch builds and keeps CPU kernels for each batch size that it meets. Episodes end one by one,
# so without padding that costs a tenth of the time and 600 MB.
_BATCH_MULTIPLE = 8

Chooser = Literal["best", "sampled", "confident", "random"]
"""The discriminator's best, a draw from its softmax, the generator's most confident, or any."""


class Decision(NamedTuple):
    candidates: Float[Tensor, "batch plan 8 2"]
    """Positions every 0.5 s, in the ego's frame."""
    confidence: Float[Tensor, "batch plan"]
    """The generator's logits."""
    scores: Float[Tensor, "batch plan"]
    """The chooser's logits."""
    chosen: Int[Tensor, " batch"]

    @property
    def plans(self) -> Float[Tensor, "batch 8 2"]:
        """The chosen candidates."""
        return self.candidates[torch.arange(len(self.chosen)), self.chosen]


class Planner(nn.Module):
    def __init__(self, settings: PlannerSettings, seed: int = 0) -> None:
        super().__init__()
        self.settings = settings
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.generator = DiffusionGenerator(settings.encoder, settings.generator)
            self.discriminator = Discriminator(settings.encoder, settings.costs)

    def forward(self, seen: Observation, seeds: Seeds | None = None) -> Float[Tensor, "batch 8 2"]:
        """The chosen plans, which makes a planner a `Policy`."""
        return self.decide(seen, seeds).plans

    @torch.no_grad()
    def decide(
        self,
        seen: Observation,
        seeds: Seeds | None = None,
        candidates: int = 32,
        chooser: Chooser = "best",
    ) -> Decision:
        """Propose, score and choose. A row's noise comes from its seed, 0 by default."""
        seen = seen.checked(self.settings.encoder.grid)
        seeds = np.zeros(len(seen.bev), np.uint64) if seeds is None else np.asarray(seeds)
        if chooser not in get_args(Chooser):
            raise RadError(f"chooser={chooser!r} is unknown. Choose from {get_args(Chooser)}.")
        if candidates < 1 or seeds.shape != seen.speed.shape:
            raise RadError("Ask for one candidate or more, and give one seed for each row.")
        device, denoised = seen.bev.device, self.settings.denoised(candidates)
        if chooser == "confident":  # the baseline, which no setting of RL may change
            denoised = min(candidates, self.settings.generator.anchors)
        noise = normal(derive(seeds, 0), denoised * POINTS * 2).view(-1, denoised, POINTS, 2)
        with fast_products(device):
            percept = perceive(seen, self.settings.encoder.grid)
            plans, confidence = self.generator(percept, noise.to(device), candidates - denoised)
            if chooser in ("best", "sampled"):
                scores = self.discriminator(percept, plans, confidence).logits
            else:
                scores = confidence if chooser == "confident" else torch.zeros_like(confidence)
        ranking = scores
        if chooser in ("sampled", "random"):  # the Gumbel-max trick
            ranking = scores - uniform(derive(seeds, 1), candidates).to(device).log().neg().log()
        return Decision(plans, confidence, scores, ranking.argmax(1))

    def driver(self, candidates: int, chooser: Chooser) -> Driver:
        def drive(observer: Observer, state: State, seeds: Seeds) -> tuple[Plans, Choice]:
            rows = np.minimum(np.arange(len(state) + -len(state) % _BATCH_MULTIPLE), len(state) - 1)
            decision = self.decide(observer.observe(state[rows]), seeds[rows], candidates, chooser)
            log_policy = decision.scores.log_softmax(1)
            log_probability = log_policy.gather(1, decision.chosen[:, None])[:, 0]
            parts = (
                decision.candidates,
                decision.confidence,
                decision.chosen,
                log_probability,
                normalised_entropy(log_policy),
            )
            choice = Choice(*(part[: len(state)].cpu().numpy() for part in parts))
            return choice.candidates[np.arange(len(state)), choice.chosen], choice

        return drive

    def start_discriminator(self) -> None:
        """Give the discriminator its own copy of the generator's scene encoder."""
        self.discriminator.encoder.load_state_dict(self.generator.encoder.state_dict())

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
            planner = cls(settings)
            if stage == "imitation":  # only its generator is stored
                planner.generator.load_state_dict(weights)
                planner.start_discriminator()
            else:
                planner.load_state_dict(weights)
        return planner
