"""A planner on disk (see docs/formats.md), and the one that comes with the package."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from rad.errors import RadError
from rad.rollout.config import PlannerSettings
from rad.storage import id_key, nearby, new_folder, read_versioned, write_versioned

VERSION = 1

Stage = Literal["trained", "imitation"]
Weights = dict[str, Tensor]


def scene_keys(ids: Iterable[str]) -> np.ndarray:
    """Scene ids as 64-bit hashes, which is how a planner remembers what it trained on."""
    return np.fromiter(map(id_key, ids), np.int64)


def rounded(weights: Weights) -> Weights:
    """As they are stored: the layers' matrices in float16, and all else as it is."""
    return {
        name: value.half() if name.endswith(".weight") and value.ndim > 1 else value
        for name, value in weights.items()
    }


def save_planner(
    folder: Path, settings: PlannerSettings, stages: dict[Stage, Weights], trained_on: np.ndarray
) -> None:
    files = {str(stage): rounded(weights) for stage, weights in stages.items()}
    files["scenes"] = {"keys": torch.from_numpy(np.unique(trained_on))}
    with new_folder(folder) as draft:
        for name, tensors in files.items():  # `save_file` would let only their owner read them
            (draft / f"{name}.safetensors").write_bytes(save(tensors))
        write_versioned(
            draft / "planner.json", "planner", VERSION, {"settings": settings.model_dump()}
        )


@contextmanager
def opened(run: Path, stage: Stage) -> Iterator[tuple[PlannerSettings, Weights]]:
    """A stage of a run's planner. Weights that the block cannot load count as damaged."""
    with _reading(run) as folder:
        settings = read_versioned(folder / "planner.json", "planner", VERSION)["settings"]
        weights = load_file(folder / f"{stage}.safetensors")
        if not all(value.isfinite().all() for value in weights.values()):
            raise RuntimeError("some weights are not finite")
        yield PlannerSettings(**settings), weights


def training_scenes(run: Path) -> np.ndarray:
    """The `scene_keys` of every scene that the planner of this run trained on."""
    with _reading(run) as folder:
        return load_file(folder / "scenes.safetensors")["keys"].numpy()


def planner_folder(run: Path) -> Path:
    folder = next(
        (each for each in (run / "planner", run) if (each / "planner.json").is_file()), None
    )
    if folder is None and (run / "checkpoints").is_dir():
        raise RadError(
            f"The run {run} has not finished. Repeat its `rad train` command to resume it."
        )
    if folder is None:
        raise RadError(
            f"{run} holds no planner. Give the out= folder of a finished `rad train`"
            f"{nearby(run, 'planner/planner.json')}."
        )
    return folder


@contextmanager
def _reading(run: Path) -> Iterator[Path]:
    folder = planner_folder(run)
    try:
        yield folder
    except (KeyError, TypeError, ValidationError, SafetensorError, RuntimeError, OSError) as error:
        cause = " ".join(str(error).split())[:200]
        raise RadError(
            f"The planner in {folder} is damaged ({cause}). Copy or train it again."
        ) from error
