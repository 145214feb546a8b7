"""A rollout worker: an RLlib `EnvRunner` around a `Runner`."""

from functools import lru_cache
from typing import Any

import torch
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.env.env_runner import EnvRunner

from rad.cluster.remote import granted_device, naming_the_node
from rad.hardware import keep_freed_memory
from rad.rollout.episodes import Episodes
from rad.rollout.jobs import Job, Runner, Snapshot
from rad.scenes.address import Address


class RolloutWorker(EnvRunner):
    """It works on one thread. Its `sample` returns whole groups of episodes, as arrays."""

    def __init__(self, index: int) -> None:
        super().__init__(config=AlgorithmConfig(), worker_index=index)
        torch.set_num_threads(1)
        keep_freed_memory()
        self._runner, self._open = Runner(granted_device()), lru_cache(maxsize=8)(Address.open)
        self._snapshot: Snapshot | None = None

    def lacks(self, pack: Address) -> bool:
        """Whether a pack that may be sent must be. Any other has to be here, and the same."""
        if pack.sendable and not pack.is_here():
            return True
        with naming_the_node():
            self._open(pack)
        return False

    def receive(self, pack: Address, files: dict[str, bytes]) -> None:
        with naming_the_node():
            pack.keep_copy(files)

    def set_weights(self, snapshot: Snapshot | None) -> None:
        self._snapshot = snapshot

    def sample(self, *, pack: Address, job: dict[str, Any]) -> Episodes:
        """`job` holds all of a `Job` but its pack."""
        return self._runner.run(Job(self._open(pack), **job), self._snapshot)

    def assert_healthy(self) -> None:
        assert self._runner

    def get_spaces(self) -> dict[str, Any]:
        """None: the planner is not an RLModule, and takes whole batches of typed observations."""
        return {}
