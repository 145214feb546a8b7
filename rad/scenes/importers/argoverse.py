"""Argoverse 2's motion forecasting scenarios: a table of tracks, beside a map."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
from pyarrow import parquet

from rad.errors import RadError
from rad.scenes.importers.cleaning import road_within, tracks_of
from rad.scenes.scene import MAX_SAMPLES, Kind, Lane, Scene, require_size

MAP_PREFIX = "log_map_archive_"

# The set gives no sizes, so these are ours. Its other types, background and unknown, are left out.
_TYPES = {
    "vehicle": (Kind.VEHICLE, 4.5, 1.9),
    "bus": (Kind.VEHICLE, 11.0, 2.6),
    "motorcyclist": (Kind.CYCLIST, 2.0, 0.8),
    "cyclist": (Kind.CYCLIST, 1.8, 0.7),
    "pedestrian": (Kind.PEDESTRIAN, 0.6, 0.6),
    "riderless_bicycle": (Kind.OBJECT, 1.7, 0.6),
    "construction": (Kind.OBJECT, 0.5, 0.5),
    "static": (Kind.OBJECT, 0.5, 0.5),
}
_MOTION = "position_x", "position_y", "heading", "velocity_x", "velocity_y"
_COLUMNS = "scenario_id", "track_id", "object_type", "timestep", *_MOTION
_SOUND = 104  # steps; smoothing distorts the last six positions, and the first, which are history


def read_argoverse(file: Path) -> Scene:
    try:
        with parquet.ParquetFile(file) as opened:
            if not set(_COLUMNS) <= set(opened.schema_arrow.names):
                raise RadError("not an Argoverse 2 forecasting scenario: it lacks their columns")
            if opened.metadata.num_rows > MAX_SAMPLES:
                raise RadError(f"has more rows than the limit of {MAX_SAMPLES:,}")
            table = opened.read(_COLUMNS, use_threads=False)
    except (pyarrow.ArrowException, OSError) as error:
        raise RadError(f"cut short, or not Parquet ({error}). Copy the file again") from error
    rows = {name: np.array(table[name].to_pylist()) for name in _COLUMNS}
    if len(names := set(rows["scenario_id"])) != 1:
        raise RadError(f"holds {len(names)} scenarios, where Argoverse 2 has one in each file")
    name, steps = str(names.pop()), rows["timestep"]
    kept = np.isin(rows["object_type"], list(_TYPES)) & (steps >= 0) & (steps < _SOUND)
    rows = {key: column[kept] for key, column in rows.items()}

    ids, firsts, agent = np.unique(rows["track_id"], return_index=True, return_inverse=True)
    require_size(len(ids), count := int(rows["timestep"].max(initial=0)) + 1)
    types = np.array([_TYPES[each] for each in rows["object_type"][firsts]])
    states = np.zeros((len(ids), count, 9))
    x, y, *others = (rows[key] for key in _MOTION)
    states[agent, rows["timestep"]] = np.column_stack(
        [x, y, 0 * x, *others, types[agent, 1:], np.ones_like(x)]
    )

    lanes, areas = _map(file.with_name(f"{MAP_PREFIX}{Path(name).name}.json"))
    tracks = tracks_of(ids.tolist(), types[:, 0].astype(int).tolist(), states, lanes)
    recorder = list(tracks.ids).index("AV") if "AV" in tracks.ids else None
    return Scene(name, tracks, road_within(areas, lanes), recorder=recorder)


def _map(file: Path) -> tuple[list[Lane], list[np.ndarray]]:
    def points(line: list[dict[str, Any]]) -> np.ndarray:
        return np.array([(each["x"], each["y"]) for each in line], np.float64)

    if not file.is_file():
        raise RadError(f"its map, {file.name}, is not beside it. Copy that too")
    data = json.loads(file.read_bytes())
    lanes = [
        Lane(points(each["centerline"]))
        for each in data["lane_segments"].values()
        if each["lane_type"] != "BIKE" and len(each["centerline"]) > 1
    ]
    return lanes, [points(each["area_boundary"]) for each in data["drivable_areas"].values()]
