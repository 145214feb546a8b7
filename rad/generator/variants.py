"""Variants of the most confident plan (ours).

Anchors cover what drivers often do. They leave out the emergency stop, and they are too far apart
for a small correction.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from rad.physics.plans import TIMES

# Acceleration added in m/s^2, and metres moved to the left.
_CHANGES = torch.tensor(
    [(-2.0, 0), (-6.5, 0), (0.5, 0), (-0.7, 0), (-3.6, 0), (1.3, 0), (0, 0.8), (0, -0.8)]
)
_SWERVE = 2.5  # seconds
_GOLDEN = 0.618034  # its multiples fall evenly between 0 and 1
_DOUBT = 0.5
_JITTER = 0.1


def shifts(changes: Float[Tensor, "change 2"]) -> Float[Tensor, "change 8 2"]:
    """The residuals that add an acceleration, and a smooth move to the left."""
    times = torch.from_numpy(TIMES)
    swerve = (1 - (torch.pi * (times / _SWERVE).clamp(max=1)).cos()) / 2
    return changes[:, None] * torch.stack([times**2 / 2, swerve], dim=-1)


def jittered(
    plans: Float[Tensor, "batch plan 8 2"], rng: torch.Generator
) -> Float[Tensor, "batch plan 8 2"]:
    """Each stretched by about a tenth, ahead and aside, as for DiffusionDriveV2's selector."""
    return plans * (1 + _JITTER * torch.randn(*plans.shape[:2], 1, 2, generator=rng).to(plans))


def variants(
    residuals: Float[Tensor, "batch plan 8 2"], confidence: Float[Tensor, "batch plan"], count: int
) -> tuple[Float[Tensor, "batch variant 8 2"], Float[Tensor, "batch variant"]]:
    """Variants, each less confident than its source. Past eight, the changes recur, smaller."""
    index = torch.arange(count)
    sizes = 1 - (index // len(_CHANGES) * _GOLDEN) % 1
    changes = _CHANGES[index % len(_CHANGES)] * sizes[:, None]
    top, best = confidence.max(dim=1, keepdim=True)
    source = residuals.take_along_dim(best[..., None, None], dim=1)
    return source + shifts(changes).to(source), top - _DOUBT * (1 + changes.abs().sum(1)).to(top)
