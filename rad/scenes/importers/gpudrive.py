"""GPUDrive's and PufferDrive's JSON scenes."""

import json
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from rad.errors import RadError
from rad.scenes.importers.cleaning import KINDS, WAYMO_LIGHTS, stop_line, tracks_of
from rad.scenes.scene import Kind, Lane, Light, RoadMap, Scene, Signal

_BIKE_LANE = 3
_MISSING = -10_000
_KINDS = {**KINDS, "other": Kind.OBJECT, "unset": Kind.OBJECT}


def read_gpudrive(file: Path) -> Scene:
    data = json.loads(file.read_bytes())
    if not isinstance(data, dict) or not {"objects", "roads"} <= data.keys():
        raise RadError("not a GPUDrive scene: it lacks objects or roads")
    if "metadata" not in data:
        raise RadError(
            "a Nocturne scene, not a GPUDrive one: it has no metadata, and its headings may be "
            "degrees. Convert the Waymo logs with GPUDrive, or import them as they are"
        )

    def of_kind(kind: str) -> list[dict[str, Any]]:
        return [
            each for each in data["roads"] if each["type"] == kind and len(each["geometry"]) > 1
        ]

    lanes = {
        str(each.get("id", f"#{number}")): Lane(_points(each["geometry"]))
        for number, each in enumerate(of_kind("lane"))
        if each.get("map_element_id") != _BIKE_LANE
    }
    edges, driveways = (
        [_points(each["geometry"]) for each in of_kind(kind)] for kind in ("road_edge", "driveway")
    )
    objects = data["objects"]
    tracks = tracks_of(
        [each.get("id", number) for number, each in enumerate(objects)],
        [_kind(each["type"]) for each in objects],
        np.array([*map(_states, objects)]),
        lanes.values(),
    )
    signals = [
        _signal(lanes[key], light, tracks.valid.shape[1])
        for key, light in (data.get("tl_states") or {}).items()
        if key in lanes and light["state"]
    ]
    recorder = data["metadata"].get("sdc_track_index", -1)
    road = RoadMap(list(lanes.values()), edges, driveways)
    name = data.get("scenario_id") or data["name"]
    return Scene(str(name), tracks, road, signals, None if recorder < 0 else int(recorder))


def _kind(name: str) -> Kind:
    if (kind := _KINDS.get(str(name).strip().lower())) is None:
        raise RadError(f"a GPUDrive scene with an object of the type {name!r}: use {[*_KINDS]}")
    return kind


def _points(points: list[dict[str, float]]) -> np.ndarray:
    return np.array([(each["x"], each["y"], each.get("z", 0.0)) for each in points], np.float64)


def _states(logged: dict[str, Any]) -> np.ndarray:
    position = _points(logged["position"])
    velocity = [*map(itemgetter("x", "y"), logged["velocity"])]
    size = np.tile([logged["length"], logged["width"]], (len(position), 1))
    valid = np.array(logged["valid"], bool) & (position[:, :2] != _MISSING).any(axis=1)
    return np.column_stack([position, logged["heading"], velocity, size, valid]).astype(np.float64)


def _signal(lane: Lane, light: dict[str, Any], steps: int) -> Signal:
    shown = np.full(steps, Light.UNKNOWN)
    shown[light["time_index"]] = [WAYMO_LIGHTS.get(name, Light.UNKNOWN) for name in light["state"]]
    height = light["z"][0] if "z" in light else lane.centre[0, 2]
    return stop_line(lane, shown, (light["x"][0], light["y"][0], height))
