"""Small layers that the encoder and both heads are made of."""

from itertools import pairwise

import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn


def mlp(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


class Readout(nn.Linear):
    """A last layer. It stays in float32, because plans and logits need more than three digits."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class ColumnLinear(nn.Linear):
    """A linear layer for inputs that hold one item in each column, as samples of a map do."""

    def forward(
        self, input: Float[Tensor, "batch before item"]
    ) -> Float[Tensor, "batch after item"]:
        weight = self.weight.to(input.dtype).expand(len(input), -1, -1)
        return torch.bmm(weight, input)


class CrossAttention(nn.Module):
    """Attention in two halves, so that a scene's keys and values serve any number of queries."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width)

    def remember(self, tokens: Float[Tensor, "batch token width"]) -> tuple[Tensor, Tensor]:
        keys, values = rearrange(
            self.key_value(tokens), "b t (kv h d) -> kv (b h) t d", kv=2, h=self.heads
        )
        return keys.mT * keys.shape[-1] ** -0.5, values

    def forward(
        self, queries: Float[Tensor, "batch query width"], memory: tuple[Tensor, Tensor]
    ) -> Float[Tensor, "batch query width"]:
        keys, values = memory
        queries = rearrange(self.query(queries), "b q (h d) -> (b h) q d", h=self.heads)
        return rearrange(
            (queries @ keys).softmax(-1) @ values, "(b h) q d -> b q (h d)", h=self.heads
        )
