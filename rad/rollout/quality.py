"""How good and how varied a decision's candidates are, whichever is chosen."""

import numpy as np
from jaxtyping import Float

from rad.bevwarp.pdms import pdms
from rad.bevwarp.state import State
from rad.bevwarp.subscores import subscores
from rad.generator.diversity import diversity
from rad.scenes.pack import Pack

RANKS = 1, 5, 10
QUALITY = np.dtype([("episode", "i8"), ("ranked", "f4", len(RANKS)), ("diversity", "f4")])

_JUDGED = 20  # as in DiffusionDriveV2; neither measure compares unless the count is fixed


def quality(
    pack: Pack, state: State, candidates: Float[np.ndarray, "episode plan 8 2"]
) -> dict[str, np.ndarray]:
    """The PDMS of each of the `RANKS`, and the diversity. NaN where candidates are too few."""
    judged = candidates[:, :_JUDGED]
    found = {name: np.array(np.nan) for name in ("ranked", "diversity")}
    if judged.shape[1] == _JUDGED:
        scores = pdms(subscores(pack, state, judged).scores)
        found["ranked"] = np.sort(scores)[:, np.negative(RANKS)]
    if judged.shape[1] > 1:
        found["diversity"] = diversity(judged)
    return found
