"""Road layouts: a curving multi-lane road, an on-ramp, and a four-way junction.

Traffic keeps to the right. Actors move along a layout's guides: paths with the columns x, y,
curvature and the highest comfortable speed. A lane is an offset from a guide, and a road's guide
is its centre line, which serves both directions.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from rad.physics.paths import SPACING, Path, resample
from rad.scenes.scene import Lane, RoadMap

CURVATURE, SPEED_CAP = 2, 3
LENGTH = 560
"""Points in every guide."""
MIDDLE = 200.0
"""The arc at which a junction's straight guides cross."""

_ARCS = SPACING * np.arange(LENGTH)
_SHOULDER = 0.6
_KERB_RADIUS = 7.0
_CORNERING, _SLOWING = 2.2, 1.4  # m/s^2


@dataclass
class Layout:
    limit: float
    width: float
    """Of one lane."""
    guides: list[Path] = field(default_factory=list)
    lanes: list[np.ndarray] = field(default_factory=list)
    edges: list[np.ndarray] = field(default_factory=list)

    def lane(self, index: int) -> float:
        """The offset of a lane: 0, 1, … go our way from the centre line out; -1, -2, … oppose."""
        return -(index + 0.5) * self.width

    def add_guide(self, points: np.ndarray) -> int:
        self.guides.append(_guide(points))
        return len(self.guides) - 1

    def road_map(self) -> RoadMap:
        return RoadMap([Lane(lane, self.limit) for lane in self.lanes], self.edges)


def beside(guide: Path, offset: float | np.ndarray) -> np.ndarray:
    """The line that runs `offset` to the left of a guide."""
    tangent = np.gradient(guide[:, :2], axis=0) / SPACING
    return guide[:, :2] + np.reshape(offset, (-1, 1)) * tangent[:, ::-1] * (-1, 1)


def _guide(points: np.ndarray) -> Path:
    path = resample(points)[:LENGTH]
    extra = np.arange(1, LENGTH - len(path) + 1)[:, None]
    path = np.concatenate([path, path[-1] + extra * (path[-1] - path[-2])])
    tangent = np.diff(path, axis=0)
    turn = np.angle((tangent[1:] @ (1, 1j)) / (tangent[:-1] @ (1, 1j)))
    curvature = np.concatenate([[0.0], turn, [0.0]]) / SPACING
    # The fastest speed from which every later bend can be reached by gentle slowing.
    energy = _CORNERING / np.maximum(np.abs(curvature), 1e-4) + 2 * _SLOWING * _ARCS
    cap = np.sqrt(np.minimum.accumulate(energy[::-1])[::-1] - 2 * _SLOWING * _ARCS)
    return np.column_stack([path, curvature, cap]).astype(np.float32)


class Road(Layout):
    """Guide 0 is the centre line. `bend` scales how much it curves."""

    def __init__(
        self, rng: np.random.Generator, limit: float, forward: int, oncoming: int, bend: float = 1.0
    ) -> None:
        super().__init__(limit, rng.uniform(3.3, 3.8))
        self.forward, self.oncoming = forward, oncoming
        sharpest = bend * rng.uniform(0.0, min(1.6 / limit**2, 1 / 70)) * (rng.random() < 0.7)
        curvature = sharpest * np.sin(_ARCS / rng.uniform(30, 70) + rng.uniform(0, 2 * math.pi))
        points = (SPACING * np.exp(1j * SPACING * curvature.cumsum())).cumsum()
        self.add_guide(np.column_stack([points.real, points.imag]))
        centre = self.guides[0]
        for index in range(-oncoming, forward):
            self.lanes.append(beside(centre, self.lane(index))[:: 1 if index >= 0 else -1])
        self.right_edge = -forward * self.width - _SHOULDER
        self.edges = [
            beside(centre, oncoming * self.width + _SHOULDER),
            beside(centre, self.right_edge),
        ]

    def add_ramp(self, merged_at: float) -> int:
        """Add the guide of an on-ramp that has joined the outer lane by the arc `merged_at`."""

        def ease(start: float, end: float) -> np.ndarray:
            return (1 + np.cos(math.pi * np.clip((_ARCS - start) / (end - start), 0, 1))) / 2

        taper = 2.6 * self.limit
        nose = merged_at - taper - 25
        apart = self.width * ease(merged_at - taper, merged_at) + 12 * ease(nose - 90, nose + 15)
        centre, offset = self.guides[0], self.lane(self.forward - 1) - apart
        line, half = beside(centre, offset), self.width / 2 + _SHOULDER
        separate = apart > self.width + 2 * _SHOULDER
        self.lanes.append(line[merged_at >= _ARCS])
        self.edges[1:] = [
            self.edges[1][separate],
            beside(centre, offset + half)[separate],
            beside(centre, offset - half),
        ]
        return self.add_guide(line)


