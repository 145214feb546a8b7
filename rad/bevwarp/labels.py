"""What only training and the expert may know: the ego's logged future, and true positions."""

import math

import numpy as np
from jaxtyping import Bool, Float32

from rad.bevwarp.grid import Grid
from rad.bevwarp.state import State
from rad.physics.frames import frame_at, local_from_world, norm, rotate_into, same_level
from rad.physics.jit import kernel, wide
from rad.physics.plans import POINTS, STRIDE, Plans
from rad.scenes.pack import Pack, PackTables, clip_of
from rad.scenes.scene import Kind

SECTORS = 8
"""Five bands ahead of the ego, from right to left, then three behind it."""

_LANE = 3.5


def logged_plans(pack: Pack, state: State) -> tuple[Plans, Bool[np.ndarray, "episode 8"]]:
    """Where the logged ego goes next, in the simulated ego's frame, and which points are logged.

    Past the end of its track it carries on at its last velocity.
    """
    plans = np.empty((len(state), POINTS, 2), np.float32)
    logged = np.empty((len(state), POINTS), bool)
    _logged_plans(pack.tables, state, plans, logged)
    return plans, logged


def nearest_agents(pack: Pack, state: State, grid: Grid) -> Float32[np.ndarray, "episode sector 9"]:
    """Each sector's nearest agent in view, in the ego's frame, or zeros.

    A row is 1, x, y, vx, vy, the cosine and sine of its heading, its length and its width.
    """
    found = np.zeros((len(state), SECTORS, 9), np.float32)
    _nearest_agents(pack.tables, state, (grid.ahead, grid.behind, grid.left, grid.right), found)
    return found


@kernel
def _logged_plans(
    pack: PackTables, state: State, plans: Plans, logged: Bool[np.ndarray, "episode 8"]
) -> None:
    for i in range(len(state)):
        ego = state[i]
        clip = clip_of(pack, ego.clip)
        track, frame = clip.scene.samples[clip.ego], frame_at(ego.x, ego.y, ego.heading)
        last = ego.step
        for k in range(POINTS):
            step = ego.step + (k + 1) * STRIDE
            while last < min(step, len(track) - 1) and track[last + 1].valid:
                last += 1
            end, earlier, beyond = track[last], track[last - 3], (step - last) / 3
            x, y = end.x + (end.x - earlier.x) * beyond, end.y + (end.y - earlier.y) * beyond
            plans[i, k, 0], plans[i, k, 1] = local_from_world(frame, x, y)
            logged[i, k] = last == step


@kernel
def _sector(x: float, y: float) -> int:
    band = 0 if abs(y) < _LANE / 2 else 1 if abs(y) < 1.5 * _LANE or x < 0 else 2
    return (2 if x >= 0 else 6) + int(math.copysign(band, y))


@kernel
def _nearest_agents(
    pack: PackTables,
    state: State,
    view: tuple[float, float, float, float],
    found: Float32[np.ndarray, "episode sector 9"],
) -> None:
    ahead, behind, left, right = view
    for i in range(len(state)):
        ego = state[i]
        clip = clip_of(pack, ego.clip)
        samples, frame = clip.scene.samples, frame_at(ego.x, ego.y, ego.heading)
        for j in range(len(samples)):
            sample = samples[j, ego.step]
            x, y = local_from_world(frame, wide(sample.x), wide(sample.y))
            if j == clip.ego or not (sample.valid and -behind < x < ahead and -right < y < left):
                continue
            slot = found[i, _sector(x, y)]
            nearer = slot[0] == 0 or norm(x, y) < norm(wide(slot[1]), wide(slot[2]))
            if nearer and same_level(wide(sample.z - samples[clip.ego, ego.step].z), norm(x, y)):
                slot[0], slot[1], slot[2] = 1.0, x, y
                slot[3], slot[4] = rotate_into(frame, wide(sample.vx), wide(sample.vy))
                slot[5], slot[6] = rotate_into(frame, wide(sample.cos), wide(sample.sin))
                slot[7], slot[8] = clip.scene.agents[j].length, clip.scene.agents[j].width


def vehicles_in_view(pack: Pack, state: State, grid: Grid) -> list[Float32[np.ndarray, "box 5"]]:
    """For each episode, the logged x, y, heading, length and width of each, in the ego's frame."""
    tables, found = pack.tables, []
    for ego in state:
        clip = tables.clips[ego["clip"]]
        scene = tables.scenes[clip["scene"]]
        agents = tables.agents[slice(*scene["agents"])]
        now = tables.samples[slice(*scene["samples"])][ego["step"] :: scene["steps"]]
        turn = np.exp(-1j * ego["heading"])
        place = (now["x"] - ego["x"] + 1j * (now["y"] - ego["y"])) * turn
        seen = (now["valid"] > 0) & (agents["kind"] == Kind.VEHICLE)
        seen &= (-grid.behind < place.real) & (place.real < grid.ahead)
        seen &= (-grid.right < place.imag) & (place.imag < grid.left)
        seen[clip["ego"]] = False
        heading = np.angle((now["cos"] + 1j * now["sin"]) * turn)
        columns = place.real, place.imag, heading, agents["length"], agents["width"]
        found.append(np.column_stack(columns)[seen].astype(np.float32))
    return found
