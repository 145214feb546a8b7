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
_CHECKS = [Score.NO_COLLISION, Score.DRIVABLE_AREA, Score.DIRECTION, Score.CLEARANCE]


def references(
    expert: Float[Tensor, "batch 8 2"], count: int, seen: Observation, pack: Pack, state: State
) -> tuple[Float[Tensor, "batch reference 8 2"], Bool[Tensor, "batch reference"]]:
    """Residuals beside the expert's, and which of them can be driven safely."""
    others = expert[:, None] + shifts(_CHANGES[:count]).to(expert)
    scores = subscores(pack, state, plans_from(others, seen).cpu().numpy()).scores
    return others, torch.from_numpy(np.all(scores[..., _CHECKS] == 1, axis=-1)).to(expert.device)
