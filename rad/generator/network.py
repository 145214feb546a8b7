"""The generator: anchors, a scene encoder, and a denoiser that turns them into candidates."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from einops import rearrange
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from rad.bevwarp.observer import Observation
from rad.generator.anchors import fit_anchors, nearest_anchors
from rad.generator.auxiliary import AuxiliaryHeads
from rad.generator.config import GeneratorSettings
from rad.generator.diffusion import truncated_diffusion
from rad.generator.residuals import plans_from, residuals_from
from rad.generator.variants import variants
from rad.perception.config import EncoderSettings
from rad.perception.encoder import SceneEncoder, SceneTokens
from rad.perception.layers import ColumnLinear, CrossAttention, Readout, mlp
from rad.perception.percept import Percept
from rad.physics.plans import POINTS, TIMES

_SPREAD = 2.0  # standard deviations in one normalised unit
_LEAST_SCALE = 0.1  # metres, for each second ahead
_NOISE_LEVELS = 50  # that the denoiser tells apart

Samples = Float[Tensor, "batch plan 8 2"]
"""Residuals in normalised units."""
Memory = tuple[Tensor, Tensor]


class Candidates(NamedTuple):
    plans: Float[Tensor, "batch plan 8 2"]
    """Positions every 0.5 s, in the ego's frame."""
    confidence: Float[Tensor, "batch plan"]
    """Logits. The imitation policy drives the highest."""


class Guess(NamedTuple):
    samples: Samples
    confidence: Float[Tensor, "batch plan"]


class Attempt(NamedTuple):
    """What the denoiser made of noise when it should have found some targets."""

    errors: Float[Tensor, "layer batch mode 8 2"]
    """Of the modes that are taught, in normalised units."""
    taught: Bool[Tensor, "batch mode 8 1"]
    """Errors are 0 elsewhere."""
    claims: list[tuple[Tensor, Tensor]]
    """Each layer's confidence, and the mode that should claim the first target."""


class Conditioning(NamedTuple):
    """What the denoiser needs of a scene, for every step."""

    seen: Observation
    scene: SceneTokens
    memories: list[list[Memory]]


class DecoderLayer(nn.Module):
    """Attend to each memory in turn, then refine, modulated by timestep and navigation (FiLM)."""

    earlier: Any

    def __init__(self, width: int, heads: int, memories: int) -> None:
        super().__init__()
        self.earlier = nn.ModuleList(CrossAttention(width, heads) for _ in range(memories - 1))
        self.attention = CrossAttention(width, heads)
        self.film = nn.Linear(width, 2 * width)
        self.norm = nn.LayerNorm(width)
        self.refine = mlp(width, 2 * width, width)

    def remember(self, sources: list[Tensor]) -> list[Memory]:
        attentions = *self.earlier, self.attention
        return [each.remember(tokens) for each, tokens in zip(attentions, sources, strict=True)]

    def forward(self, plans: Tensor, memories: list[Memory], condition: Tensor) -> Tensor:
        scale, shift = self.film(condition).chunk(2, dim=-1)
        for attend, memory in zip((*self.earlier, self.attention), memories, strict=True):
            plans = plans + attend(plans, memory)
        plans = self.norm(plans)
        return plans + self.refine(torch.addcmul(shift, plans, 1 + scale))


