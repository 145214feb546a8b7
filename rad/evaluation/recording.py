"""The episodes of an evaluation as they were driven: episodes.safetensors (see docs/formats.md)."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.lib.recfunctions import structured_to_unstructured as columns_of
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from rad.bevwarp.state import FAULTS
from rad.errors import RadError
from rad.rollout.episodes import Episodes

_FILE = "episodes.safetensors"
_POSE = ["x", "y", "heading", "speed"]


class Episode(NamedTuple):
    decided_at: Int[np.ndarray, " decision"]
    """Steps since the clip began."""
    poses: Float[np.ndarray, "decision 4"]
    """x, y, heading and speed, in the pack's coordinates."""
    candidates: Float[np.ndarray, "decision plan 8 2"]
    scores: Float[np.ndarray, "decision plan"]
    chosen: Int[np.ndarray, " decision"]
    trace: Float[np.ndarray, "step 5"]
    """The same four and the TTC, after each step."""
    faults: Bool[np.ndarray, "step fault"]
    """Which of `FAULTS` have happened by then."""
    delays: Float[np.ndarray, "decision slot 4"]
    """The state's delayed vehicles. Replayed traffic has no slots."""
    delayed: Float[np.ndarray, "step slot 2"]


def write_recording(folder: Path, episodes: Episodes) -> None:
    assert episodes.decisions is not None
    rows = episodes.decisions[episodes.decisions["episode"].argsort(kind="stable")]
    steps, decided_at = episodes.final["steps_driven"], rows["before"]["steps_driven"]
    latch = rows["trace"].shape[1]
    trace = rows["trace"][decided_at[:, None] + np.arange(latch) < steps[rows["episode"], None]]
    slots = slice(None if episodes.final["reactive"].any() else 0)
    tensors = {
        "delays": rows["before"]["delays"][:, slots],
        "delayed": trace["delays"][:, slots],
        "clips": episodes.final["clip"],
        "decisions": np.bincount(rows["episode"]),
        "steps": steps,
        "decided_at": decided_at,
        "poses": columns_of(rows["before"][_POSE]),
        **{name: rows[name] for name in ("candidates", "scores", "chosen")},
        "trace": columns_of(trace[[*_POSE, "ttc"]]),
        "faults": columns_of(trace[list(FAULTS)]),
    }
    content = save({name: np.ascontiguousarray(each) for name, each in tensors.items()})
    (folder / _FILE).write_bytes(content)


def read_recording(folder: Path) -> dict[int, Episode]:
    """By the clip's number in its pack."""
    try:
        tensors = load_file(folder / _FILE)
        parts = (
            np.split(tensors[name], tensors[per].cumsum()[:-1])
            for name in Episode._fields
            for per in ["steps" if name in ("trace", "faults", "delayed") else "decisions"]
        )
        return dict(zip(tensors["clips"].tolist(), map(Episode, *parts, strict=True), strict=True))
    except (SafetensorError, KeyError, OSError) as error:
        raise RadError(
            f"{folder / _FILE} is missing or damaged ({error}). Restore it or evaluate again."
        ) from error
