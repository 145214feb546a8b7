"""From a study to its trials. Arms whose settings come to the same share theirs."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rad.ablation.config import AblateSettings
from rad.ablation.study import Study
from rad.errors import RadError
from rad.evaluation.config import EvalSettings
from rad.rollout.jobs import Snapshot
from rad.rollout.planner import Planner
from rad.rollout.stored import Stage
from rad.training.config import TrainSettings
from rad.training.folder import identity

Compose = Callable[[str, list[str]], Any]
"""From a command and its `key=value` words to its checked settings."""

GENERATOR = "generator"
"""The folder, within a training study's, of the run that every arm starts from."""

_OWNED = {
    "out",
    "workers",
    "learners",
    "device",
    "seed",
    "suite",
    "data",
    "val",
    "init",
    "report",
    "features",
}
_PRE_TRAINING = (
    "model.encoder.",
    "model.generator.",
    *(f"pretrain.{name}" for name in ("steps", "batch", "learning_rate")),
)


@dataclass(frozen=True)
class Trial:
    folder: Path
    settings: EvalSettings | TrainSettings

    @property
    def stage(self) -> Stage:
        settings = self.settings
        if isinstance(settings, EvalSettings):
            return "imitation" if settings.policy == "imitation" else "trained"
        return "trained" if settings.rl.steps or settings.method == "control" else "imitation"

    def results(self, clips: str) -> Path:
        return self.folder / "eval" / clips / self.stage


class Arm(NamedTuple):
    factor: str
    name: str
    changes: dict[str, str]
    trials: list[Trial]
    """One for each seed."""
    reference: bool
    oracle: list[Trial]
    """The same with the oracle choosing, or none."""

    @property
    def privileged(self) -> bool:
        settings = self.trials[0].settings
        return isinstance(settings, EvalSettings) and settings.privileged

    @property
    def label(self) -> str:
        return f"{self.name} (privileged)" if self.privileged else self.name


class Design:
    """Making one checks the settings of every arm."""

    def __init__(self, study: Study, settings: AblateSettings, compose: Compose) -> None:
        self.study, self.settings, self._compose = study, settings, compose
        self.seeds = range(settings.seed, settings.seed + (settings.seeds or study.seeds))
        self._known: dict[str, list[Trial]] = {}
        self.shared = self._settings({})
        self.arms = [self._arm(*each) for each in study.arms()]
        self.featured = next(arm for arm in self.arms if arm.reference)
        self.imitation = self._trials(self._without_rl(self.featured))

    def generator(self) -> TrainSettings:
        """The run that makes a training study's generator and synthetic packs."""
        wanted = *_PRE_TRAINING, "pretrain.", "synthetic.", "preset", "validations"
        shared = {key: each for key, each in self.study.shared.items() if key.startswith(wanted)}
        return self._composed(shared | {"rl.steps": "0"})

    @property
    def trials(self) -> list[Trial]:
        """One seed after another, so that a stopped study can be finished with fewer seeds."""
        return [trial for trials in zip(*self._known.values(), strict=True) for trial in trials]

    def _without_rl(self, arm: Arm) -> dict[str, str]:
        settings = arm.trials[0].settings
        if isinstance(settings, TrainSettings):
            method = {"method": "rad2"} if settings.method == "control" else {}
            return arm.changes | method | {"rl.steps": "0"}
        parts = {"policy": "imitation", "chooser": "discriminator", "generator": "planner"}
        return arm.changes | parts

    def _arm(self, factor: str, name: str, changes: dict[str, str]) -> Arm:
        group = self.study.factors[factor]
        try:
            if group.oracle and self.study.command != "eval":
                raise RadError("oracle: true needs command: eval.")
            trials = self._trials(changes)
            oracle = self._trials(changes | {"chooser": "oracle"}) if group.oracle else []
        except RadError as error:
            raise RadError(f"In the arm {name!r} of {factor!r}: {error}") from error
        return Arm(factor, name, changes, trials, name == group.reference, oracle)

    def _settings(self, own: dict[str, str]) -> Any:
        given, changes = self.settings, self.study.shared | own
        pre_trains = given.data and not given.checkpoint
        for key, value in changes.items():
            if key in _OWNED or key.startswith("ray."):
                raise RadError(f"A study may not set {key}, which `rad ablate` decides.")
            if key in ("view", "traffic", "preset") and getattr(given, key) not in (None, value):
                raise RadError(f"The study sets {key}={value}. Leave out {key}= or change it.")
            if key.startswith(_PRE_TRAINING) and (key in own or not pre_trains):
                raise RadError(
                    f"{key} would change nothing, since all arms start from one pre-trained "
                    "generator. Train such runs with `rad train`, and give each arm of an eval "
                    "study its checkpoint."
                )
        return self._composed(changes)

    def _composed(self, changes: dict[str, str]) -> Any:
        given = self.settings
        training = self.study.command == "train"
        passed = ("data", "val", "preset") if training else ("checkpoint", "suite")
        words = {
            key: getattr(given, key) for key in (*passed, "view", "traffic", "features", "device")
        }
        words |= {
            "out": given.out,
            "workers": 0,
            "init": given.out / GENERATOR if training else None,
        }
        pairs = (words | changes).items()
        return self._compose(self.study.command, [f"{k}={v}" for k, v in pairs if v is not None])

    def _trials(self, changes: dict[str, str]) -> list[Trial]:
        settings = self._settings(changes)
        content = identity(settings)
        if "checkpoint" in self.study.shared | changes:
            content["weights"] = Snapshot.of(Planner.load(settings.checkpoint)).fingerprint
        key = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]
        if key not in self._known:
            words = ",".join(f"{name}={value}" for name, value in changes.items()) or "default"
            name = re.sub(r"[^A-Za-z0-9.,=_-]+", "_", words)[:80]
            parent = self.settings.out / "trials"
            folder = next(parent.glob(f"*-{key}"), parent / f"{name}-{key}")
            self._known[key] = [
                Trial(out, settings.model_copy(update={"out": out, "seed": seed}))
                for seed in self.seeds
                for out in [folder / f"seed-{seed}"]
            ]
        return self._known[key]
