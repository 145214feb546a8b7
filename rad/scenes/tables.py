"""A scene as flat tables in local coordinates: the form that packs store and kernels read."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8

from rad.physics.boxes import Box, distance_to, segment_box
from rad.physics.frames import Frame, norm
from rad.physics.jit import Record, Records, kernel, record, wide
from rad.physics.paths import arc_lengths, resample, simplify
from rad.scenes.scene import Points, Scene

AGENT = record(length="<f4", width="<f4", stride="<f4", kind="<i4")
"""`stride` is the farthest that the agent ever moves in one step."""
SAMPLE = record(x="<f4", y="<f4", z="<f4", cos="<f4", sin="<f4", vx="<f4", vy="<f4", valid="<i4")
SEGMENT = record(
    x="<f4", y="<f4", z="<f4", cos="<f4", sin="<f4", half_length="<f4", speed_limit="<f4"
)
SIGNAL = record(x="<f4", y="<f4", z="<f4", heading="<f4")

_TOLERANCE = 0.05  # metres by which a simplified line may depart from the map
_LONGEST = 30.0  # metres; a segment has one height, so it must be short on a slope
_DRIVEWAY_MARGIN = 0.5


class SceneTables(NamedTuple):
    agents: Records
    samples: Records
    """By agent, then step."""
    lanes: Records
    edges: Records
    signals: Records
    lights: UInt8[np.ndarray, "signal step"]


@kernel
def frame_of(row: Record) -> Frame:
    """Of a sample or a segment."""
    return Frame(wide(row.x), wide(row.y), wide(row.cos), wide(row.sin))


@kernel
def agent_box(agent: Record, sample: Record) -> Box:
    return Box(frame_of(sample), agent.length / 2, agent.width / 2)


@kernel
def line_box(segment: Record) -> Box:
    return Box(frame_of(segment), wide(segment.half_length), 0.0)


def origin_of(scene: Scene) -> Float[np.ndarray, " 3"]:
    """A point amid the traffic. Subtracting it in float64 makes float32 safe afterwards."""
    return scene.tracks.position[scene.tracks.valid].mean(axis=0).round()


def tabulate(scene: Scene, origin: Float[np.ndarray, " 3"]) -> SceneTables:
    tracks, road = scene.tracks, scene.road
    agents = np.zeros(len(tracks.ids), AGENT)
    agents["length"], agents["width"], agents["kind"] = *tracks.size.T, tracks.kinds

    samples = np.zeros(tracks.valid.shape, SAMPLE)
    for axis, name in enumerate("xyz"):
        samples[name] = (tracks.position[..., axis] - origin[axis]) * tracks.valid
    samples["vx"], samples["vy"] = tracks.velocity[..., 0], tracks.velocity[..., 1]
    samples["cos"], samples["sin"] = np.cos(tracks.heading), np.sin(tracks.heading)
    samples["valid"] = tracks.valid
    _measure_strides(samples, agents)

    signals = np.array([(*(s.position - origin), s.heading) for s in scene.signals], SIGNAL)
    lights = np.array([s.lights for s in scene.signals], np.uint8).reshape(-1, samples.shape[1])
    lanes = _segments(
        [lane.centre for lane in road.lanes], [lane.speed_limit for lane in road.lanes], origin
    )
    kerbs = [piece for edge in road.edges for piece in _outside(edge, list(road.driveways))]
    edges = _segments(kerbs, [0.0] * len(kerbs), origin)
    return SceneTables(agents, samples, lanes, edges, signals, lights)


@kernel
def _measure_strides(samples: Records, agents: Records) -> None:
    for j in range(len(agents)):
        seen = -1
        for step in range(samples.shape[1]):
            if samples[j, step].valid:
                if seen >= 0:
                    old, new = samples[j, seen], samples[j, step]
                    stride = norm(wide(new.x - old.x), wide(new.y - old.y)) / (step - seen)
                    agents[j].stride = max(agents[j].stride, stride)
                seen = step


def _segments(lines: list[Points], limits: list[float], origin: np.ndarray) -> Records:
    """Polylines as few straight segments, each given by its middle, direction and half length."""
    counts = [len(line) for line in lines]
    if sum(counts) < 2:
        return np.zeros(0, SEGMENT)
    points = np.concatenate(lines) - origin
    line = np.repeat(np.arange(len(lines)), counts)
    keep = (np.diff(line, prepend=-1) != 0) | (np.diff(line, append=-1) != 0)
    simplify(points, keep, _TOLERANCE)
    points, line = points[keep], line[keep]

    steps = np.diff(points, axis=0)
    lengths = np.hypot(steps[:, 0], steps[:, 1])
    pieces = np.ceil(lengths / _LONGEST).astype(int) * (np.diff(line) == 0) * (lengths > 1e-3)
    of = np.repeat(np.arange(len(pieces)), pieces)
    middle = (np.arange(len(of)) - (pieces.cumsum() - pieces)[of] + 0.5) / pieces[of]
    segments = np.zeros(len(of), SEGMENT)
    segments["x"], segments["y"], segments["z"] = (points[of] + middle[:, None] * steps[of]).T
    segments["cos"], segments["sin"] = steps[of, :2].T / lengths[of]
    segments["half_length"] = lengths[of] / pieces[of] / 2
    segments["speed_limit"] = np.array(limits)[line[of]]
    return segments


def _outside(edge: Points, driveways: list[Points]) -> list[Points]:
    """The pieces of a road edge that lie in no driveway."""
    if not driveways or len(edge) < 2:
        return [edge]
    length = arc_lengths(edge)[-1]
    points = resample(edge, max(length, 1e-3) / np.ceil(max(length, 1e-3) / _DRIVEWAY_MARGIN))
    covered = np.zeros(len(points), bool)
    for polygon in driveways:
        _mark_covered(points, np.ascontiguousarray(polygon), covered)
    cuts = np.flatnonzero(np.diff(covered)) + 1
    return np.split(points, cuts)[int(covered[0]) :: 2]


@kernel
def _mark_covered(points: Points, polygon: Points, covered: np.ndarray) -> None:
    """Mark the points that are inside `polygon` or close to its outline."""
    for i in range(len(points)):
        x, y, inside = points[i, 0], points[i, 1], False
        for j in range(len(polygon)):
            x0, y0, x1, y1 = polygon[j - 1, 0], polygon[j - 1, 1], polygon[j, 0], polygon[j, 1]
            if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
                inside = not inside
            if norm(x1 - x0, y1 - y0) > 0:
                covered[i] |= distance_to(segment_box(x0, y0, x1, y1), x, y) < _DRIVEWAY_MARGIN
        covered[i] |= inside
