"""What every stage of a run works with, and how a stage is validated."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from rad.console import say
from rad.evaluation.metrics import clip_rows, summarise
from rad.rollout.drivers import Parts
from rad.rollout.jobs import Job, Snapshot
from rad.rollout.planner import Planner
from rad.rollout.workers import Workers, run_job
from rad.training.checkpoints import Checkpoint, Stateful
from rad.training.config import TrainSettings
from rad.training.data import Clips, TrainingData
from rad.training.learners import Learners
from rad.training.optimiser import Scalars
from rad.training.workbench import Workbench

_NOTE = "{}: CR {collision_rate:.3f}, EP {ep_mean:.3f}, reward {reward:.3f}"


class Stream(IntEnum):
    """Independent streams of randomness."""

    ANCHORS = 0
    PRETRAIN = 1
    ROLLOUTS = 2
    GRPO = 3
    OGO = 4
    CONTROL = 5
    REFINE = 6
    RANKING = 7


@dataclass(frozen=True)
class Context:
    settings: TrainSettings
    data: TrainingData
    planner: Planner
    device: torch.device
    workers: Workers
    learners: Learners
    pool: Executor
    disk: Executor
    curves: SummaryWriter

    def rng(self, stream: Stream, step: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, stream, step])

    def bench(self, sources: Sequence[Clips], shown: Sequence[Clips]) -> Workbench:
        return Workbench(self.settings, self.planner, self.device, sources, shown)

    def checkpoint(self, stage: str, **parts: Stateful) -> Checkpoint:
        return Checkpoint(
            self.settings.out / "checkpoints" / f"{stage}.safetensors", parts, self.disk
        )

    def log(self, section: str, scalars: Scalars, step: int) -> None:
        for name, value in scalars.items():
            self.curves.add_scalar(f"{section}/{name}", value, step)


class Validator:
    """Drives the validation clips at even intervals, and keeps the weights that earned most."""

    def __init__(self, context: Context, stage: str, parts: Parts, total: int) -> None:
        self._context, self._stage, self._parts, self._total = context, stage, parts, total
        self._done, self._best_reward = 0, -np.inf
        self.best = context.planner.weights()

    @property
    def steps(self) -> list[int]:
        """At which a validation falls due."""
        count = self._context.settings.validations
        return [-(-n * self._total // count) for n in range(1, count + 1)]

    def validate_if_due(self, step: int) -> None:
        count = self._context.settings.validations
        if (due := min(step * count // self._total, count)) > self._done:
            self._done, reward = due, self.validate(step)
            if reward > self._best_reward:
                self._best_reward, self.best = reward, self._context.planner.weights()

    def validate(self, step: int) -> float:
        """Log the metrics, and return the mean reward."""
        context, settings = self._context, self._context.settings
        snapshot, section = Snapshot.of(context.planner), f"{self._stage}_validation"
        summaries, notes = [], []
        for name, (pack, indices) in context.data.val.items():
            job = Job(pack, indices, self._parts, settings, settings.seed)
            summary = summarise(clip_rows(pack, run_job(context.workers, job, snapshot)))
            scalars = {key: value for key, value in summary.items() if isinstance(value, float)}
            context.log(f"{section}/{name}", scalars, step)
            summaries.append(summary)
            notes.append(_NOTE.format(name, **summary))
        score = 2 * summaries[0]["safety_1s"] + summaries[-1]["ep_100"]  # of the paper's plots
        context.log(section, {"score": score}, step)
        say(f"{self._stage} validation at {step:,}  " + "  ".join(notes))
        return float(np.mean([summary["reward"] for summary in summaries]))

    def state_dict(self) -> dict[str, Tensor]:
        return {
            "score": torch.tensor([self._done, self._best_reward], dtype=torch.float64),
            **self.best,
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        done, self._best_reward = state.pop("score").tolist()
        self._done, self.best = int(done), state
