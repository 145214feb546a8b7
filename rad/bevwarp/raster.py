"""The built-in BEV features: anti-aliased scalar fields, drawn from the map and the present.

Scalar fields stay right under a warp, as vector fields would not. Nothing here reads a step
later than the one it draws, and the logged ego is left out.
"""

import math
from enum import IntEnum

import numpy as np
from jaxtyping import Float, Float32, Int

from rad.bevwarp.grid import Grid
from rad.physics.boxes import Box, extent
from rad.physics.frames import (
    Frame,
    frame_at,
    local_from_world,
    norm,
    rotate_into,
    same_level,
    world_from_local,
)
from rad.physics.jit import Records, kernel, wide
from rad.scenes.pack import Pack, PackTables, scene_of
from rad.scenes.tables import SceneTables, agent_box, line_box

Poses = Float[np.ndarray, "view 3"]
"""Rows of x, y and heading."""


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

_BEFORE = 5  # steps
_LIGHT_VALUES = (0.0, -1.0, 0.65, 1.0, 0.35)  # by `Light`
_LANE_RIDGE, _EDGE_RIDGE = 2.0, 1.5  # metres from a line at which its value has fallen to 0
_STOP_LINE = (1.0, 1.5)  # half length and half width


def rasterise(
    pack: Pack,
    clips: Int[np.ndarray, " view"],
    steps: Int[np.ndarray, " view"],
    poses: Poses,
    grid: Grid,
) -> Float32[np.ndarray, "view channel row column"]:
    """Each clip's scene at its step, as seen from its pose."""
    maps = np.empty((len(clips), CHANNELS, *grid.shape), np.float32)
    corner = (0.5 * grid.cell - grid.behind, 0.5 * grid.cell - grid.right)
    _draw_all(
        pack.tables,
        np.ascontiguousarray(clips),
        np.ascontiguousarray(steps),
        poses,
        corner,
        grid.cell,
        maps,
    )
    return maps


@kernel
def _slab(start: float, inverse: float, reach: float) -> tuple[float, float]:
    """The range of j in which |start + j / inverse| < reach."""
    a, b = (-reach - start) * inverse, (reach - start) * inverse
    return min(a, b), max(a, b)


@kernel
def _paint(
    maps: Float32[np.ndarray, "channel row column"],
    channel: int,
    view: Frame,
    cell: float,
    box: Box,
    soft: float,
    value: float,
) -> None:
    """Paint a box whose sides fade over `soft` metres, and whose ends over one cell.

    `view` is the frame of cell (0, 0). The largest magnitude painted on a cell stays.
    """
    x, y = local_from_world(view, box.frame.x, box.frame.y)
    cos, sin = rotate_into(view, box.frame.cos, box.frame.sin)
    box = Box(
        Frame(x / cell, y / cell, cos, sin),
        box.half_length / cell + 0.5,
        (box.half_width + soft / 2) / cell,
    )
    x, y, rows, columns = box.frame.x, box.frame.y, maps.shape[1], maps.shape[2]
    height, width = extent(box, 1.0, 0.0), extent(box, 0.0, 1.0)
    if y + width < 0 or y - width > columns:
        return
    steepness = cell / soft
    per_along, per_across = (
        1 / (sin if abs(sin) > 1e-9 else 1e-9),
        1 / (cos if abs(cos) > 1e-9 else 1e-9),
    )
    for i in range(max(math.ceil(x - height), 0), min(math.floor(x + height) + 1, rows)):
        along, across = local_from_world(box.frame, wide(i), 0.0)
        low, high = _slab(along, per_along, box.half_length)
        low2, high2 = _slab(across, per_across, box.half_width)
        for j in range(
            math.ceil(max(low, low2, 0.0)), math.floor(min(high, high2, columns - 1.0)) + 1
        ):
            ends = min(box.half_length - abs(along + j * sin), 1.0)
            sides = min((box.half_width - abs(across + j * cos)) * steepness, 1.0)
            painted, there = np.float32(value * ends * sides), maps[channel, i, j]
            maps[channel, i, j] = painted if abs(painted) > abs(there) else there


@kernel
def _draw_lines(
    maps: Float32[np.ndarray, "channel row column"],
    channel: int,
    view: Frame,
    cell: float,
    lines: Records,
    ridge: float,
    eye: Frame,
    z: float,
) -> None:
    sight = cell * norm(wide(maps.shape[1]), wide(maps.shape[2]))
    for i in range(len(lines)):
        line = line_box(lines[i])
        distance = norm(line.frame.x - eye.x, line.frame.y - eye.y)
        if distance < sight + line.half_length and same_level(lines[i].z - z, distance):
            # Half a cell longer at each end, so that the joints of a polyline do not show.
            _paint(
                maps,
                channel,
                view,
                cell,
                Box(line.frame, line.half_length + cell / 2, ridge / 2),
                ridge,
                1.0,
            )


@kernel
def _draw_agents(
    maps: Float32[np.ndarray, "channel row column"],
    view: Frame,
    cell: float,
    scene: SceneTables,
    ego: int,
    step: int,
    eye: Frame,
    z: float,
) -> None:
    for j in range(len(scene.agents)):
        for channel in range(Channel.AGENTS_BEFORE.value, CHANNELS):
            seconds = channel - Channel.AGENTS.value
            sample = scene.samples[j, step if seconds >= 0 else max(step - _BEFORE, 0)]
            if j == ego or not sample.valid:
                continue
            if same_level(sample.z - z, norm(sample.x - eye.x, sample.y - eye.y)):
                frame, half_length, half_width = agent_box(scene.agents[j], sample)
                x, y = frame.x + sample.vx * max(seconds, 0), frame.y + sample.vy * max(seconds, 0)
                # Nothing is drawn smaller than a cell, or a pedestrian would fade away.
                box = Box(
                    Frame(x, y, frame.cos, frame.sin),
                    max(half_length, cell / 2),
                    max(half_width, cell / 2),
                )
                _paint(maps, channel, view, cell, box, cell, 1.0)


@kernel
def _draw_all(
    pack: PackTables,
    clips: Int[np.ndarray, " view"],
    steps: Int[np.ndarray, " view"],
    poses: Poses,
    corner: tuple[float, float],
    cell: float,
    out: Float32[np.ndarray, "view channel row column"],
) -> None:
    for n in range(len(clips)):
        clip, step, maps = pack.clips[clips[n]], steps[n], out[n]
        scene = scene_of(pack, clip)
        eye, z = (
            frame_at(poses[n, 0], poses[n, 1], poses[n, 2]),
            wide(scene.samples[clip.ego, step].z),
        )
        x, y = world_from_local(eye, corner[0], corner[1])
        view = Frame(x, y, eye.cos, eye.sin)
        maps.fill(0.0)
        _draw_lines(maps, Channel.LANES.value, view, cell, scene.lanes, _LANE_RIDGE, eye, z)
        _draw_lines(maps, Channel.EDGES.value, view, cell, scene.edges, _EDGE_RIDGE, eye, z)
        _draw_agents(maps, view, cell, scene, clip.ego, step, eye, z)
        for k in range(len(scene.signals)):
            signal = scene.signals[k]
            if same_level(signal.z - z, norm(signal.x - eye.x, signal.y - eye.y)):
                box = Box(
                    frame_at(signal.x, signal.y, signal.heading), _STOP_LINE[0], _STOP_LINE[1]
                )
                _paint(
                    maps,
                    Channel.STOP_LINES.value,
                    view,
                    cell,
                    box,
                    cell,
                    _LIGHT_VALUES[scene.lights[k, step]],
                )
