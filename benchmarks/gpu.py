"""A GPU against the same machine's cores, for the default model and for that of preset=gpu."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np
import torch

import rad
from benchmarks.closed_loop import Drive, rates
from benchmarks.measuring import machine, markdown, median_seconds
from rad.cli.compose import settings_from
from rad.cluster.config import PlaceSettings
from rad.cluster.connection import connected
from rad.hardware import thread_pool
from rad.rollout.jobs import Snapshot
from rad.rollout.planner import Planner
from rad.rollout.workers import start_workers
from rad.scenes.pack import Pack
from rad.training.config import TrainSettings
from rad.training.data import Clips
from rad.training.learners import InProcess, Step
from rad.training.objectives import imitation
from rad.training.workbench import Workbench

DEVICES = "cpu", "cuda"
_STEPS = 3


def driving(pack: Pack, snapshot: Snapshot, workers: int) -> list[float]:
    places = [PlaceSettings(workers=workers, device=each) for each in DEVICES]
    with start_workers(places[0]) as cpu, start_workers(places[1]) as gpu:
        return rates(Drive(cpu, pack, snapshot), Drive(gpu, pack, snapshot), rounds=3)


def pre_training(pack: Pack, settings: TrainSettings) -> list[float]:
    def steps(device: torch.device, pool: Executor) -> Callable[[], object]:
        clips, rng = [Clips.all_of(pack)], np.random.default_rng(0)
        bench = Workbench(settings, Planner(settings.model).to(device), device, clips, clips)
        learner = InProcess(pool).of(bench, "generator", settings.pretrain.learning_rate)
        objective = partial(imitation, perturbed=settings.pretrain.perturbed)
        step = Step(np.arange(settings.pretrain.batch), rng, 0.5)
        return lambda: learner.descend(objective, [step] * _STEPS)

    with thread_pool() as pool:
        times = median_seconds(*(steps(torch.device(each), pool) for each in DEVICES), rounds=3)
    return [_STEPS * settings.pretrain.batch / time for time in times]


def rows(pack: Pack, workers: int) -> Iterator[tuple[str, list[float]]]:
    for preset in ("demo", "gpu"):
        settings = settings_from("train", ["out=unused", f"preset={preset}"])
        snapshot = Snapshot.of(Planner.load() if preset == "demo" else Planner(settings.model))
        yield f"{preset}: pre-training, samples/s", pre_training(pack, settings)
        yield f"{preset}: closed loop in one process, steps/s", driving(pack, snapshot, 0)
        yield (
            f"{preset}: closed loop on {workers} workers, steps/s",
            driving(pack, snapshot, workers),
        )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--workers", type=int, default=8, help="Ray workers, on each device")
    workers = parser.parse_args().workers
    if not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU.")
    with (
        tempfile.TemporaryDirectory() as scratch,
        connected(PlaceSettings(), 2 * workers),
    ):
        pack = rad.synth(out=Path(scratch, "pack"), count=2000)
        lines = [
            [work, f"{cpu:,.0f}", f"{gpu:,.0f}", f"{gpu / cpu:.2f}"]
            for work, (cpu, gpu) in rows(pack, workers)
        ]
    print(f"{torch.cuda.get_device_name()}; {machine()}.\n")
    print(markdown(["", "CPU", "GPU", "ratio"], lines))


if __name__ == "__main__":
    main()
