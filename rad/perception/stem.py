"""From a user's features, with any number of channels, to the few that the networks read."""

import torch
from jaxtyping import Float
from torch import Tensor, nn


class Stem(nn.Module):
    """Standardise and project each cell. The last two channels, its mask and age, pass through."""

    mean: Tensor
    spread: Tensor

    def __init__(self, channels: int, projected: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(channels, projected, 1, bias=False)
        self.register_buffer("mean", torch.zeros(channels, 1, 1))
        self.register_buffer("spread", torch.ones(channels, 1, 1))

    def fit(self, bev: Float[Tensor, "batch channel row column"]) -> None:
        cells = bev[:, :-2].movedim(1, 0)[:, bev[:, -2] > 0.99]
        spread = cells.std(1)
        self.mean.copy_(cells.mean(1)[:, None, None])
        self.spread.copy_(spread.clamp(min=0.1 * spread.mean() + 1e-6)[:, None, None])

    def forward(self, bev: Float[Tensor, "batch channel row column"]) -> Tensor:
        features, mask, age = bev.split([len(self.mean), 1, 1], dim=1)
        standard = torch.addcmul(features, mask, self.mean, value=-1) / self.spread
        return torch.cat([self.project(standard).float(), mask, age], dim=1)
