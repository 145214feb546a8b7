"""The generator: anchors, a scene encoder, and a denoiser that turns them into candidates."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from einops import rearrange
from jaxtyping import Float, Int
from torch import Tensor, nn

from rad.bevwarp.observer import Observation
from rad.generator.anchors import fit_anchors
from rad.generator.config import GeneratorSettings
from rad.generator.diffusion import TruncatedDiffusion
from rad.generator.residuals import plans_from
from rad.generator.variants import variants
from rad.perception.config import EncoderSettings
from rad.perception.encoder import SceneEncoder, SceneTokens
from rad.perception.layers import ColumnLinear, CrossAttention, Readout, mlp
from rad.perception.percept import Percept
from rad.physics.plans import POINTS, TIMES

_SPREAD = 2.0  # standard deviations in one normalised unit
_LEAST_SCALE = 0.1  # metres, for each second ahead

Samples = Float[Tensor, "batch plan 8 2"]
"""Residuals in normalised units."""


class Candidates(NamedTuple):
    plans: Float[Tensor, "batch plan 8 2"]
    """Positions every 0.5 s, in the ego's frame."""
    confidence: Float[Tensor, "batch plan"]
    """Logits. The imitation policy drives the highest."""


class Conditioning(NamedTuple):
    """What the denoiser needs of a scene, for every step."""

    seen: Observation
    scene: SceneTokens
    memories: list[tuple[Tensor, Tensor]]


class DecoderLayer(nn.Module):
    """Attend to the scene, then refine, modulated by the timestep and navigation (FiLM)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = CrossAttention(width, heads)
        self.film = nn.Linear(width, 2 * width)
        self.norm = nn.LayerNorm(width)
        self.refine = mlp(width, 2 * width, width)

    def forward(self, plans: Tensor, memory: tuple[Tensor, Tensor], condition: Tensor) -> Tensor:
        scale, shift = self.film(condition).chunk(2, dim=-1)
        plans = self.norm(plans + self.attention(plans, memory))
        return plans + self.refine(torch.addcmul(shift, plans, 1 + scale))


class DiffusionGenerator(nn.Module):
    layers: Any
    anchors: Float[Tensor, "anchor 8 2"]
    scale: Float[Tensor, "8 2"]
    """Metres in one normalised unit."""

    def __init__(self, encoder: EncoderSettings, settings: GeneratorSettings) -> None:
        super().__init__()
        width = encoder.width
        self.settings = settings
        self.diffusion = TruncatedDiffusion(settings)
        self.encoder = SceneEncoder(encoder)
        self.embed = ColumnLinear(POINTS * (encoder.inputs + encoder.sampled), width, bias=False)
        self.embed_shape = mlp(4 * POINTS, width, width)
        self.timesteps = nn.Embedding(
            settings.training_truncation,
            width,
            _weight=torch.zeros(settings.training_truncation, width),
        )
        self.layers = nn.ModuleList(
            DecoderLayer(width, encoder.heads) for _ in range(settings.layers)
        )
        self.head = Readout(width, 2 * POINTS + 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.register_buffer("anchors", torch.zeros(settings.anchors, POINTS, 2))
        self.register_buffer("scale", torch.ones(POINTS, 2))

    def fit(self, residuals: Float[Tensor, "example 8 2"], rng: np.random.Generator) -> None:
        """Set the normaliser and the anchors from demonstrations."""
        scale = torch.maximum(
            _SPREAD * residuals.std(0), _LEAST_SCALE * torch.from_numpy(TIMES)[:, None]
        )
        self.scale.copy_(scale)
        self.anchors.copy_(fit_anchors(residuals / scale, len(self.anchors), rng))

    def forward(self, percept: Percept, noise: Samples, varied: int = 0) -> Candidates:
        """A candidate for each row of noise, cycling through the anchors, and then variants."""
        anchors = self._anchors_for(noise)
        samples, confidence = self.diffusion.sample(
            anchors, noise, partial(self.denoise, self.condition(percept))
        )
        parts = samples * self.scale, confidence
        residuals, confidence = (
            torch.cat(both, dim=1) for both in zip(parts, variants(*parts, varied), strict=True)
        )
        return Candidates(plans_from(residuals, percept.seen), confidence)

    def condition(self, percept: Percept) -> Conditioning:
        scene = self.encoder(percept)
        tokens = torch.cat([scene.map, scene.agents, scene.navigation], dim=1)
        return Conditioning(
            percept.seen, scene, [layer.attention.remember(tokens) for layer in self.layers]
        )

    def denoise(
        self, given: Conditioning, noisy: Samples, timesteps: Int[Tensor, " batch"]
    ) -> tuple[Samples, Tensor]:
        """The clean samples, as their anchors plus an offset, and the confidence of each.

        DiffusionDrive adds the offset to the noisy points. But it trains on noised anchors alone,
        so its second step, which starts part of the way there, overshoots.
        """
        under = self.encoder.along(given.scene, plans_from(noisy * self.scale, given.seen))
        anchors, navigation = self._anchors_for(noisy), given.scene.navigation
        shapes = torch.cat([anchors, noisy], dim=-1).flatten(2)
        plans = self.embed_shape(shapes) + self.embed(under.flatten(1, 2)).mT + navigation
        condition = navigation + self.timesteps(timesteps)[:, None]
        for layer, memory in zip(self.layers, given.memories, strict=True):
            plans = layer(plans, memory, condition)
        out = self.head(plans)
        return anchors + rearrange(out[..., 1:], "b m (point xy) -> b m point xy", xy=2), out[
            ..., 0
        ]

    def _anchors_for(self, samples: Samples) -> Samples:
        return self.anchors[torch.arange(samples.shape[1]) % len(self.anchors)].expand_as(samples)
