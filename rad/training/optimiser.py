"""Gradient steps, shared by pre-training, TC-GRPO and OGO."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from rad.console import say
from rad.errors import RadError
from rad.hardware import fast_products
from rad.perception.layers import Readout
from rad.training.muon import muon_update

Shard = TypeVar("Shard")
Scalars = dict[str, float]

_SHARD = 64  # rows that one thread takes at a time; they fit a CPU's cache
_DECAY = 0.02
_WARM_UP = 0.03
_LARGEST_GRADIENT = 5.0
_MOST_SKIPS = 10


def torch_rng(rng: np.random.Generator) -> torch.Generator:
    return torch.Generator().manual_seed(int(rng.integers(2**63)))


class Optimiser:
    """Muon for the hidden layers' matrices and AdamW for the rest, with warm-up and cosine decay.

    It never applies a gradient that is not finite.
    """

    def __init__(self, network: nn.Module, learning_rate: float, pool: Executor) -> None:
        self._parameters = list(network.parameters())
        self._device = self._parameters[0].device
        self._peak, self._pool, self._skips = learning_rate, pool, 0
        layers = [each for each in network.modules() if isinstance(each, nn.Linear | nn.Conv2d)]
        hidden = [layer.weight for layer in layers if not isinstance(layer, Readout)]
        self._momenta = {weight: torch.zeros_like(weight) for weight in hidden}
        others = [each for each in self._parameters if each not in self._momenta]
        self._adam = torch.optim.AdamW(
            others, learning_rate, betas=(0.9, 0.98), weight_decay=_DECAY, fused=True
        )

    def shards(self, rows: np.ndarray) -> list[np.ndarray]:
        """Cut a minibatch for `step`: in even parts for a CPU's threads, or whole for a GPU."""
        return np.array_split(
            rows, math.ceil(len(rows) / _SHARD) if self._device.type == "cpu" else 1
        )

    def step(
        self, terms: Callable[[Shard], dict[str, Tensor]], shards: Sequence[Shard], progress: float
    ) -> Scalars:
        """Descend the mean over shards of the term "loss", and return the mean of every term.

        `progress` is how far through the schedule we are, from 0 to 1.
        """

        def differentiate(shard: Shard) -> tuple[Scalars, Sequence[Tensor]]:
            with fast_products(self._device):
                values = terms(shard)
            gradients = torch.autograd.grad(
                values["loss"] / len(shards), self._parameters, materialize_grads=True
            )
            return {name: value.item() for name, value in values.items()}, gradients

        scalars, gradients = zip(*self._pool.map(differentiate, shards), strict=True)
        for parameter, first, *others in zip(self._parameters, *gradients, strict=True):
            parameter.grad = sum(others, first).contiguous()
        norm = nn.utils.clip_grad_norm_(self._parameters, _LARGEST_GRADIENT, foreach=True).item()
        if math.isfinite(norm):
            rate = min(0.1 + progress / _WARM_UP, 1.0) * (
                0.02 + 0.49 * (1 + math.cos(math.pi * progress))
            )
            self._adam.param_groups[0]["lr"], self._skips = self._peak * rate, 0
            self._adam.step()
            list(self._pool.map(partial(self._muon_step, self._peak * rate), self._momenta))
        else:
            self._skip()
        return {**mean_of(scalars), "gradient_norm": norm}

    def state_dict(self) -> dict[str, Tensor]:
        moments = self._adam.state_dict()["state"]
        return {
            **{f"muon{index}": value for index, value in enumerate(self._momenta.values())},
            **{
                f"{index}.{name}": value
                for index, state in moments.items()
                for name, value in state.items()
            },
        }

    def load_state_dict(self, saved: dict[str, Tensor]) -> None:
        for place, momentum in enumerate(self._momenta.values()):
            momentum.copy_(saved.pop(f"muon{place}"))
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in saved.items():
            index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = value
        self._adam.load_state_dict({**self._adam.state_dict(), "state": moments})

    @torch.no_grad()
    def _muon_step(self, rate: float, weight: Tensor) -> None:
        assert weight.grad is not None
        update = muon_update(weight.grad, self._momenta[weight])
        weight.mul_(1 - rate * _DECAY).sub_(update, alpha=rate)

    def _skip(self) -> None:
        self._skips += 1
        if self._skips >= _MOST_SKIPS:
            raise RadError(
                f"{_MOST_SKIPS} gradients in a row were not finite. Lower the learning rate."
            )
        say("Skipped an update whose gradient was not finite.")


def mean_of(scalars: Sequence[Scalars]) -> Scalars:
    return {
        name: float(np.mean([each[name] for each in scalars]))
        for name in (scalars[0] if scalars else ())
    }
