"""Putting a log on the simulator's 10 Hz clock."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from rad.errors import RadError
from rad.physics.frames import DT, wrap_all
from rad.scenes.scene import MAX_SECONDS, Scene, Tracks, require_size

_JITTER = 0.005  # seconds; a frame this close to a tick is taken as it is


def at_10_hz(scene: Scene) -> Scene:
    if scene.times is None:
        return scene
    frames = ticks(scene.times)
    require_size(len(scene.tracks.ids), len(frames))
    signals = [replace(each, lights=each.lights[frames.astype(int)]) for each in scene.signals]
    return replace(scene, tracks=resample_tracks(scene.tracks, frames), signals=signals, times=None)


def ticks(times: Float[np.ndarray, " frame"]) -> Float[np.ndarray, " step"]:
    """For each 10 Hz step, the fractional index of the log's frame at that time."""
    times = np.asarray(times, np.float64)
    times = times - times[0]
    if not (np.diff(times) > 0).all() or times[-1] > MAX_SECONDS:
        raise RadError(f"timestamps must be rising seconds that span at most {MAX_SECONDS} s")
    clock = DT * np.arange(int(times[-1] / DT + 0.5) + 1)
    frames = np.interp(clock, times, np.arange(len(times)))
    nearest = frames.round().astype(int)
    return np.where(np.abs(times[nearest] - clock) < _JITTER, nearest, frames)


def resample_tracks(tracks: Tracks, frames: Float[np.ndarray, " step"]) -> Tracks:
    """Tracks at fractional frames. A step is valid if the frames on both sides of it are."""
    if np.array_equal(frames, np.arange(tracks.valid.shape[1])):
        return tracks
    low, high = np.floor(frames).astype(int), np.ceil(frames).astype(int)
    share = frames - low

    def between(values: np.ndarray) -> np.ndarray:
        return values[:, low] + share[:, None] * (values[:, high] - values[:, low])

    return Tracks(
        tracks.ids,
        tracks.kinds,
        tracks.size,
        between(tracks.position),
        tracks.heading[:, low] + share * wrap_all(tracks.heading[:, high] - tracks.heading[:, low]),
        between(tracks.velocity),
        tracks.valid[:, low] & tracks.valid[:, high],
    )