class DiffusionGenerator(nn.Module):
    """DiffusionDrive's: it denoises k-means anchors that carry a little noise."""

    memories: ClassVar[int] = 1
    """The sets of tokens that each layer attends to in turn."""

    layers: Any
    anchors: Float[Tensor, "anchor 8 2"]
    scale: Float[Tensor, "8 2"]
    """Metres in one normalised unit."""

    plans_from = staticmethod(plans_from)
    residuals_from = staticmethod(residuals_from)

    def __init__(self, encoder: EncoderSettings, settings: GeneratorSettings) -> None:
        super().__init__()
        width = encoder.width
        self.settings = settings
        self.diffusion = truncated_diffusion(settings.truncation, settings.denoising_steps)
        self.encoder = SceneEncoder(encoder)
        self.embed = ColumnLinear(POINTS * (encoder.inputs + encoder.sampled), width, bias=False)
        self.embed_shape = mlp(4 * POINTS, width, width)
        self.timesteps = nn.Embedding(
            _NOISE_LEVELS, width, _weight=torch.zeros(_NOISE_LEVELS, width)
        )
        self.layers = nn.ModuleList(
            DecoderLayer(width, encoder.heads, self.memories) for _ in range(settings.layers)
        )
        self.head = Readout(width, 2 * POINTS + 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.auxiliary = AuxiliaryHeads(encoder) if settings.auxiliary else None
        self.register_buffer("anchors", torch.zeros(settings.anchors, POINTS, 2))
        self.register_buffer("scale", torch.ones(POINTS, 2))

    def fit(self, residuals: Float[Tensor, "example 8 2"], rng: np.random.Generator) -> None:
        """Set the normaliser and the anchors from demonstrations."""
        scale = torch.maximum(
            _SPREAD * residuals.std(0), _LEAST_SCALE * torch.from_numpy(TIMES)[:, None]
        )
        self.scale.copy_(scale)
        self.anchors.copy_(self._fit_anchors(residuals / scale, rng))

    def forward(self, percept: Percept, noise: Samples, varied: int = 0) -> Candidates:
        """A candidate for each row of noise, cycling through the anchors, and then variants."""
        samples, confidence = self._sample(self.condition(percept), noise)
        parts = samples * self.scale, confidence
        residuals, confidence = (
            torch.cat(both, dim=1) for both in zip(parts, variants(*parts, varied), strict=True)
        )
        return Candidates(self.plans_from(residuals, percept.seen), confidence)

    @torch.no_grad()
    def propose(self, seen: Observation, rng: torch.Generator) -> Candidates:
        """A candidate for each anchor, for a loss to read."""
        noise = torch.randn(len(seen.speed), *self.anchors.shape, generator=rng)
        return self(self.encoder.perceive(seen), noise.to(self.anchors.device))

    def observe(self, seen: Observation) -> Conditioning:
        return self.condition(self.encoder.perceive(seen))

    def condition(self, percept: Percept) -> Conditioning:
        scene = self.encoder(percept)
        sources = self._sources(scene)
        return Conditioning(percept.seen, scene, [layer.remember(sources) for layer in self.layers])

    def denoise(
        self,
        given: Conditioning,
        anchors: Samples,
        noisy: Samples,
        timesteps: Int[Tensor, " batch"],
    ) -> list[Guess]:
        """Each layer's guess, as the anchors plus an offset. The next looks along that guess.

        DiffusionDrive adds the offset to the noisy points. But it trains on noised anchors alone,
        so its second step, which starts part of the way there, overshoots.
        """
        plans, guesses = given.scene.navigation, []
        levels = timesteps * _NOISE_LEVELS // self.settings.training_truncation
        condition = given.scene.navigation + self.timesteps(levels)[:, None]
        for layer, memories in zip(self.layers, given.memories, strict=True):
            under = self.encoder.along(given.scene, self.plans_from(noisy * self.scale, given.seen))
            shapes = torch.cat([anchors, noisy], dim=-1).flatten(2)
            plans = self.embed_shape(shapes) + self.embed(under.flatten(1, 2)).mT + plans
            plans = layer(plans, memories, condition)
            out = self.head(plans)
            offsets = rearrange(out[..., 1:], "b m (point xy) -> b m point xy", xy=2)
            guesses.append(Guess(anchors + offsets, out[..., 0]))
            noisy = guesses[-1].samples.detach()
        return guesses

    def attempt(
        self,
        given: Conditioning,
        targets: Float[Tensor, "batch target 8 2"],
        taught: Bool[Tensor, "batch target 8 1"],
        rng: torch.Generator,
    ) -> Attempt:
        """Denoise every anchor from a random timestep, and compare the one nearest each target."""
        anchors = self.anchors.expand(len(targets), -1, -1, -1)
        modes = nearest_anchors(anchors, targets, taught)
        (timesteps, noise) = self._draw(anchors, rng)
        noisy = self.diffusion.noised(anchors, noise, timesteps)
        guesses, rows = self.denoise(given, anchors, noisy, timesteps), torch.arange(len(targets))
        errors = [(each.samples[rows[:, None], modes] - targets) * taught for each in guesses]
        claims = [(each.confidence, modes[:, 0]) for each in guesses]
        return Attempt(torch.stack(errors), taught, claims)

    def anchors_for(self, samples: Samples) -> Samples:
        return self.anchors[torch.arange(samples.shape[1]) % len(self.anchors)].expand_as(samples)

    def _sources(self, scene: SceneTokens) -> list[Tensor]:
        return [torch.cat([scene.map, scene.agents, scene.navigation], dim=1)]

    def _fit_anchors(self, samples: Tensor, rng: np.random.Generator) -> Tensor:
        return fit_anchors(samples, len(self.anchors), rng)

    def _sample(self, given: Conditioning, noise: Samples) -> tuple[Samples, Tensor]:
        anchors = self.anchors_for(noise)
        return self.diffusion.sample(
            anchors, noise, lambda *noisy: self.denoise(given, anchors, *noisy)[-1]
        )

    def _draw(self, like: Samples, rng: torch.Generator) -> tuple[Tensor, Samples]:
        """Timesteps and noise to train on."""
        timesteps = torch.randint(self.settings.training_truncation, (len(like),), generator=rng)
        return timesteps.to(like.device), torch.randn(like.shape, generator=rng).to(like.device)
