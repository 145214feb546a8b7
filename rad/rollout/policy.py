"""What drives an episode: the protocols that users fill, and the simulator's side of them."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np
from jaxtyping import Float, Int
from torch import Tensor

from rad.bevwarp.observer import Observation, Observer
from rad.bevwarp.state import State
from rad.generator.network import Candidates
from rad.physics.plans import Plans
from rad.rollout.seeds import Seeds


class Policy(Protocol):
    def __call__(self, observation: Observation, seeds: Seeds, /) -> Float[Tensor, "batch 8 2"]:
        """For each row, where to be in 0.5, 1.0, …, 4.0 s, in that ego's frame.

        Rows are unrelated episodes. Draw any randomness from a row's seed, and results will not
        depend on how episodes are batched.
        """


class Generator(Protocol):
    def __call__(
        self, observation: Observation, seeds: Seeds, count: int, /
    ) -> tuple[Float[Tensor, "batch count 8 2"], Float[Tensor, "batch count"]]:
        """`count` plans for each row, and a logit of confidence in each. Zeros prefer none."""


class Scorer(Protocol):
    def __call__(
        self, observation: Observation, candidates: Candidates, /
    ) -> Float[Tensor, "batch plan"]:
        """A score for each candidate. The highest is driven."""


class Choice(NamedTuple):
    """How a plan was picked, kept for learning and for replays."""

    candidates: Float[np.ndarray, "batch plan 8 2"]
    confidence: Float[np.ndarray, "batch plan"]
    scores: Float[np.ndarray, "batch plan"]
    chosen: Int[np.ndarray, " batch"]
    log_probability: Float[np.ndarray, " batch"]
    entropy: Float[np.ndarray, " batch"]
    rank_correlation: Float[np.ndarray, " batch"] | float = np.nan

    @classmethod
    def only(cls, plans: Plans) -> Self:
        """Of a policy that considers nothing else."""
        zeros = np.zeros((len(plans), 1), np.float32)
        return cls(plans[:, None], zeros, zeros, np.zeros(len(plans), int), *zeros.T, *zeros.T)

    @property
    def plans(self) -> Plans:
        return self.candidates[np.arange(len(self.chosen)), self.chosen]


Driver = Callable[[Observer, State, Seeds], Choice]
"""Only the expert's and the oracle's use the state for more than observing."""
