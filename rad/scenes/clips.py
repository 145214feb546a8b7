"""Cutting a scene into clips: which vehicles can stand in as the ego, and over which steps."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from rad.errors import RadError
from rad.physics.boxes import NEVER
from rad.physics.frames import DT, local_from_world, norm
from rad.physics.jit import Records, kernel, wide
from rad.physics.paths import Path, resample
from rad.scenes.config import Egos
from rad.scenes.contact import contact, on_edge
from rad.scenes.resampling import at_10_hz
from rad.scenes.routes import route_from_log
from rad.scenes.scene import Kind, Scene
from rad.scenes.tables import SceneTables, agent_box, origin_of, tabulate

HISTORY = 10
"""Steps of log before a clip starts."""
EPISODE = 80
"""Steps in a clip, where the log is long enough."""
SHORTEST = 40

_LEAST_TRAVEL = 10.0  # metres; the recording car is an ego even when it stands still
_FARTHEST, _MOST = 30_000.0, 1000.0
_DRIVING, _DISAGREEMENT = 3.0, 0.3  # m/s, and a share of the speed
_FAULTS = (
    "",
    "reverses",
    "track jumps",
    "overlaps an agent in the log",
    "crosses a road edge in the log",
)


class Clip(NamedTuple):
    id: str
    ego: int
    start: int
    steps: int
    route: Path


class CutScene(NamedTuple):
    """A scene and its clips, ready to be written to a pack."""

    id: str
    family: str
    origin: np.ndarray
    tables: SceneTables
    clips: list[Clip]


def cut(scene: Scene, egos: Egos = "all") -> tuple[CutScene, Counter[str]]:
    """The scene's clips, and a count by reason of the would-be egos that were turned down."""
    scene = at_10_hz(scene)
    total = int(np.flatnonzero(scene.tracks.valid.any(axis=0))[-1]) + 1
    if total <= HISTORY + SHORTEST:
        raise RadError(
            f"scene {scene.id} has no future to drive in: it lasts {(total - 1) * DT:.1f} s, and a "
            f"clip needs {(HISTORY + SHORTEST) * DT:.0f} s. If it is from a test split, which "
            "withholds the future, use training or validation logs"
        )
    origin = origin_of(scene)
    _require_plausible(scene, origin)
    tables = tabulate(scene, origin)
    clips, refused = [], Counter[str]()
    for start in range(HISTORY, total - SHORTEST, EPISODE):
        steps = min(EPISODE, total - 1 - start)
        if steps < EPISODE and start > HISTORY:
            break
        for ego in _candidates(scene, egos, start, steps):
            if fault := _FAULTS[_fault(tables, ego, start, steps)]:
                refused[fault] += 1
            else:
                name = f"{scene.id}/{scene.tracks.ids[ego]}/{start}"
                clips.append(
                    Clip(name, ego, start, steps, _route(scene, tables, origin, ego, start))
                )
    return CutScene(scene.id, scene.family, origin, tables, clips), refused


def _require_plausible(scene: Scene, origin: np.ndarray) -> None:
    tracks, road = scene.tracks, scene.road
    lines = *(lane.centre for lane in road.lanes), *road.edges, *road.driveways
    points = np.concatenate(
        [tracks.position[tracks.valid], *lines, *([s.position] for s in scene.signals)]
    )
    if not np.abs(points - origin).max() < _FARTHEST:
        raise RadError(
            f"scene {scene.id} reaches over {_FARTHEST / 1000:g} km from its middle. "
            "Give metres, and mark missing steps invalid"
        )
    if max(np.abs(tracks.velocity).max(), tracks.size.max()) > _MOST:
        raise RadError(
            f"scene {scene.id} has a speed or a size over {_MOST:g}. Give m/s and metres"
        )
    moved, said = np.diff(tracks.position[..., :2] @ (1, 1j)) / DT, tracks.velocity[:, 1:] @ (1, 1j)
    speeds = np.maximum(np.abs(moved), np.abs(said))
    driving = tracks.valid[:, 1:] & tracks.valid[:, :-1] & (speeds > _DRIVING)
    if (np.abs(moved - said) > _DISAGREEMENT * speeds)[driving].sum() > 0.8 * driving.sum():
        raise RadError(
            f"the velocities of scene {scene.id} disagree with how its agents move. Give them in "
            "the world's frame, in m/s, and give times unless steps are 0.1 s apart"
        )


def _candidates(scene: Scene, egos: Egos, start: int, steps: int) -> list[int]:
    """Vehicles that are observed throughout the clip, and move or made the recording."""
    tracks = scene.tracks
    wanted = np.arange(len(tracks.ids)) == scene.recorder
    if egos == "all":
        travel = tracks.position[:, start + steps, :2] - tracks.position[:, start, :2]
        wanted |= (tracks.kinds == Kind.VEHICLE) & (np.hypot(*travel.T) >= _LEAST_TRAVEL)
    observed = tracks.valid[:, start : start + steps + 1].all(axis=1)
    return np.flatnonzero(wanted & observed).tolist()


def _route(scene: Scene, tables: SceneTables, origin: np.ndarray, ego: int, start: int) -> Path:
    if scene.route is None or ego != scene.recorder:
        return route_from_log(tables.samples[ego, start:], tables.lanes)
    centre = resample(scene.route.centre - origin)
    here = scene.tracks.position[ego, start] - origin
    centre = centre[np.hypot(*(centre - here)[:, :2].T).argmin() :]
    if len(centre) < 2:
        raise RadError(f"the route of scene {scene.id} ends where its clip starts. Extend it")
    return np.column_stack([centre, np.full(len(centre), scene.route.speed_limit)]).astype(
        np.float32
    )


@kernel
def _fault(scene: SceneTables, ego: int, start: int, steps: int) -> int:
    """Why this vehicle's own log is no example to follow, as an index into `_FAULTS`."""
    agents: Records = scene.agents
    samples, reversed_by = scene.samples, 0.0
    for step in range(start, start + steps):
        old, new = samples[ego, step], samples[ego, step + 1]
        before, after = agent_box(agents[ego], old), agent_box(agents[ego], new)
        ahead, aside = local_from_world(before.frame, new.x, new.y)
        reversed_by = max(reversed_by - ahead, 0.0)
        if reversed_by > 1.0:
            return 1
        if abs(aside) > 0.7 or abs(ahead - norm(old.vx, old.vy) * DT) > 2.0:
            return 2
        for other in range(len(agents)):
            then, now = samples[other, step], samples[other, step + 1]
            if (
                other != ego
                and contact(before, after, wide(new.z), agents[other], then, now) < NEVER
            ):
                return 3
        if on_edge(after, wide(new.z), scene.edges):
            return 4
    return 0
