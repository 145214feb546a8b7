"""Several learners, as replicas in an RLlib `LearnerGroup`.

Each differentiates its shards of a minibatch. All sum their gradients, and all take the same step.
They run on the driver's machine: there they have its packs, and no other node's loss can stop them.
"""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any
from unittest import mock

import ray
import torch
from ray.exceptions import RayActorError, RayTaskError
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.learner import learner_group
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.train.backend import BackendConfig
from torch import Tensor, distributed

from rad.cores import cores
from rad.errors import RadError
from rad.hardware import thread_pool
from rad.rollout.jobs import Snapshot
from rad.training.learners import Learner, LocalLearner, Network, Share, Step
from rad.training.objectives import Objective
from rad.training.optimiser import Optimiser, Scalars, mean_of
from rad.training.workbench import Workbench

_PATIENCE = timedelta(minutes=10)


class Replica(TorchLearner):
    def build(self) -> None:
        """RLlib's own parts are not needed: the networks and optimisers are ours."""
        self._stack = ExitStack()
        self._learners: dict[Network, tuple[torch.nn.Module, LocalLearner]] = {}

    def meet(self, place: str, count: int, kind: str, threads: int) -> None:
        """Through a file, and on loopback. RLlib's way would listen on every interface."""
        os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
        self._own_device = torch.device(kind)
        self._pool = self._stack.enter_context(thread_pool(threads))
        backend = "nccl" if kind == "cuda" else "gloo"
        distributed.init_process_group(
            backend, f"file://{place}", _PATIENCE, count, self._learner_index
        )

    def begin(
        self, bench: Workbench, name: Network, learning_rate: float, state: dict[str, Tensor]
    ) -> None:
        bench = replace(bench, planner=bench.planner.to(self._own_device), device=self._own_device)
        network = getattr(bench.planner, name)
        learner = LocalLearner(bench, Optimiser(network, learning_rate, self._pool, _add_up))
        if state:
            learner.load_state_dict(state)
        self._learners[name] = network, learner

    def take(
        self, name: Network, objective: Objective, shares: list[Any]
    ) -> tuple[list[Scalars], Any]:
        """The terms of this learner's shards, and from the first learner, the new weights."""
        network, learner = self._learners[name]
        try:
            scalars = learner.take(objective, ray.get(shares[self._learner_index]))
        except Exception:
            distributed.destroy_process_group()  # or the others would wait for our gradients
            raise
        return scalars, _arrays(network.state_dict()) if self._learner_index == 0 else None

    def optimiser_state(self, name: Network) -> dict[str, Any] | None:
        return _arrays(self._learners[name][1].state_dict()) if self._learner_index == 0 else None

    def compute_loss_for_module(self, **_: Any) -> None:
        raise NotImplementedError("the losses are in rad.training.objectives")


def _add_up(gradients: list[Tensor]) -> list[Tensor]:
    flat = torch.cat([each.flatten() for each in gradients])
    distributed.all_reduce(flat)
    parts = flat.split([each.numel() for each in gradients])
    return [part.view(each.shape) for part, each in zip(parts, gradients, strict=True)]


def _arrays(tensors: dict[str, Tensor]) -> dict[str, Any]:
    return {name: value.cpu().numpy() for name, value in tensors.items()}


def _tensors(arrays: dict[str, Any]) -> dict[str, Tensor]:
    return {name: torch.tensor(value) for name, value in arrays.items()}


class RayLearners:
    def __init__(self, group: Any, count: int) -> None:
        self._group, self.count = group, count

    def of(self, bench: Workbench, network: Network, learning_rate: float) -> Learner:
        return _Replicated(self, bench, network, learning_rate)

    def on_each(self, method: Callable[..., Any], **arguments: Any) -> list[Any]:
        calls = self._group.foreach_learner(partial(method, **arguments))
        results = [each.get() for each in sorted(calls, key=lambda each: each.actor_id)]
        errors = [each.cause if isinstance(each, RayTaskError) else each for each in results]
        for kind in (RadError, RayActorError, Exception):  # the others then fail too, less clearly
            if error := next((each for each in errors if isinstance(each, kind)), None):
                if kind is RayActorError:
                    raise RadError("A learner died. Run the same command to resume.") from error
                raise error
        return results


class _Replicated:
    """The replicas start from the driver's planner at the first step, when it has been restored."""

    def __init__(self, learners: RayLearners, bench: Workbench, name: Network, rate: float) -> None:
        self._learners, self._bench, self._name, self._rate = learners, bench, name, rate
        self._unsent: dict[str, Tensor] | None = {}

    def descend(self, objective: Objective, steps: Sequence[Step]) -> Scalars:
        if not steps:
            return {}
        self._begin()
        cut = (step.share(self._bench.device, self._learners.count) for step in steps)
        shares: list[Sequence[Share]] = [*zip(*cut, strict=True)]
        results = self._learners.on_each(
            Replica.take, name=self._name, objective=objective, shares=[*map(ray.put, shares)]
        )
        getattr(self._bench.planner, self._name).load_state_dict(_tensors(results[0][1]))
        return mean_of([each for scalars, _ in results for each in scalars])

    def state_dict(self) -> dict[str, Tensor]:
        self._begin()
        return _tensors(self._learners.on_each(Replica.optimiser_state, name=self._name)[0])

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._unsent = state

    def _begin(self) -> None:
        if self._unsent is not None:
            bench = replace(self._bench, planner=Snapshot.of(self._bench.planner).planner())
            given = {"name": self._name, "learning_rate": self._rate, "state": self._unsent}
            self._learners.on_each(Replica.begin, bench=bench, **given)
            self._unsent = None


@contextmanager
def ray_learners(count: int, device: torch.device) -> Iterator[RayLearners]:
    """They reserve a GPU each, but no CPU, so they never keep workers from starting."""
    config = AlgorithmConfig().learners(
        learner_class=Replica,
        num_learners=count,
        num_cpus_per_learner=0,
        num_gpus_per_learner=int(device.type == "cuda"),
        custom_resources_per_learner={f"node:{ray.util.get_node_ip_address()}": 0.001},
    )
    with mock.patch.object(learner_group, "_get_backend_config", return_value=BackendConfig()):
        group = learner_group.LearnerGroup(config=config, module_spec=RLModuleSpec())
    try:
        with tempfile.TemporaryDirectory(prefix="rad-") as folder:
            learners, threads = RayLearners(group, count), max(cores() // count, 1)
            place = {"place": f"{folder}/meeting", "count": count}
            learners.on_each(Replica.meet, **place, kind=device.type, threads=threads)
            yield learners
    finally:
        group.shutdown()
