"""ScenarioNet (MetaDrive) scenario pickles."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rad.errors import RadError
from rad.scenes.importers.pickles import load_data
from rad.scenes.importers.resampling import resample_tracks, ticks
from rad.scenes.scene import Kind, Lane, Light, RoadMap, Scene, Signal, Tracks

INDEX_FILES = ("dataset_summary.pkl", "dataset_mapping.pkl")

_KINDS = {"VEHICLE": Kind.VEHICLE, "PEDESTRIAN": Kind.PEDESTRIAN, "CYCLIST": Kind.CYCLIST}
_LIGHTS = {
    "LANE_STATE_GO": Light.GREEN,
    "LANE_STATE_ARROW_GO": Light.GREEN,
    "TRAFFIC_LIGHT_GREEN": Light.GREEN,
    "LANE_STATE_CAUTION": Light.YELLOW,
    "LANE_STATE_ARROW_CAUTION": Light.YELLOW,
    "LANE_STATE_FLASHING_CAUTION": Light.YELLOW,
    "TRAFFIC_LIGHT_YELLOW": Light.YELLOW,
    "LANE_STATE_STOP": Light.RED,
    "LANE_STATE_ARROW_STOP": Light.RED,
    "TRAFFIC_LIGHT_RED": Light.RED,
    "LANE_STATE_FLASHING_STOP": Light.STOP_SIGN,
}
_FASTEST_LIMIT = 200.0  # km/h; converters write a huge number for "unknown"
_SMALLEST = 0.1  # metres


def read_scenarionet(file: Path) -> Scene:
    data = load_data(file)
    if not isinstance(data, dict) or not {"tracks", "map_features", "metadata"} <= data.keys():
        raise RadError("not a ScenarioNet scenario: it lacks tracks, map_features or metadata")
    try:
        return _scene(data)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise RadError(f"a malformed ScenarioNet scenario ({error!r}). Convert it again") from error


def _scene(data: dict[str, Any]) -> Scene:
    metadata = data["metadata"]
    features = {str(key): feature for key, feature in data["map_features"].items()}
    lanes = {
        key: Lane(feature["polyline"], _speed_limit(feature))
        for key, feature in features.items()
        if feature["type"].startswith("LANE_")
        and feature["type"] != "LANE_BIKE_LANE"
        and len(feature["polyline"]) > 1
    }
    # Without heights in the map, those of the tracks have nothing to agree with.
    has_height = any(lane.centre[:, 2].any() for lane in lanes.values())
    tracks = _tracks(data["tracks"], 3 if has_height else 2)
    if len(metadata["ts"]) != tracks.valid.shape[1]:
        raise ValueError("timestamps and tracks differ in length")
    recorder = {name: index for index, name in enumerate(tracks.ids)}.get(
        str(metadata.get("sdc_id"))
    )
    if recorder is not None:  # the nuScenes converter swaps this car's length and width
        tracks.size[recorder] = np.sort(tracks.size[recorder])[::-1]
    if metadata.get("dataset") == "nuscenes":  # its velocities look one step ahead
        known = tracks.valid[:, 1:] & tracks.valid[:, :-1]
        tracks.velocity[:, 1:][known] = tracks.velocity[:, :-1][known]
    road = RoadMap(
        list(lanes.values()),
        [
            f["polyline"]
            for f in features.values()
            if f["type"].startswith("ROAD_EDGE") and "polyline" in f
        ],
        [f["polygon"] for f in features.values() if f["type"] == "DRIVEWAY"],
    )
    frames = ticks(metadata["ts"])
    signals = list(
        _signals(data.get("dynamic_map_states", {}), features, lanes, frames.astype(int))
    )
    return Scene(str(data["id"]), resample_tracks(tracks, frames), road, signals, recorder)


def _speed_limit(lane: dict[str, Any]) -> float:
    limit = float(lane.get("speed_limit_kmh") or 0.0)
    return limit / 3.6 if 0 < limit < _FASTEST_LIMIT else 0.0


def _tracks(tracks: dict[Any, Any], axes: int) -> Tracks:
    def stacked(name: str) -> np.ndarray:
        return np.array([track["state"][name] for track in tracks.values()], np.float64)

    valid = stacked("valid").reshape(len(tracks), -1) > 0
    sizes = np.stack([stacked(name).reshape(valid.shape) for name in ("length", "width")], axis=-1)
    ordered = np.sort(np.where(valid[..., None], sizes, np.inf), axis=1)
    median = ordered[np.arange(len(tracks)), valid.sum(axis=1) // 2]
    return Tracks(
        ids=[str(key) for key in tracks],
        kinds=np.array([_KINDS.get(track["type"], Kind.OBJECT) for track in tracks.values()]),
        size=np.maximum(median, _SMALLEST),
        position=stacked("position")[..., :axes],
        heading=stacked("heading").reshape(valid.shape),
        velocity=stacked("velocity")[..., :2],
        valid=valid,
    )


def _signals(
    lights: dict[Any, Any], features: dict[str, Any], lanes: dict[str, Lane], frames: np.ndarray
) -> Iterator[Signal]:
    """Traffic lights and stop signs. Each stands at the start of the lane that it guards."""

    def heading(lane: Lane) -> float:
        dx, dy, _ = lane.centre[1] - lane.centre[0]
        return math.atan2(dy, dx)

    for key, light in lights.items():
        if lane := lanes.get(str(light.get("lane", key))):
            shown = np.array(
                [_LIGHTS.get(name, Light.UNKNOWN) for name in light["state"]["object_state"]]
            )
            yield Signal(light.get("stop_point", lane.centre[0]), heading(lane), shown[frames])
    for sign in features.values():
        if sign["type"] == "STOP_SIGN":
            for lane in filter(None, map(lanes.get, map(str, sign["lane"]))):
                yield Signal(lane.centre[0], heading(lane), np.full(len(frames), Light.STOP_SIGN))
