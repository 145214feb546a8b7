"""Users' own policies, generators and scorers: made by `module:factory`, checked at each call."""

import threading
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rad.bevwarp.observer import Observation
from rad.errors import RadError
from rad.factories import made_by, once_a_command
from rad.generator.network import Candidates
from rad.physics.plans import POINTS
from rad.rollout.policy import Generator, Policy, Scorer
from rad.rollout.seeds import Seeds

_PROTOCOLS = {"policy": "rad.Policy", "generator": "rad.Generator", "chooser": "rad.Scorer"}
_ONE_AT_A_TIME = threading.Lock()  # a user's code need not be thread-safe
_FARTHEST = 1000.0  # metres in 4 s


def users_policy(name: str) -> Policy:
    plugin = _made("policy", name)

    def policy(seen: Observation, seeds: Seeds) -> Tensor:
        return plugin.plans(plugin(seen, seeds), (len(seeds),), seen)

    return policy


def users_generator(name: str) -> Generator:
    plugin = _made("generator", name)

    def generator(seen: Observation, seeds: Seeds, count: int) -> Candidates:
        both, shape = plugin(seen, seeds, count), (len(seeds), count)
        if not (isinstance(both, tuple) and len(both) == 2):
            raise RadError(f"{plugin.word} must return a pair: the plans, and their confidence.")
        return Candidates(plugin.plans(both[0], shape, seen), plugin.tensor(both[1], shape, seen))

    return generator


def users_scorer(name: str) -> Scorer:
    plugin = _made("chooser", name)

    def scorer(seen: Observation, candidates: Candidates) -> Tensor:
        own = Candidates(*(part.clone() for part in candidates))
        return plugin.tensor(plugin(seen, own), tuple(candidates.confidence.shape), seen)

    return scorer


class _Plugin:
    def __init__(self, word: str, function: Callable[..., Any]) -> None:
        self.word, self._function = word, function

    def __call__(self, seen: Observation, *others: Any) -> Any:
        own = Observation(*(part.clone() for part in seen))  # our parts read it after this one
        try:
            with _ONE_AT_A_TIME:
                return self._function(own, *others)
        except Exception as error:
            where = "".join(traceback.format_tb(error.__traceback__)[1:])
            raise RadError(f"{self.word} failed with {error!r}:\n{where}".rstrip()) from error

    def tensor(self, value: Any, shape: tuple[int, ...], seen: Observation) -> Tensor:
        if not isinstance(value, Tensor | np.ndarray) or value.shape != shape:
            got = tuple(value.shape) if hasattr(value, "shape") else type(value).__name__
            raise RadError(f"{self.word} returned {got}. Return a tensor of the shape {shape}.")
        tensor = torch.as_tensor(value.copy() if isinstance(value, np.ndarray) else value)
        tensor = tensor.detach().to(seen.speed)
        if not tensor.isfinite().all():
            raise RadError(f"{self.word} returned a value that is not finite. Keep all finite.")
        return tensor

    def plans(self, value: Any, rows: tuple[int, ...], seen: Observation) -> Tensor:
        plans = self.tensor(value, (*rows, POINTS, 2), seen)
        if plans.abs().max() > _FARTHEST:
            raise RadError(
                f"{self.word} returned a point over {_FARTHEST:g} m away. "
                "Give plans in metres, in the ego's frame."
            )
        return plans


@once_a_command
def _made(setting: str, name: str) -> _Plugin:
    function, word = made_by(setting, name, _PROTOCOLS[setting]), f"{setting}={name}"
    if not callable(function):
        raise RadError(
            f"{word} gave a {type(function).__name__}. "
            f"It must return a callable {_PROTOCOLS[setting]}."
        )
    return _Plugin(word, function)
