"""The `Scene` record: what every importer and the synthetic generator produce.

Coordinates are in any right-handed world frame. Points have two columns, or three with height. Each
record checks itself and puts its arrays in one form, so that later code never meets padding,
unwrapped headings or a missing height.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from jaxtyping import Bool, Float, Int

from rad.errors import RadError
from rad.physics.frames import wrap_all

MAX_AGENTS = 5_000
MAX_STEPS = 20_000
MAX_SAMPLES = 10_000_000
"""Agents times steps."""
MAX_SECONDS = 600

Points = Float[np.ndarray, "point 3"]


class Kind(IntEnum):
    VEHICLE = 0
    PEDESTRIAN = 1
    CYCLIST = 2
    OBJECT = 3


class Light(IntEnum):
    UNKNOWN = 0
    GREEN = 1
    YELLOW = 2
    RED = 3
    STOP_SIGN = 4


@dataclass
class Tracks:
    """Every road user over time. What an invalid step holds is ignored."""

    ids: Sequence[str]
    kinds: Int[np.ndarray, " agent"]
    size: Float[np.ndarray, "agent 2"]
    """Length and width."""
    position: Float[np.ndarray, "agent step 3"]
    heading: Float[np.ndarray, "agent step"]
    velocity: Float[np.ndarray, "agent step 2"]
    valid: Bool[np.ndarray, "agent step"]

    def __post_init__(self) -> None:
        self.valid = np.asarray(self.valid, bool)
        _require(self.valid.ndim == 2, "valid must have the shape (agents, steps)")
        agents, steps = self.valid.shape
        require_size(agents, steps)
        _require(len(set(self.ids)) == len(self.ids) == agents, "each agent needs an id of its own")
        self.kinds = _codes("kinds", self.kinds, (agents,), len(Kind))
        seen = self.valid.sum(axis=1) > 0
        self.size = _numbers("size", self.size, (agents, 2), seen)
        _require(bool((self.size[seen] > 0).all()), "lengths and widths must be positive")
        self.position = _numbers(
            "position", _with_height(self.position), (agents, steps, 3), self.valid
        )
        self.heading = wrap_all(_numbers("heading", self.heading, (agents, steps), self.valid))
        self.velocity = _numbers("velocity", self.velocity, (agents, steps, 2), self.valid)


@dataclass
class Lane:
    centre: Points
    """In the direction of travel."""
    speed_limit: float = 0.0
    """In m/s, or 0 if unknown."""

    def __post_init__(self) -> None:
        self.centre = _points("a lane", self.centre)
        _require(0 <= self.speed_limit < np.inf, "a speed limit must be 0 (unknown) or positive")


@dataclass
class Signal:
    """One lane's stop line, and what it shows at each step."""

    position: Float[np.ndarray, " 3"]
    heading: float
    """The direction of the traffic that it stops."""
    lights: Int[np.ndarray, " step"]

    def __post_init__(self) -> None:
        self.position = _points("a stop line", np.asarray(self.position)[None])[0]
        _require(bool(np.isfinite(self.heading)), "a stop line's heading is not finite")


@dataclass
class RoadMap:
    lanes: Sequence[Lane] = ()
    edges: Sequence[Points] = ()
    """Kerbs and barriers. Without any, leaving the road cannot be measured."""
    driveways: Sequence[Points] = ()
    """Polygons within which an edge may be crossed."""

    def __post_init__(self) -> None:
        self.edges = [_points("a road edge", edge) for edge in self.edges]
        self.driveways = [_points("a driveway", polygon) for polygon in self.driveways]


@dataclass
class Scene:
    id: str
    tracks: Tracks
    road: RoadMap = field(default_factory=RoadMap)
    signals: Sequence[Signal] = ()
    recorder: int | None = None
    """The index of the recording car, if there is one."""
    route: Lane | None = None
    """Where navigation sent the recording car. By default it is worked out from the log."""
    family: str = "log"
    times: Float[np.ndarray, " step"] | None = None
    """In seconds. By default, steps are 0.1 s apart."""

    def __post_init__(self) -> None:
        agents, steps = self.tracks.valid.shape
        _require(bool(self.id), "it has no id")
        _require(
            self.recorder in (None, *range(agents)), "the recorder is not the index of an agent"
        )
        _require(bool(self.tracks.valid.any()), "no agent is ever observed")
        if self.times is not None:
            self.times = _numbers("times", self.times, (steps,), np.ones(steps, bool))
        for signal in self.signals:
            signal.lights = _codes("lights", signal.lights, (steps,), len(Light))


def require_size(agents: int, steps: int) -> None:
    _require(
        0 < agents <= MAX_AGENTS, f"it has {agents} agents, and the range is 1 to {MAX_AGENTS}"
    )
    _require(0 < steps <= MAX_STEPS, f"it has {steps} steps, and the range is 1 to {MAX_STEPS}")
    _require(agents * steps <= MAX_SAMPLES, f"its agents times its steps pass {MAX_SAMPLES:,}")


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise RadError(f"not a usable scene: {otherwise}")


def _with_height(points: np.ndarray) -> np.ndarray:
    points = np.asarray(points, np.float64)
    if points.shape[-1:] != (2,):
        return points
    return np.concatenate([points, np.zeros((*points.shape[:-1], 1))], axis=-1)


def _points(name: str, points: np.ndarray) -> Points:
    points = _with_height(points)
    _require(points.ndim == 2 and points.shape[1] == 3, f"{name} must be rows of x, y and maybe z")
    _require(bool(np.isfinite(points).all()), f"{name} has a point that is not finite")
    return points


def _numbers(
    name: str, values: np.ndarray, shape: tuple[int, ...], valid: np.ndarray
) -> np.ndarray:
    values = np.array(values, np.float64)
    _require(values.shape == shape, f"{name} has the shape {values.shape}, not {shape}")
    values[~valid] = 0.0
    _require(bool(np.isfinite(values).all()), f"{name} is not finite at a step marked valid")
    return values


def _codes(name: str, values: np.ndarray, shape: tuple[int, ...], count: int) -> np.ndarray:
    values = np.asarray(values)
    _require(values.shape == shape, f"{name} has the shape {values.shape}, not {shape}")
    _require(
        bool(np.isin(values, range(count)).all()), f"{name} must be codes from 0 to {count - 1}"
    )
    return values.astype(np.uint8)
