"""What every stage of a run works with, and how a stage is validated."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from rad.bevwarp.observer import Observer
from rad.console import say
from rad.evaluation.metrics import clip_rows, summarise
from rad.generator.losses import Demonstrations
from rad.rollout.jobs import Job, Snapshot
from rad.rollout.planner import Chooser, Planner
from rad.rollout.workers import Workers, run_job
from rad.training.checkpoints import Checkpoint, Stateful
from rad.training.config import TrainSettings
from rad.training.data import Clips, TrainingData
from rad.training.demonstrations import demonstrations
from rad.training.optimiser import Scalars


class Stream(IntEnum):
    """Independent streams of randomness."""

    ANCHORS = 0
    PRETRAIN = 1
    ROLLOUTS = 2
    GRPO = 3
    OGO = 4
    CONTROL = 5


@dataclass(frozen=True)
class Context:
    settings: TrainSettings
    data: TrainingData
    planner: Planner
    device: torch.device
    workers: Workers
    pool: Executor
    disk: Executor
    curves: SummaryWriter

    def rng(self, stream: Stream, step: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, stream, step])

    def observer(self, clips: Clips) -> Observer:
        return Observer(
            clips.pack, self.planner.settings.encoder.grid, self.settings.view, self.device
        )

    def demonstrations(
        self, sources: Sequence[Clips], count: int, perturbed: float, rng: np.random.Generator
    ) -> Demonstrations:
        """All from one of the sources, picked at random."""
        clips = sources[int(rng.integers(len(sources)))]
        return demonstrations(self.observer(clips), clips.indices, count, perturbed, rng)

    def checkpoint(self, stage: str, **parts: Stateful) -> Checkpoint:
        return Checkpoint(
            self.settings.out / "checkpoints" / f"{stage}.safetensors", parts, self.disk
        )

    def log(self, section: str, scalars: Scalars, step: int) -> None:
        for name, value in scalars.items():
            self.curves.add_scalar(f"{section}/{name}", value, step)


class Validator:
    """Drives the validation clips at even intervals, and keeps the weights that earned most."""

    def __init__(self, context: Context, stage: str, chooser: Chooser, total: int) -> None:
        self._context, self._stage, self._chooser, self._total = context, stage, chooser, total
        self._done, self._best_reward = 0, -np.inf
        self.best = context.planner.weights()

    def validate_if_due(self, step: int) -> None:
        context, settings = self._context, self._context.settings
        due = min(step * settings.validations // self._total, settings.validations)
        if due <= self._done:
            return
        snapshot, rewards, notes = Snapshot.of(context.planner), [], []
        for name, clips in context.data.val.items():
            job = Job(clips.pack.path, clips.indices, self._chooser, settings, settings.seed)
            summary = summarise(clip_rows(clips.pack, run_job(context.workers, job, snapshot)))
            context.log(
                f"{self._stage}_validation/{name}",
                {k: v for k, v in summary.items() if isinstance(v, float)},
                step,
            )
            rewards.append(summary["reward"])
            notes.append(
                "{}: CR {collision_rate:.3f}, EP {ep_mean:.3f}, reward {reward:.3f}".format(
                    name, **summary
                )
            )
        say(f"{self._stage} validation at {step:,}  " + "  ".join(notes))
        self._done = due
        if np.mean(rewards) > self._best_reward:
            self._best_reward, self.best = float(np.mean(rewards)), context.planner.weights()

    def state_dict(self) -> dict[str, Tensor]:
        return {
            "score": torch.tensor([self._done, self._best_reward], dtype=torch.float64),
            **self.best,
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        done, self._best_reward = state.pop("score").tolist()
        self._done, self.best = int(done), state
