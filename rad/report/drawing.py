"""What a replay shows, as layers of lines and boxes. The page and the film only paint them.

Lengths are metres from where the logged ego starts, and steps count from the start of the clip.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from rad.bevwarp.state import FAULTS
from rad.bevwarp.traffic import delayed_samples
from rad.evaluation.recording import Episode
from rad.physics.jit import Records
from rad.scenes.clips import CutScene

VIEW = 76.0, 42.0
"""The width and height of a panel."""
GROUND = "#f4f5f1"
SCORES = tuple(
    f"#{colour}"
    for colour in "3b0f70 5a167e 7b2382 9c2e7f bd3977 dc4869 f1605d fb835f fd9f3c f5b800".split()  # noqa: SIM905
)
"""From the lowest-ranked candidate to the highest."""
EGO, LOG, FAILURE, LATCHED = "#1d63d8", "#3c4654", "#e0202c", "#00a37a"
AGENTS = {"vehicle": "#8794a6", "pedestrian": "#e8590c", "cyclist": "#9c6a1d", "object": "#5c5c5c"}

_LIGHTS = "#00000000", "#2fae4f", "#f2b705", "#e0202c", "#a85560"  # by `Light`
_FAILURES = dict(
    zip(FAULTS, ("collision", "off the road", "off the route", "red light"), strict=True)
)
_LEAD = 14.0  # how far ahead of the ego the camera looks
_STEADYING = 41  # steps over which the camera's angle is averaged
_ALWAYS = 0, 10_000


class Lines(NamedTuple):
    level: int
    """Higher layers cover lower ones."""
    points: Float[np.ndarray, "line point 2"]
    width: float
    palette: Sequence[str]
    shade: Int[np.ndarray, " line"]
    """An index into the palette."""
    span: Int[np.ndarray, "line 2"]
    """The first step at which each is shown, and the one after its last."""
    dashed: bool = False


class Boxes(NamedTuple):
    level: int
    centres: Float[np.ndarray, "box step 2"]
    headings: Float[np.ndarray, "box step"]
    size: Float[np.ndarray, "box 2"]
    palette: Sequence[str]
    shade: Int[np.ndarray, " box"]
    shown: Bool[np.ndarray, "box step"]
    dashed: bool = False
    """An outline alone."""


class Take(NamedTuple):
    """One policy's episode. It has a row for its start and for each step, and then stands still."""

    label: str
    verdict: str
    failed_at: int | None
    """The step of its collision, or else of another failure."""
    layers: list[Lines | Boxes]
    camera: Float[np.ndarray, "step 2"]
    speed: Float[np.ndarray, " step"]
    ttc: Float[np.ndarray, " step"]
    decided_at: Int[np.ndarray, " decision"]
    captions: list[str]


class Drawing(NamedTuple):
    layers: list[Lines | Boxes]
    """Those that all takes share."""
    angle: Float[np.ndarray, " step"]
    """The direction that points right on the screen. It follows the log, alike in every take."""
    logged_speed: Float[np.ndarray, " step"]
    takes: list[Take]


