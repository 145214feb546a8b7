"""ScenarioNet (MetaDrive) scenario pickles."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rad.errors import RadError
from rad.scenes.importers.cleaning import KINDS, WAYMO_LIGHTS, stop_line, tracks_of
from rad.scenes.importers.pickles import load_data
from rad.scenes.scene import Kind, Lane, Light, RoadMap, Scene, Signal

_LIGHTS = {
    **{f"LANE_STATE_{name.upper()}": light for name, light in WAYMO_LIGHTS.items()},
    **{f"TRAFFIC_LIGHT_{light.name}": light for light in Light},
}
_FASTEST_LIMIT = 200.0  # km/h; converters write a huge number for "unknown"


def read_scenarionet(file: Path) -> Scene:
    data = load_data(file)
    if not isinstance(data, dict) or not {"tracks", "map_features", "metadata"} <= data.keys():
        raise RadError("not a ScenarioNet scenario: it lacks tracks, map_features or metadata")
    metadata, logged = data["metadata"], data["tracks"].values()
    features = {str(key): feature for key, feature in data["map_features"].items()}
    lanes = {
        key: Lane(feature["polyline"], _speed_limit(feature))
        for key, feature in features.items()
        if feature["type"].startswith("LANE_")
        and feature["type"] != "LANE_BIKE_LANE"
        and len(feature["polyline"]) > 1
    }
    kinds = [KINDS.get(track["type"].lower(), Kind.OBJECT) for track in logged]
    states = np.array([_states(track["state"]) for track in logged], np.float64)
    tracks = tracks_of(list(data["tracks"]), kinds, states, lanes.values())
    recorder = {name: row for row, name in enumerate(tracks.ids)}.get(str(metadata.get("sdc_id")))
    if recorder is not None:  # the nuScenes converter swaps this car's length and width
        tracks.size[recorder] = np.sort(tracks.size[recorder])[::-1]
    if metadata.get("dataset") == "nuscenes":  # its velocities look one step ahead
        known = tracks.valid[:, 1:] & tracks.valid[:, :-1]
        tracks.velocity[:, 1:][known] = tracks.velocity[:, :-1][known]
    edges = (each for each in features.values() if each["type"].startswith("ROAD_EDGE"))
    road = RoadMap(
        list(lanes.values()),
        [edge["polyline"] for edge in edges if "polyline" in edge],
        [each["polygon"] for each in features.values() if each["type"] == "DRIVEWAY"],
    )
    signals = _signals(data.get("dynamic_map_states", {}), features, lanes, states.shape[1])
    return Scene(str(data["id"]), tracks, road, list(signals), recorder, times=metadata["ts"])


def _speed_limit(lane: dict[str, Any]) -> float:
    limit = float(lane.get("speed_limit_kmh") or 0.0)
    return limit / 3.6 if 0 < limit < _FASTEST_LIMIT else 0.0


def _states(state: dict[str, Any]) -> np.ndarray:
    position = np.asarray(state["position"])
    height = position[:, 2] if position.shape[1] > 2 else np.zeros(len(position))
    velocity, last = np.asarray(state["velocity"])[:, :2], ("length", "width", "valid")
    return np.column_stack(
        [position[:, :2], height, state["heading"], velocity, *map(state.__getitem__, last)]
    )


def _signals(
    lights: dict[Any, Any], features: dict[str, Any], lanes: dict[str, Lane], steps: int
) -> Iterator[Signal]:
    for key, light in lights.items():
        if lane := lanes.get(str(light.get("lane", key))):
            shown = [_LIGHTS.get(name, Light.UNKNOWN) for name in light["state"]["object_state"]]
            yield stop_line(lane, np.array(shown), light.get("stop_point"))
    for sign in features.values():
        if sign["type"] == "STOP_SIGN":
            for lane in filter(None, map(lanes.get, map(str, sign["lane"]))):
                yield stop_line(lane, np.full(steps, Light.STOP_SIGN))
