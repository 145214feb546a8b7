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
from rad.perception.config import EncoderSettings
from rad.refine.config import RefineSettings
from rad.rollout.config import BUNDLED
from rad.rollout.jobs import Snapshot
from rad.rollout.planner import Planner
from rad.rollout.stored import Stage
from rad.training.config import RlSettings, TrainSettings
from rad.training.folder import identity

Compose = Callable[[str, list[str]], Any]
"""From a command and its `key=value` words to its checked settings, read or not."""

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
    "pretrain.",
    "synthetic.natural",
    "synthetic.added",
)


@dataclass(frozen=True)
class Trial:
    folder: Path
    settings: EvalSettings | TrainSettings

    @property
    def stage(self) -> Stage:
        settings = self.settings
        if isinstance(settings, EvalSettings):
            return settings.stage
        return "trained" if settings.stages else "imitation"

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


def _key(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]


class Design:
    """Making one checks the settings of every arm."""

    def __init__(self, study: Study, settings: AblateSettings, compose: Compose) -> None:
        self.study, self.settings, self._compose = study, settings, compose
        self.seeds = range(settings.seed, settings.seed + (settings.seeds or study.seeds))
        self.preset = settings.preset or study.preset
        self._known: dict[str, list[Trial]] = {}
        self.generators: dict[Path, TrainSettings] = {}
        """By their folders, the runs that a training study's arms start from."""
        given = settings.checkpoint if study.command == "train" else None
        self._kind = Planner.load(given).settings.generator.kind if given else None
        self._usual = self._composed(
            {k: v for k, v in study.shared.items() if k.startswith(("preset", "synthetic."))}
        )
        self.shared = self._settings({})
        self.arms = [self._arm(*each) for each in study.arms()]
        self._require_shared_read()
        self.featured = next(arm for arm in self.arms if arm.reference)
        self.imitation = self._trials(self._without_rl(self.featured))

    @property
    def usual_generator(self) -> Path:
        """The folder of that which arms start from unless they change pre-training."""
        return self._generator_folder(self._usual)

    @property
    def pre_trains(self) -> bool:
        """Whether the bundled generator will not do: all must be pre-trained alike."""
        if self.settings.data or any(each != self.usual_generator for each in self.generators):
            return True
        models = (each.model for each in self.generators.values())
        return any(model.encoder != EncoderSettings() for model in models)

    @property
    def trials(self) -> list[Trial]:
        """One seed after another, so that a stopped study can be finished with fewer seeds."""
        return [trial for trials in zip(*self._known.values(), strict=True) for trial in trials]

    def _require_shared_read(self) -> None:
        arms = [arm.trials[0].settings for arm in self.arms]
        for key in self.study.shared:
            if all(
                isinstance(arm, TrainSettings) and key.startswith(tuple(arm.unused)) for arm in arms
            ):
                raise RadError(f"No arm of this study reads the shared {key}. Leave it out.")

    def _without_rl(self, arm: Arm) -> dict[str, str]:
        settings = arm.trials[0].settings
        if isinstance(settings, TrainSettings):
            return arm.changes | {f"{stage}.steps": "0" for stage in settings.stages}
        parts = {"policy": "imitation", "chooser": "discriminator", "generator": "planner"}
        return arm.changes | parts

    def _arm(self, factor: str, name: str, changes: dict[str, str]) -> Arm:
        group, changes = self.study.factors[factor], self._sized(changes)
        try:
            if group.oracle and self.study.command != "eval":
                raise RadError("oracle: true needs command: eval.")
            trials = self._trials(changes)
            oracle = self._trials(changes | {"chooser": "oracle"}) if group.oracle else []
        except RadError as error:
            raise RadError(f"In the arm {name!r} of {factor!r}: {error}") from error
        return Arm(factor, name, changes, trials, name == group.reference, oracle)

    def _sized(self, changes: dict[str, str]) -> dict[str, str]:
        """Without step counts that were written for another preset."""
        if self.study.preset in (None, self.preset):
            return changes
        return {key: each for key, each in changes.items() if each == "0" or ".steps" not in key}

    def _settings(self, own: dict[str, str]) -> Any:
        given, changes = self.settings, self._sized(self.study.shared) | own
        for key, value in changes.items():
            if key in _OWNED or key.startswith("ray."):
                raise RadError(f"A study may not set {key}, which `rad ablate` decides.")
            if key in ("view", "traffic", "preset") and getattr(given, key) not in (None, value):
                raise RadError(f"The study sets {key}={value}. Leave out {key}= or change it.")
        settings = self._composed(changes)
        if isinstance(settings, TrainSettings):
            settings.require_read(own)
        return settings

    def _generator_folder(self, settings: TrainSettings) -> Path:
        own = {
            key: each for key, each in identity(settings).items() if key.startswith(_PRE_TRAINING)
        }
        return self.settings.out / f"generator-{settings.model.generator.kind}-{_key(own)}"

    def _start_of(self, settings: TrainSettings) -> Path:
        """The folder of the run that pre-trains for these settings, which is noted."""
        folder = self._generator_folder(settings)
        model = self._usual.model.model_copy(
            update={name: getattr(settings.model, name) for name in ("encoder", "generator")}
        )
        scenes = settings.synthetic.model_dump(include={"natural", "added"})
        self.generators[folder] = self._usual.model_copy(
            update={
                "synthetic": self.shared.synthetic.model_copy(update=scenes),
                "validations": self.shared.validations,
                "out": folder,
                "seed": self.settings.seed,
                "generator": model.generator.kind,
                "model": model,
                "pretrain": settings.pretrain,
                "refine": RefineSettings(),
                "rl": RlSettings(steps=0),
            }
        )
        return folder

    def _composed(self, changes: dict[str, str]) -> Any:
        given = self.settings
        training = self.study.command == "train"
        passed = ("data", "val") if training else ("checkpoint", "suite")
        words = {
            key: getattr(given, key) for key in (*passed, "view", "traffic", "features", "device")
        }
        words |= {"out": given.out, "workers": 0}
        if training:
            words["preset"] = self.preset
            if changes.get("method", "rad2") in ("rad2", "rad2-dense", "control"):
                words["generator"] = self._kind
                if self._kind == "diver" and "generator" not in changes:
                    words["refine.steps"] = 0  # arms start from it as it was pre-trained
        pairs = (words | changes).items()
        return self._compose(self.study.command, [f"{k}={v}" for k, v in pairs if v is not None])

    def _trials(self, changes: dict[str, str]) -> list[Trial]:
        settings = self._settings(changes)
        if isinstance(settings, EvalSettings) and settings.candidates is None:
            usual = Planner.load(settings.checkpoint or BUNDLED).settings.candidates
            settings = settings.model_copy(update={"candidates": usual})
        content = identity(settings)
        if "checkpoint" in self.study.shared | changes:
            content["weights"] = Snapshot.of(Planner.load(settings.checkpoint)).fingerprint
        if isinstance(settings, TrainSettings):
            settings = settings.model_copy(update={"init": self._start_of(settings)})
        if (key := _key(content)) not in self._known:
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
