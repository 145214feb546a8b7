"""The built-in BEV features: anti-aliased scalar fields, drawn from the map and the present.

Scalar fields stay right under a warp, as vector fields would not. Nothing here reads a step
later than the one it draws, and the logged ego is left out.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Int

from rad.bevwarp.grid import Grid
from rad.bevwarp.state import State
from rad.bevwarp.traffic import PAST, any_delayed, fill_in, room_for, with_samples
from rad.physics.boxes import Box, extent
from rad.physics.frames import (
    DT,
    Frame,
    clamp,
    frame_at,
    local_from_world,
    norm,
    rotate_into,
    same_level,
    world_from_local,
)
from rad.physics.jit import Record, Records, kernel, wide
from rad.scenes.pack import Pack, PackTables, clip_of
from rad.scenes.tables import SceneTables, frame_of, line_box

Poses = Float[np.ndarray, "view 3"]
"""Rows of x, y and heading."""
Windows = Int[np.ndarray, "view 2 2"]
"""Ranges of rows and of columns, each as its first and the one after its last."""


class Channel(IntEnum):
    LANES = 0
    EDGES = 1
    STOP_LINES = 2
    AGENTS_BEFORE = 3
    AGENTS = 4
    AGENTS_IN_1S = 5
    AGENTS_IN_2S = 6
    AGENTS_IN_3S = 7


CHANNELS = len(Channel)

_TREND = 3  # steps over which an agent's acceleration is measured
_ACCELERATIONS = (-8.0, 2.0)
_MOVING = 0.5  # m/s, above which an agent is taken to face the way that it goes
_LIGHT_VALUES = (0.0, -1.0, 0.65, 1.0, 0.35)  # by `Light`
_LANE_RIDGE, _EDGE_RIDGE = 2.0, 1.5  # metres from a line at which its value has fallen to 0
_STOP_LINE = (1.0, 1.5)  # half length and half width


class _Canvas(NamedTuple):
    maps: Float32[np.ndarray, "channel row column"]
    corner: Frame
    """That of cell (0, 0)."""
    cell: float
    rows: tuple[int, int]
    columns: tuple[int, int]
    eye: Frame
    z: float


def rasterise(
    pack: Pack,
    state: State,
    poses: Poses,
    grid: Grid,
    windows: Windows | None = None,
) -> Float32[np.ndarray, "view channel row column"]:
    """Each episode's scene as it is now, from a pose. Cells outside `windows` are undefined."""
    maps = np.empty((len(state), CHANNELS, *grid.shape), np.float32)
    if windows is None:
        windows = np.tile([[0, grid.shape[0]], [0, grid.shape[1]]], (len(state), 1, 1))
    corner = (0.5 * grid.cell - grid.behind, 0.5 * grid.cell - grid.right)
    state, room = np.ascontiguousarray(state), room_for(pack, state)
    _draw_all(pack.tables, state, poses, windows, corner, grid.cell, room, maps)
    return maps


@kernel
def _slab(start: float, inverse: float, reach: float) -> tuple[float, float]:
    """The range of j in which |start + j / inverse| < reach."""
    a, b = (-reach - start) * inverse, (reach - start) * inverse
    return min(a, b), max(a, b)


@kernel
def _paint(
    canvas: _Canvas,
    channel: int,
    box: Box,
    z: float,
    soft: float,
    value: float,
    trails: tuple[float, float] = (0.0, 0.0),
) -> None:
    """Paint a box whose sides fade over `soft` metres, and whose ends over one cell.

    `trails` draws out the fading of its back and of its front by so many metres. The largest
    magnitude painted on a cell stays.
    """
    (top, bottom), (first, last), per_metre = canvas.rows, canvas.columns, 1 / canvas.cell
    x, y = local_from_world(canvas.corner, box.frame.x, box.frame.y)
    cos, sin = rotate_into(canvas.corner, box.frame.cos, box.frame.sin)
    back, front = trails
    shift, half_length = (front - back) / 2, box.half_length + (front + back) / 2
    frame = Frame((x + shift * cos) * per_metre, (y + shift * sin) * per_metre, cos, sin)
    cells = Box(frame, half_length * per_metre + 0.5, (box.half_width + soft / 2) * per_metre)
    height, width = extent(cells, 1.0, 0.0), extent(cells, 0.0, 1.0)
    if not (top - height < frame.x < bottom + height and first - width < frame.y < last + width):
        return
    if not same_level(z - canvas.z, norm(box.frame.x - canvas.eye.x, box.frame.y - canvas.eye.y)):
        return
    maps, steepness = canvas.maps, canvas.cell / soft
    rising, falling = 1 / (1 + back * per_metre), 1 / (1 + front * per_metre)
    per_along = 1 / (sin if abs(sin) > 1e-9 else 1e-9)
    per_across = 1 / (cos if abs(cos) > 1e-9 else 1e-9)
    for i in range(max(math.ceil(frame.x - height), top), min(math.ceil(frame.x + height), bottom)):
        along, across = local_from_world(frame, wide(i), 0.0)
        low, high = _slab(along, per_along, cells.half_length)
        low2, high2 = _slab(across, per_across, cells.half_width)
        for j in range(math.ceil(max(low, low2, first)), math.ceil(min(high, high2, last))):
            place = along + j * sin
            ends = min(
                (cells.half_length + place) * rising, (cells.half_length - place) * falling, 1.0
            )
            sides = min((cells.half_width - abs(across + j * cos)) * steepness, 1.0)
            at = np.uint64(channel), np.uint64(i), np.uint64(j)  # unsigned: no check for wrapping
            painted, there = np.float32(value * ends * sides), maps[at]
            maps[at] = painted if abs(painted) > abs(there) else there


