"""DIVER's references: other safe ways through a scene, so that more modes than one are taught."""

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from rad.bevwarp.observer import Observation
from rad.bevwarp.pdms import Score
from rad.bevwarp.state import State
from rad.bevwarp.subscores import subscores
from rad.generator.residuals import plans_from
from rad.generator.variants import shifts
from rad.scenes.pack import Pack

# Ours: acceleration added to the expert's in m/s^2, and metres moved to the left.
_CHANGES = torch.tensor([(-1.0, 0), (1.0, 0), (0, 3.5), (0, -3.5), (-2.5, 0), (0, 1.0), (0, -1.0)])
_APART = 0.5  # metres; a standing ego cannot brake or swerve
_CHECKS = [Score.NO_COLLISION, Score.DRIVABLE_AREA, Score.DIRECTION, Score.CLEARANCE]


def references(
    expert: Float[Tensor, "batch 8 2"], count: int, seen: Observation, pack: Pack, state: State
) -> tuple[Float[Tensor, "batch reference 8 2"], Bool[Tensor, "batch reference"]]:
    """Residuals beside the expert's, and which of them are safe and end somewhere new."""
    others = expert[:, None] + shifts(_CHANGES[:count]).to(expert)
    plans = plans_from(torch.cat([expert[:, None], others], dim=1), seen).cpu().numpy()
    safe = np.all(subscores(pack, state, plans[:, 1:]).scores[..., _CHECKS] == 1, axis=-1)
    ends = plans[:, :, -1] @ (1, 1j)
    repeated = np.tril(np.abs(ends[:, :, None] - ends[:, None]) < _APART, -1).any(axis=2)
    return others, torch.from_numpy(safe & ~repeated[:, 1:]).to(expert.device)