def draw(scene: CutScene, episodes: Sequence[tuple[str, Episode, bool]]) -> Drawing:
    """Of a scene's only clip. Each episode has its label, and whether it ended at fault."""
    (clip,) = scene.clips
    steps = slice(clip.start, clip.start + clip.steps + 1)
    agents, samples = scene.tables.agents, scene.tables.samples[:, steps]
    log, size = samples[clip.ego], np.stack([agents["length"], agents["width"]], axis=1)
    origin, heading = _place(log).item(0), np.unwrap(np.arctan2(log["sin"], log["cos"]))
    padded = np.pad(heading, _STEADYING // 2, "edge")
    angle = np.convolve(padded, np.full(_STEADYING, 1 / _STEADYING), "valid")
    takes = [_take(*each, origin, angle, size[clip.ego]) for each in episodes]

    cameras = np.concatenate([take.camera[::8] @ (1, 1j) for take in takes])
    path = _points(_place(log) - origin)
    layers: list[Lines | Boxes] = [
        *_road(scene, steps, origin, cameras),
        _lines(4, path[None, :: min(4, clip.steps)], 0.16, LOG, dashed=True),
        _boxes(7, path, heading, size[clip.ego], LOG, dashed=True),
    ]

    def traffic(samples: Records) -> Boxes:
        places = _place(samples) - origin
        others = (_in_sight(places, cameras) & (samples["valid"] > 0)).any(axis=1)
        others[clip.ego] = False
        return _agents(samples[others], places[others], size[others], agents["kind"][others])

    if any(episode.delayed.any() for _, episode, _ in episodes):
        for take, (_, episode, _) in zip(takes, episodes, strict=True):
            moved = delayed_samples(scene.tables.samples, clip.start, episode.delayed)
            take.layers.append(traffic(moved[:, steps]))
    else:
        layers.append(traffic(samples))
    return Drawing(layers, angle, np.hypot(log["vx"], log["vy"]), takes)


def _take(
    label: str,
    episode: Episode,
    at_fault: bool,
    origin: complex,
    angle: np.ndarray,
    size: np.ndarray,
) -> Take:
    trace = np.vstack([[*episode.poses[0], episode.trace[0, 4]], episode.trace])
    places = trace[:, :2] @ (1, 1j) - origin
    layers: list[Lines | Boxes] = [
        _lines(3, _points(places)[None], 0.2, f"{EGO}77"),
        *_candidates(episode, origin),
        _boxes(9, _points(places), np.unwrap(trace[:, 2]), size, EGO),
    ]
    verdict, failed_at = "no failure", None
    if episode.faults.any():
        firsts = episode.faults.argmax(axis=0) + 1
        failed_at = int(firsts[episode.faults[-1].argmax()])
        verdict = ", ".join(
            f"{_FAILURES[FAULTS[fault]]} at {firsts[fault] / 10:.1f} s"
            for fault in firsts.argsort()
            if episode.faults[-1, fault]
        )
        if episode.faults[-1, FAULTS.index("collided")]:
            verdict += ", at fault" if at_fault else ", not at fault"
        marked = np.unique(firsts[episode.faults[-1]])
        rings = places[marked, None] + 0.85 * size[0] * np.exp(2j * np.pi * np.linspace(0, 1, 25))
        span = np.stack([marked, np.full_like(marked, _ALWAYS[1])], axis=1)
        layers.append(_lines(10, _points(rings), 0.35, FAILURE)._replace(span=span))
    camera = _points(places + _LEAD * np.exp(1j * angle[: len(places)]))
    captions = list(map(_caption, episode.scores, episode.chosen, strict=True))
    return Take(
        label,
        verdict,
        failed_at,
        layers,
        camera,
        trace[:, 3],
        trace[:, 4],
        episode.decided_at,
        captions,
    )


def _candidates(episode: Episode, origin: complex) -> list[Lines]:
    """Scores differ by orders of magnitude between decisions, so colours follow their ranks."""
    poses, count = episode.poses, episode.scores.shape[1]
    local = np.pad(episode.candidates.astype(np.float32) @ (1, 1j), [(0, 0), (0, 0), (1, 0)])
    turn, shift = np.exp(1j * poses[:, 2]), poses[:, :2] @ (1, 1j) - origin
    plans = _points(local * turn[:, None, None] + shift[:, None, None])
    span = np.stack([episode.decided_at, [*episode.decided_at[1:], _ALWAYS[1]]], axis=1)
    decision = np.arange(len(poses))
    ranked = plans[decision[:, None], episode.scores.argsort(axis=1)].reshape(-1, *plans.shape[2:])
    shade = np.tile(np.arange(count) * len(SCORES) // count, len(poses))
    latched = plans[decision, episode.chosen]
    return [
        Lines(5, ranked, 0.17, SCORES, shade, span.repeat(count, axis=0)),
        _lines(6, latched, 0.95, "#ffffff")._replace(span=span),
        _lines(6, latched, 0.55, LATCHED)._replace(span=span),
    ]


def _caption(scores: np.ndarray, chosen: int) -> str:
    if len(scores) == 1:
        return "the policy's only plan"
    second, best = np.sort(scores)[-2:]
    return f"candidate {chosen + 1} of {len(scores)}, scored {best - second:.2g} above the next"


def _road(scene: CutScene, steps: slice, origin: complex, cameras: np.ndarray) -> list[Lines]:
    def ends(segments: Records) -> np.ndarray:
        middle = _place(segments) - origin
        near = _in_sight(middle, cameras, segments["half_length"])
        reach = segments["half_length"] * (segments["cos"] + 1j * segments["sin"])
        return _points(middle[near, None] + reach[near, None] * (-1, 1))

    tables = scene.tables
    lanes, signals, lights = ends(tables.lanes), tables.signals, tables.lights[:, steps]
    across = 1.6j * np.exp(1j * signals["heading"])[:, None] * (-1, 1)
    stop_lines = _points(_place(signals)[:, None] - origin + across)
    # One line for each stretch of time in which a light stays the same.
    signal, first = np.nonzero(np.diff(lights.astype(int), prepend=-1))
    last = np.where(np.diff(signal, append=-1) == 0, np.roll(first, -1), _ALWAYS[1])
    return [
        _lines(0, lanes, 3.9, "#dde1e6"),
        _lines(1, lanes, 0.08, "#ffffff"),
        _lines(1, ends(tables.edges), 0.22, "#8d96a0"),
        Lines(
            2, stop_lines[signal], 0.6, _LIGHTS, lights[signal, first], np.stack([first, last], 1)
        ),
    ]


def _agents(samples: Records, places: np.ndarray, size: np.ndarray, kinds: np.ndarray) -> Boxes:
    shown = samples["valid"] > 0
    headings = np.unwrap(np.arctan2(samples["sin"], samples["cos"]))
    least = np.maximum(size, 0.9)  # or a pedestrian would be a speck
    return Boxes(8, _points(places * shown), headings, least, tuple(AGENTS.values()), kinds, shown)


def _in_sight(places: np.ndarray, cameras: np.ndarray, reach: np.ndarray | float = 0) -> np.ndarray:
    return np.abs(places[..., None] - cameras).min(axis=-1) < np.hypot(*VIEW) / 2 + 10 + reach


def _place(rows: Records) -> np.ndarray:
    return rows["x"] + 1j * rows["y"]


def _points(places: np.ndarray) -> np.ndarray:
    return np.stack([places.real, places.imag], axis=-1)


def _lines(
    level: int, points: np.ndarray, width: float, colour: str, dashed: bool = False
) -> Lines:
    shade = np.zeros(len(points), int)
    return Lines(level, points, width, [colour], shade, shade[:, None] + _ALWAYS, dashed)


def _boxes(
    level: int,
    path: np.ndarray,
    heading: np.ndarray,
    size: np.ndarray,
    colour: str,
    dashed: bool = False,
) -> Boxes:
    shown = np.ones((1, len(path)), bool)
    return Boxes(
        level, path[None], heading[None], size[None], [colour], np.zeros(1, int), shown, dashed
    )
