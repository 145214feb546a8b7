"""ResAD's generator (arXiv 2510.08562): residuals from perturbed inertial references.

An anchor is here the drift that a change to the present velocity adds to the reference.
"""

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from rad.bevwarp.observer import Observation
from rad.generator.network import Attempt, Candidates, Conditioning, DiffusionGenerator, Samples
from rad.perception.percept import Percept
from rad.physics.plans import TIMES

_PERTURBATION = 1.2, 0.3  # ours: standard deviations in m/s, ahead and aside


def _drift(velocities: Float[Tensor, "*batch 2"]) -> Float[Tensor, "*batch 8 2"]:
    return velocities[..., None, :] * velocities.new_tensor(TIMES)[:, None]


def _inertial(seen: Observation) -> Float[Tensor, "batch 8 2"]:
    return _drift(torch.view_as_real(torch.polar(seen.speed, seen.slip)))


class InertialGenerator(DiffusionGenerator):
    """It has no confidence. Without a scorer the first candidate is driven, whose anchor is 0."""

    @staticmethod
    def plans_from(residuals: Tensor, seen: Observation) -> Float[Tensor, "batch plan 8 2"]:
        return _inertial(seen)[:, None] + residuals

    @staticmethod
    def residuals_from(plans: Tensor, seen: Observation) -> Float[Tensor, "batch 8 2"]:
        return plans - _inertial(seen)

    def forward(self, percept: Percept, noise: Samples, varied: int = 0) -> Candidates:
        """A variant that brakes stays where it stops."""
        plans, confidence = super().forward(percept, noise, varied)
        ahead = plans[:, noise.shape[1] :, :, 0]
        ahead.copy_(ahead.clamp(min=0).cummax(-1).values)
        return Candidates(plans, confidence)

    def attempt(
        self,
        given: Conditioning,
        targets: Float[Tensor, "batch 1 8 2"],
        taught: Bool[Tensor, "batch 1 8 1"],
        rng: torch.Generator,
    ) -> Attempt:
        """From freshly perturbed references, each of which must find the target."""
        anchors = self._anchors_of(torch.randn(len(targets), len(self.anchors), 2, generator=rng))
        timesteps, noise = self._draw(anchors, rng)
        noisy = anchors + self.diffusion.noised(targets - anchors, noise, timesteps)
        guesses = self.denoise(given, anchors, noisy, timesteps)
        errors = torch.stack([(each.samples - targets) * taught for each in guesses])
        return Attempt(errors, taught.expand(-1, len(self.anchors), -1, -1), [])

    def _fit_anchors(self, samples: Tensor, rng: np.random.Generator) -> Tensor:
        draws = torch.from_numpy(rng.standard_normal((len(self.anchors), 2), np.float32))
        draws[0] = 0
        return self._anchors_of(draws)

    def _anchors_of(self, draws: Float[Tensor, "*anchor 2"]) -> Float[Tensor, "*anchor 8 2"]:
        return _drift(draws * torch.tensor(_PERTURBATION)).to(self.scale) / self.scale

    def _sample(self, given: Conditioning, noise: Samples) -> tuple[Samples, Tensor]:
        anchors = self.anchors_for(noise)

        def denoise(residuals: Samples, timesteps: Tensor) -> tuple[Samples, Tensor]:
            samples, confidence = self.denoise(given, anchors, anchors + residuals, timesteps)[-1]
            return samples - anchors, torch.zeros_like(confidence)

        residuals, confidence = self.diffusion.sample(torch.zeros_like(noise), noise, denoise)
        return anchors + residuals, confidence