class Junction(Layout):
    """Guide 0 and arm 0 run along +x, and guide 1 and arm 1 along +y. Arms 2 and 3 oppose them."""

    def __init__(self, rng: np.random.Generator, limit: float, main: int, cross: int) -> None:
        super().__init__(limit, rng.uniform(3.3, 3.8))
        self.counts = (main, cross)
        far = np.array([[-MIDDLE, 0.0], [LENGTH - MIDDLE, 0.0]])
        for arm in range(2):
            self.add_guide(_turned(far, arm))
        for arm in range(4):
            for index in range(self.counts[arm % 2]):
                line = np.array([[-LENGTH, self.lane(index)], [LENGTH, self.lane(index)]])
                self.lanes.append(_turned(line, arm))
            self.lanes += [self._bend(arm, side) for side in (1, -1)]
            x, y = -self._half(arm + 1) - _KERB_RADIUS, -self._half(arm) - _KERB_RADIUS
            kerb = _quarter(x, y + _KERB_RADIUS, _KERB_RADIUS, -1)
            self.edges.append(
                _turned(np.vstack([(-LENGTH, kerb[0, 1]), kerb, (kerb[-1, 0], -LENGTH)]), arm)
            )

    def stop_line(self, arm: int) -> float:
        """How far from the middle the stop line of an arm is."""
        return self._half(arm + 1) + _KERB_RADIUS - 1.0

    def stop_points(self, arm: int) -> np.ndarray:
        lanes = range(self.counts[arm % 2])
        return _turned(np.array([(-self.stop_line(arm), self.lane(index)) for index in lanes]), arm)

    def add_turn(self, arm: int, side: int) -> int:
        """Add a guide that turns left (+1) or right (-1). Until then its arcs are the arm's."""
        bend = self._bend(arm, side)
        start = _turned(np.array([[-MIDDLE, self.lane(self.turning_lane(arm, side))]]), arm)
        end = bend[-1] + _turned(np.array([[0.0, side * 20.0]]), arm)
        return self.add_guide(np.vstack([start, bend, end]))

    def turning_lane(self, arm: int, side: int) -> int:
        return 0 if side > 0 else self.counts[arm % 2] - 1

    def _half(self, arm: int) -> float:
        return self.counts[arm % 2] * self.width + _SHOULDER

    def _bend(self, arm: int, side: int) -> np.ndarray:
        entry = self.lane(self.turning_lane(arm, side))
        exit_ = -side * self.lane(self.turning_lane(arm + 1, side))
        radius = _KERB_RADIUS + _SHOULDER + self.width / 2 + (2.0 if side > 0 else 0.0)
        return _turned(_quarter(exit_ - radius, entry, radius, side), arm)


def _quarter(x: float, y: float, radius: float, side: int) -> np.ndarray:
    """A quarter circle that leaves (x, y) along +x."""
    angle = np.linspace(0, math.pi / 2, 32)
    return np.column_stack([x + radius * np.sin(angle), y + side * radius * (1 - np.cos(angle))])


def _turned(points: np.ndarray, quarters: int) -> np.ndarray:
    cos, sin = ((1, 0), (0, 1), (-1, 0), (0, -1))[quarters % 4]
    return points @ np.array([[cos, sin], [-sin, cos]], float)
