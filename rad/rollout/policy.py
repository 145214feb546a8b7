"""What drives an episode, and how users plug in their own."""

import importlib
import os
import sys
import threading
import traceback
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from rad.bevwarp.observer import Observation, Observer
from rad.bevwarp.state import State
from rad.errors import RadError
from rad.physics.plans import POINTS, Plans
from rad.rollout.seeds import Seeds

_ONE_AT_A_TIME = threading.Lock()  # a user's policy need not be thread-safe


class Policy(Protocol):
    def __call__(self, observation: Observation, seeds: Seeds, /) -> Float[Tensor, "batch 8 2"]:
        """For each row, where to be in 0.5, 1.0, …, 4.0 s, in that ego's frame.

        Rows are unrelated episodes. Draw any randomness from a row's seed, and results will not
        depend on how episodes are batched.
        """


class Choice(NamedTuple):
    """How a plan was picked, kept for learning."""

    candidates: Float[np.ndarray, "batch plan 8 2"]
    confidence: Float[np.ndarray, "batch plan"]
    chosen: np.ndarray
    log_probability: Float[np.ndarray, " batch"]
    entropy: Float[np.ndarray, " batch"]


Driver = Callable[[Observer, State, Seeds], tuple[Plans, Choice | None]]
"""The simulator's side of a policy. Only the expert's uses the state for more than observing."""


def driver_of(policy: Policy, name: str) -> Driver:
    def drive(observer: Observer, state: State, seeds: Seeds) -> tuple[Plans, None]:
        seen, shape = observer.observe(state), (len(state), POINTS, 2)
        try:
            with _ONE_AT_A_TIME:
                plans = policy(seen, seeds)
        except Exception as error:
            where = "".join(traceback.format_tb(error.__traceback__)[1:])
            raise RadError(f"policy={name} failed with {error!r}:\n{where}".rstrip()) from error
        if not isinstance(plans, Tensor | np.ndarray) or plans.shape != shape:
            got = tuple(plans.shape) if hasattr(plans, "shape") else type(plans).__name__
            raise RadError(f"policy={name} returned {got}. Return a tensor of the shape {shape}.")
        return torch.as_tensor(plans).float().cpu().numpy(), None

    return drive


@cache
def load_policy(name: str) -> Policy:
    """Call the factory that `module:factory` names. The working directory is searched too."""
    module, _, factory = name.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        policy = getattr(importlib.import_module(module), factory)()
    except Exception as error:
        raise RadError(
            f"policy={name} could not be made: {error!r}. Name an importable module, and a "
            "function in it that takes no arguments and returns a rad.Policy."
        ) from error
    if not callable(policy):
        raise RadError(
            f"policy={name} gave a {type(policy).__name__}. It must return a callable rad.Policy."
        )
    return policy
