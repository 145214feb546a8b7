"""Gradient steps, shared by pre-training, TC-GRPO and OGO."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from rad.console import say
from rad.errors import RadError
from rad.hardware import fast_products
from rad.perception.layers import Readout
from rad.training.muon import muon_update

Scalars = dict[str, float]

_DECAY = 0.02
_WARM_UP = 0.03
_LARGEST_GRADIENT = 5.0
_MOST_SKIPS = 10


class Optimiser:
    """Muon for the hidden layers' matrices and AdamW for the rest, with warm-up and cosine decay.

    It never applies a gradient that is not finite.
    """

    def __init__(
        self,
        network: nn.Module,
        learning_rate: float,
        pool: Executor,
        add_up: Callable[[list[Tensor]], list[Tensor]] = list,
    ) -> None:
        """`add_up` turns our gradients into the sum of all learners'."""
        self._add_up = add_up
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

    def step[Shard](
        self,
        terms: Callable[[Shard], dict[str, Tensor]],
        shards: Sequence[Shard],
        among: int,
        progress: float,
    ) -> list[Scalars]:
        """Descend the mean of the term "loss" over `among` shards, of which these are ours.

        `progress` is how far through the schedule we are, from 0 to 1. Returns each shard's terms.
        """

        def differentiate(shard: Shard) -> tuple[Scalars, Sequence[Tensor]]:
            with fast_products(self._device):
                values = terms(shard)
            gradients = torch.autograd.grad(
                values["loss"] / among, self._parameters, materialize_grads=True
            )
            return {name: value.item() for name, value in values.items()}, gradients

        done = list(self._pool.map(differentiate, shards))
        gradients = [each for _, each in done] or [[*map(torch.zeros_like, self._parameters)]]
        ours = [sum(others, first).contiguous() for first, *others in zip(*gradients, strict=True)]
        for parameter, gradient in zip(self._parameters, self._add_up(ours), strict=True):
            parameter.grad = gradient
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
        return [{**scalars, "gradient_norm": norm} for scalars, _ in done]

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