@kernel
def _draw_lines(canvas: _Canvas, channel: int, lines: Records, ridge: float) -> None:
    (top, bottom), (first, last), cell = canvas.rows, canvas.columns, canvas.cell
    x, y = world_from_local(canvas.corner, (top + bottom) * cell / 2, (first + last) * cell / 2)
    sight = norm(wide(bottom - top), wide(last - first)) * cell / 2 + ridge + cell
    for i in range(len(lines)):
        if (lines[i].x - x) ** 2 + (lines[i].y - y) ** 2 > (sight + lines[i].half_length) ** 2:
            continue
        line = line_box(lines[i])
        # Half a cell longer at each end, so that the joints of a polyline do not show.
        box = Box(line.frame, line.half_length + canvas.cell / 2, ridge / 2)
        _paint(canvas, channel, box, wide(lines[i].z), ridge, 1.0)


@kernel
def _visible_box(canvas: _Canvas, agent: Record, frame: Frame) -> Box:
    """At least a cell in size, or a pedestrian would fade away."""
    return Box(frame, max(agent.length, canvas.cell) / 2, max(agent.width, canvas.cell) / 2)


@kernel
def _draw_agent(canvas: _Canvas, channel: int, agent: Record, sample: Record) -> None:
    if sample.valid:
        box = _visible_box(canvas, agent, frame_of(sample))
        _paint(canvas, channel, box, wide(sample.z), canvas.cell, 1.0)


@kernel
def _travelled(speed: float, acceleration: float, seconds: float) -> float:
    moving = min(seconds, speed / -acceleration) if acceleration < 0 else seconds
    return (speed + acceleration * moving / 2) * moving


@kernel
def _draw_forecast(canvas: _Canvas, agent: Record, earlier: Record, now: Record) -> None:
    """Draw where an agent will be in 1, 2 and 3 s if it keeps its course and acceleration.

    Each box fades out towards where the agent is a second sooner and a second later. So the
    channels cover its whole path, and their values say when it passes.
    """
    if not now.valid:
        return
    frame, speed, acceleration = frame_of(now), norm(wide(now.vx), wide(now.vy)), 0.0
    if speed > _MOVING:
        frame = Frame(frame.x, frame.y, now.vx / speed, now.vy / speed)
        if earlier.valid:
            change = (speed - norm(wide(earlier.vx), wide(earlier.vy))) / (_TREND * DT)
            acceleration = clamp(change, _ACCELERATIONS[0], _ACCELERATIONS[1])
    sooner, then = 0.0, _travelled(speed, acceleration, 1.0)
    for seconds in range(1, CHANNELS - Channel.AGENTS.value):
        later = _travelled(speed, acceleration, seconds + 1.0)
        x, y = world_from_local(frame, then, 0.0)
        box = _visible_box(canvas, agent, Frame(x, y, frame.cos, frame.sin))
        channel, trails = Channel.AGENTS.value + seconds, (then - sooner, later - then)
        _paint(canvas, channel, box, wide(now.z), canvas.cell, 1.0, trails)
        sooner, then = then, later


@kernel
def _draw_scene(canvas: _Canvas, scene: SceneTables, ego: int, step: int) -> None:
    top, bottom = canvas.rows
    for channel in range(CHANNELS):
        canvas.maps[channel, top:bottom].fill(0.0)
    _draw_lines(canvas, Channel.LANES.value, scene.lanes, _LANE_RIDGE)
    _draw_lines(canvas, Channel.EDGES.value, scene.edges, _EDGE_RIDGE)
    for j in range(len(scene.agents)):
        if j != ego:
            agent, track = scene.agents[j], scene.samples[j]
            _draw_agent(canvas, Channel.AGENTS_BEFORE.value, agent, track[max(step - PAST, 0)])
            _draw_agent(canvas, Channel.AGENTS.value, agent, track[step])
            _draw_forecast(canvas, agent, track[max(step - _TREND, 0)], track[step])
    for k in range(len(scene.signals)):
        signal, value = scene.signals[k], _LIGHT_VALUES[scene.lights[k, step]]
        box = Box(frame_at(signal.x, signal.y, signal.heading), _STOP_LINE[0], _STOP_LINE[1])
        _paint(canvas, Channel.STOP_LINES.value, box, wide(signal.z), canvas.cell, value)


@kernel
def _draw_all(
    pack: PackTables,
    state: State,
    poses: Poses,
    windows: Windows,
    corner: tuple[float, float],
    cell: float,
    room: Records,
    out: Float32[np.ndarray, "view channel row column"],
) -> None:
    for n in range(len(state)):
        ego, logged = state[n], clip_of(pack, state[n].clip)
        samples = log = logged.scene.samples
        if any_delayed(ego):
            moved = room[: log.size].reshape(log.shape)
            fill_in(moved, log, ego, ego.step)
            samples = moved
        clip = with_samples(logged, samples)
        scene, eye = clip.scene, frame_at(poses[n, 0], poses[n, 1], poses[n, 2])
        x, y = world_from_local(eye, corner[0], corner[1])
        rows, columns = (windows[n, 0, 0], windows[n, 0, 1]), (windows[n, 1, 0], windows[n, 1, 1])
        z = wide(scene.samples[clip.ego, ego.step].z)
        canvas = _Canvas(out[n], Frame(x, y, eye.cos, eye.sin), cell, rows, columns, eye, z)
        _draw_scene(canvas, scene, clip.ego, ego.step)
