"""Running a study's trials. Those that an earlier attempt finished are kept."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rad.ablation.design import Design, Trial
from rad.ablation.latency import latencies
from rad.cluster.connection import connected
from rad.console import progress
from rad.cores import cores
from rad.errors import RadError
from rad.evaluation.config import SUITE_NAMES, EvalSettings
from rad.evaluation.evaluate import Evaluation
from rad.evaluation.suites import open_suite
from rad.hardware import pick_device
from rad.rollout.config import BUNDLED
from rad.rollout.jobs import Snapshot
from rad.rollout.planner import Planner
from rad.rollout.stored import planner_folder
from rad.rollout.workers import start_workers
from rad.scenes.address import Address
from rad.scenes.pack import Pack
from rad.training.config import TrainSettings
from rad.training.data import Clips, synthetic_data, users_data
from rad.training.run import run


class Trials:
    """Making one opens and checks all that the trials will read."""

    def __init__(self, design: Design) -> None:
        self.design, self._given = design, design.settings
        self.milliseconds: dict[Path, float] = {}
        """A decision's, by the folder of its trial."""
        self.packs: dict[str, Pack] = {}
        """Where the sets of clips are now. Finished trials may remember other paths."""
        pick_device(self._given.device)

    def _sampled(self, suite: Path) -> dict[str, Clips]:
        pack, rng = open_suite(suite), np.random.default_rng(0)
        clips = np.sort(rng.permutation(len(pack))[: self._given.clips])
        return {str(suite) if str(suite) in SUITE_NAMES else "suite": Clips(pack, clips)}

    def _inputs(self, checkpoint: Path | None, test: dict[str, Clips]) -> dict[str, object]:
        self.packs |= {name: clips.pack for name, clips in test.items()}
        return {
            "checkpoint": checkpoint and Snapshot.of(Planner.load(checkpoint)).fingerprint,
            "suite": [clips.pack.fingerprint for clips in test.values()],
            "clips": sum(len(clips.indices) for clips in test.values()),
        }


class EvaluationTrials(Trials):
    def __init__(self, design: Design) -> None:
        super().__init__(design)
        for key in ("data", "val", "preset"):
            if getattr(self._given, key):
                raise RadError(f"This study trains nothing, so leave out {key}=.")
        test = self._sampled(design.shared.suite)
        ((self._name, self._clips),) = test.items()
        self._evaluations = [
            (trial, Evaluation.of(trial.settings, self._clips.indices))
            for trial in design.trials
            if isinstance(trial.settings, EvalSettings)
        ]
        self.inputs = self._inputs(self._given.checkpoint or BUNDLED, test)

    def run(self) -> list[str]:
        """Returns the names of the sets of clips."""
        with (
            start_workers(self._given) as workers,
            progress("trials", len(self._evaluations), "trials") as bar,
        ):
            for trial, evaluation in self._evaluations:
                if not (out := trial.results(self._name)).exists():
                    with _logged(trial):
                        evaluation.score(workers, out, audit=True)
                elif _names_code(trial):  # which may have changed since
                    with _logged(trial), TemporaryDirectory(dir=trial.folder) as scratch:
                        evaluation.score(workers, Path(scratch, "new"), audit=True)
                        out.rename(Path(scratch, "old"))
                        Path(scratch, "new").rename(out)
                bar.update()
        self.milliseconds = latencies(self._evaluations, self._clips, self._given.device)
        return [self._name]


class TrainingTrials(Trials):
    def __init__(self, design: Design) -> None:
        super().__init__(design)
        given, data = self._given, users_data(design.shared)
        self._source = given.checkpoint or (None if design.pre_trains else BUNDLED)
        if given.checkpoint and design.usual_generator not in design.generators:
            raise RadError(
                "Every arm of this study pre-trains its own generator: omit checkpoint=."
            )
        self._data, self._test = data, self._sampled(given.suite) if given.suite else None
        self.packs = {"val": data.val["val"].pack} if data else {}
        self.inputs = self._inputs(self._source, self._test or {}) | {
            "data": data and data.imitation[0].pack.fingerprint,
            "val": data and data.val["val"].pack.fingerprint,
            "seed": given.seed,
        }

    def run(self) -> list[str]:
        """Returns the names of the sets of clips."""
        design, data, packs = self.design, self._data, self._given.out / "data"
        if data is None or design.shared.synthetic.added:
            data = synthetic_data(design.shared.model_copy(update={"out": packs.parent}), data)
        names, generators = list(self._test or data.test), dict(design.generators)
        if self._source:  # copied here, since other nodes may not see it
            start = {"init": planner_folder(self._source)}
            run(
                generators.pop(design.usual_generator).model_copy(update=start),
                self._test,
                (),
                packs,
            )
        test = {
            name: (Address.of(each.pack), each.indices) for name, each in (self._test or {}).items()
        }
        work = partial(_train, test=test, packs=packs)
        for label, trials in (
            ("generators", [Trial(*each) for each in generators.items()]),
            ("trials", design.trials),
        ):
            left = [
                each for each in trials if not all(each.results(name).exists() for name in names)
            ]
            if not left:
                continue
            with progress(label, len(trials), label, len(trials) - len(left)) as bar:
                for _ in self._each(work, left):
                    bar.update()
        return names

    def _each(self, work: Callable[[Trial, str], object], trials: list[Trial]) -> Iterator[object]:
        given = self._given
        usual = len(trials) if given.ray.cluster else cores() * (len(trials) > 1)
        if not (at_once := min(usual if given.workers is None else given.workers, len(trials))):
            yield from (work(trial, given.device) for trial in trials)
            return
        with connected(given, at_once):
            from rad.cluster.tasks import ray_tasks

            yield from ray_tasks(work, trials, at_once, given.device)


def _train(
    trial: Trial, device: str, test: dict[str, tuple[Address, np.ndarray]], packs: Path
) -> None:
    settings = trial.settings
    assert isinstance(settings, TrainSettings)
    if not packs.parent.exists():
        raise RadError(f"{packs.parent} is missing. Put out= on storage that all nodes share.")
    sets = {
        name: Clips(open_suite(name) if pack.sendable else pack.open(), clips)
        for name, (pack, clips) in test.items()
    }
    with _logged(trial):
        run(settings.model_copy(update={"device": device}), sets, [trial.stage], packs)


def _names_code(trial: Trial) -> bool:
    return any(":" in getattr(trial.settings, key) for key in ("policy", "chooser", "generator"))


@contextmanager
def _logged(trial: Trial) -> Iterator[None]:
    """Send the trial's progress to a file beside its folder."""
    trial.folder.parent.mkdir(parents=True, exist_ok=True)
    with trial.folder.with_suffix(".log").open("a", encoding="utf-8") as log, redirect_stderr(log):
        try:
            yield
        except RadError as error:
            raise RadError(f"In the trial {trial.folder}: {error}") from error
