"""Jobs: rollouts described as small messages, and the runner that carries them out anywhere."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from jaxtyping import Int

from rad.bevwarp.features import open_features
from rad.bevwarp.grid import Grid
from rad.bevwarp.observer import Observer
from rad.hardware import pick_device
from rad.rollout.config import DrivingSettings, PlannerSettings
from rad.rollout.drivers import Parts, planner_driver
from rad.rollout.episodes import Episodes, Keeping, run_episodes
from rad.rollout.fitting import require_trained_on
from rad.rollout.planner import Planner
from rad.rollout.policy import Driver
from rad.scenes.pack import Pack

CHUNK = 64
"""Episodes that run as one batch. It is fixed, so the number of workers cannot change a result."""


@dataclass(frozen=True)
class Snapshot:
    """A planner at one moment of its training."""

    settings: PlannerSettings
    weights: dict[str, np.ndarray]

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name in sorted(self.weights):
            digest.update(self.weights[name].tobytes())
        return digest.hexdigest()

    @classmethod
    def of(cls, planner: Planner) -> Self:
        return cls(
            planner.settings, {name: value.numpy() for name, value in planner.weights().items()}
        )

    def planner(self) -> Planner:
        return self.load_into(Planner(self.settings))

    def load_into(self, planner: Planner) -> Planner:
        planner.load_state_dict({name: torch.tensor(each) for name, each in self.weights.items()})
        return planner


@dataclass(frozen=True)
class Job:
    pack: Pack
    clips: Int[np.ndarray, " clip"]
    driver: Parts | Callable[[], Driver]
    """The parts of the snapshot's planner, or an importable function that makes another driver."""
    driving: DrivingSettings
    seed: int
    group: int = 1
    keep: Keeping | None = None
    scatter: float = 0.0
    moment: int | None = None

    def chunks(self) -> Iterator[Job]:
        size = max(CHUNK // self.group, 1)
        for first in range(0, len(self.clips), size):
            yield replace(self, clips=self.clips[first : first + size])


class Runner:
    """Holds one planner, and changes its weights when a job's differ."""

    def __init__(self, device: str) -> None:
        self._device = pick_device(device)
        self._planner: Planner | None = None
        self._loaded = ""

    def run(self, job: Job, snapshot: Snapshot | None) -> Episodes:
        if callable(job.driver):
            driver = job.driver()
        else:
            assert snapshot, "parts need a planner"
            driver = planner_driver(self._planner_at(snapshot), job.driver, job.driving.candidates)
        grid = snapshot.settings.encoder.grid if snapshot else Grid()
        source = open_features(job.driving.features, self._device)
        if isinstance(job.driver, Parts) and snapshot:
            require_trained_on(snapshot.settings, source, job.driving)
        observer = Observer(job.pack, grid, job.driving.view, self._device, source)
        with torch.no_grad():
            return run_episodes(
                observer,
                driver,
                job.clips,
                seed=job.seed,
                latch=job.driving.latch,
                group=job.group,
                keep=job.keep,
                scatter=job.scatter,
                moment=job.moment,
                reactive=job.driving.traffic == "reactive",
            )

    def _planner_at(self, snapshot: Snapshot) -> Planner:
        if self._planner is None or self._planner.settings != snapshot.settings:
            self._planner, self._loaded = Planner(snapshot.settings).to(self._device), ""
        if self._loaded != snapshot.fingerprint:
            snapshot.load_into(self._planner)
            self._loaded = snapshot.fingerprint
        return self._planner
