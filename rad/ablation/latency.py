"""How long each trial's planner takes from one observation to its plan, on one thread."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from rad.ablation.design import Trial
from rad.bevwarp.features import open_features
from rad.bevwarp.observer import Observer
from rad.bevwarp.state import State, logged_state
from rad.evaluation.evaluate import Evaluation
from rad.hardware import pick_device, thread_pool
from rad.rollout.drivers import Parts
from rad.rollout.planner import Planner
from rad.rollout.seeds import derive
from rad.scenes.pack import Pack
from rad.training.data import Clips

_WARM_UP, _TIMED = 5, 40


def latencies(
    trials: Sequence[tuple[Trial, Evaluation]], clips: Clips, device: str
) -> dict[Path, float]:
    """Median milliseconds, by folder. Trials take turns, so a machine's drift hits all alike."""
    pack, times = clips.pack, []
    timers = {
        trial.folder: _timer(trial, evaluation.checkpoint, parts, pack, pick_device(device))
        for trial, evaluation in trials
        if isinstance(parts := evaluation.job.driver, Parts) and evaluation.checkpoint
    }
    with thread_pool():  # which leaves PyTorch one thread
        for clip in np.resize(clips.indices, _WARM_UP + _TIMED):
            state = logged_state(pack, clip[None], pack.tables.clips["steps"][clip] // 4)
            times.append([timer(state) for timer in timers.values()])
    return dict(zip(timers, (1000 * np.median(times[_WARM_UP:], axis=0)).tolist(), strict=True))


def _timer(
    trial: Trial, checkpoint: Path, parts: Parts, pack: Pack, device: torch.device
) -> Callable[[State], float]:
    planner, count = Planner.load(checkpoint, trial.stage).to(device), trial.settings.candidates
    source = open_features(trial.settings.features, device)
    observer = Observer(pack, planner.settings.encoder.grid, trial.settings.view, device, source)

    def seconds(state: State) -> float:
        seen, seeds, started = observer.observe(state), derive(state["clip"]), time.perf_counter()
        parts.decide(planner, count, seen, seeds, (pack, state)).plans.cpu()
        return time.perf_counter() - started

    return seconds
