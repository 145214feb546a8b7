"""CommonRoad XML scenarios, of the versions 2018b and 2020a."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from rad.errors import RadError
from rad.scenes.importers.cleaning import road_within, stop_line, tracks_of
from rad.scenes.scene import Kind, Lane, Light, Scene, Signal, require_size

_OBSTACLES = "obstacle", "dynamicObstacle", "staticObstacle"
_KINDS = {
    **dict.fromkeys(
        ("car", "truck", "bus", "taxi", "priorityVehicle", "parkedVehicle"), Kind.VEHICLE
    ),
    **dict.fromkeys(("bicycle", "motorcycle"), Kind.CYCLIST),
    "pedestrian": Kind.PEDESTRIAN,
}
_LIGHTS = {"green": Light.GREEN, "yellow": Light.YELLOW, "red": Light.RED, "redYellow": Light.RED}
_LIMIT_SIGNS, _STOP_SIGNS = {"274", "R2-1"}, {"206", "R1-1"}  # German and US
_NOT_FOR_CARS = {"sidewalk", "crosswalk", "bicycleLane"}


def read_commonroad(file: Path) -> Scene:
    try:
        root = ElementTree.fromstring(file.read_bytes())
    except ElementTree.ParseError as error:
        raise RadError(f"cut short, or not XML ({error}). Copy the file again") from error
    if root.tag != "commonRoad":
        raise RadError("not a CommonRoad scenario: its root element is not <commonRoad>")
    if (version := root.get("commonRoadVersion")) not in ("2018b", "2020a"):
        raise RadError(f"of CommonRoad's version {version}. Convert it to 2020a")
    interval, by_id = float(root.attrib["timeStepSize"]), {each.get("id"): each for each in root}

    obstacles = [each for each in root if each.tag in _OBSTACLES]
    logs = [
        [each.findall("initialState")[0], *each.iterfind("trajectory/state")] for each in obstacles
    ]
    frames = [np.array([_value(state, "time") for state in log]).astype(int) for log in logs]
    first = min((int(each.min()) for each in frames), default=0)
    require_size(
        len(logs), count := max((int(each.max()) for each in frames), default=0) - first + 1
    )
    states = np.zeros((len(logs), count, 9))
    for row, obstacle, log, at in zip(states, obstacles, logs, frames, strict=True):
        static = obstacle.tag == "staticObstacle" or _text(obstacle, "role") == "static"
        row[slice(None) if static else at - first] = _states(obstacle, log, at * interval)

    lanes, areas, signals = [], [], list[Signal]()
    for lanelet in root.iterfind("lanelet"):
        left, right = (_points(lanelet, f"{side}Bound/point") for side in ("left", "right"))
        uses = {(each.text or "").strip() for each in lanelet.iterfind("laneletType")}
        if not uses & (_NOT_FOR_CARS - {"bicycleLane"}):
            areas.append(np.concatenate([left, right[::-1]]))
        if not uses & _NOT_FOR_CARS and len(left) > 1:
            signs = [
                sign
                for each in lanelet.iter("trafficSignRef")
                for sign in by_id[each.get("ref")].iterfind("trafficSignElement")
            ]
            lanes.append(Lane((left + right) / 2, _speed_limit(lanelet, signs)))
            lights = dict.fromkeys(each.get("ref") for each in lanelet.iter("trafficLightRef"))
            shown = _shown([by_id[key] for key in lights], signs, first + np.arange(count))
            ends = _points(lanelet, "stopLine/point")
            place = ends.mean(axis=0) if len(ends) else None
            signals += (stop_line(lanes[-1], each, place, at_end=True) for each in shown)

    kinds = [_KINDS.get(_text(each, "type"), Kind.OBJECT) for each in obstacles]
    tracks = tracks_of([each.attrib["id"] for each in obstacles], kinds, states, lanes)
    name, times = root.attrib["benchmarkID"], interval * np.arange(count)
    return Scene(name, tracks, road_within(areas, lanes), signals, times=times)


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _value(state: Element, name: str) -> float:
    """The middle of an interval, or NaN if it is absent."""
    ends = [float(each.text or "") for value in state.findall(name) for each in value]
    return sum(ends) / len(ends) if ends else np.nan


def _points(element: Element, path: str) -> np.ndarray:
    return _coordinates(element.iterfind(path))


def _coordinates(points: Iterable[Element]) -> np.ndarray:
    return np.array([(_text(each, "x"), _text(each, "y")) for each in points], float).reshape(-1, 2)


def _states(obstacle: Element, log: list[Element], times: np.ndarray) -> np.ndarray:
    positions = (each for state in log for each in state.findall("position"))
    places = _coordinates(point for each in positions for point in each.findall("point")) @ (1, 1j)
    if len(places) != len(log) or obstacle.find("occupancySet") is not None:
        raise RadError(
            f"obstacle {obstacle.get('id')} has uncertain positions, which cannot be replayed"
        )
    heading, speed = (
        np.array([_value(state, name) for state in log]) for name in ("orientation", "velocity")
    )
    turn, moves = np.exp(1j * heading), np.diff(places) / np.diff(times).clip(1e-3)
    velocity = np.where(
        np.isnan(speed), np.concatenate([moves[:1] if len(moves) else [0], moves]), speed * turn
    )
    outline = np.concatenate([*map(_outline, obstacle.iterfind("shape//*"))])
    low, high = (complex(each(outline.real), each(outline.imag)) for each in (np.min, np.max))
    places, size = places + turn * (low + high) / 2, high - low
    columns = (
        places.real,
        places.imag,
        0,
        heading,
        velocity.real,
        velocity.imag,
        size.real,
        size.imag,
        1,
    )
    return np.column_stack(np.broadcast_arrays(*columns))


def _outline(shape: Element) -> np.ndarray:
    """Points, in the obstacle's frame, whose bounding box is that of the shape."""
    if shape.tag not in ("rectangle", "circle"):
        return _points(shape, "point") @ (1, 1j)
    centre = _points(shape, "center").sum(axis=0) @ (1, 1j)
    if shape.tag == "circle":
        return centre + float(_text(shape, "radius")) * np.array([1 + 1j, -1 - 1j])
    length, width = (float(_text(shape, name)) / 2 for name in ("length", "width"))
    corners = length * np.array([1, 1, -1, -1]) + 1j * width * np.array([1, -1, 1, -1])
    return centre + corners * np.exp(1j * float(_text(shape, "orientation") or 0))


def _speed_limit(lanelet: Element, signs: list[Element]) -> float:
    limits = (
        _text(each, "additionalValue")
        for each in signs
        if _text(each, "trafficSignID") in _LIMIT_SIGNS
    )
    limit = float(_text(lanelet, "speedLimit") or next(limits, "") or 0)
    return limit if limit < np.inf else 0.0


def _shown(lights: list[Element], signs: list[Element], frames: np.ndarray) -> Iterator[np.ndarray]:
    """What each of a lanelet's lights shows. A stop sign counts where there is none."""
    lights = [each for each in lights if _text(each, "active") != "false"]
    for light in lights:
        phases = light.findall("cycle/cycleElement")
        ends = np.cumsum([int(_text(each, "duration")) for each in phases])
        colours = np.array([_LIGHTS.get(_text(each, "color"), Light.UNKNOWN) for each in phases])
        within = (frames - int(_text(light, "cycle/timeOffset") or 0)) % max(ends[-1], 1)
        yield colours[ends.searchsorted(within, "right")]
    if not lights and any(_text(each, "trafficSignID") in _STOP_SIGNS for each in signs):
        yield np.full(len(frames), Light.STOP_SIGN)
