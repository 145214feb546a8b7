"""A scene written in each log format, with only the fields that all five share."""

import json
import struct

import numpy as np
import pyarrow
from pyarrow import parquet

from rad.scenes.importers.tfrecords import masked_checksum
from tests.worlds import save, scenario

HALF_LANE = 1.75


def _xy(points):
    return [{"x": x, "y": y} for x, y, *_ in np.asarray(points).tolist()]


def _bounds(lane):
    centre = lane.centre[:, :2] @ (1, 1j)
    left = 1j * HALF_LANE * np.exp(1j * np.angle(np.gradient(centre)))
    return [np.column_stack([side.real, side.imag]) for side in (centre + left, centre - left)]


def scenarionet(scene, folder):
    return save(folder / "log.pkl", scenario(scene))


def _varint(number):
    return bytes([number & 127 | 128]) + _varint(number >> 7) if number > 127 else bytes([number])


def _message(*fields):
    """Protobuf's wire format, from pairs of a number and bytes, an int, a float or a float32."""

    def encoded(number, value):
        if isinstance(value, bytes):
            return _varint(number << 3 | 2) + _varint(len(value)) + value
        if isinstance(value, int):
            return _varint(number << 3) + _varint(value)
        single = isinstance(value, np.float32)
        return _varint(number << 3 | (5 if single else 1)) + struct.pack(
            "<f" if single else "<d", value
        )

    return b"".join(encoded(*field) for field in fields)


def waymo_record(scene):
    tracks = scene.tracks

    def state(agent, step):
        singles = np.float32(
            [*tracks.size[agent], 1.5, tracks.heading[agent, step], *tracks.velocity[agent, step]]
        )
        return _message(
            *enumerate([*tracks.position[agent, step], *singles, int(tracks.valid[agent, step])], 2)
        )

    def lane(centre):
        return _message(*((8, _message(*enumerate(point, 1))) for point in centre))

    agents, steps = tracks.valid.shape
    record = _message(
        *((1, 0.1 * step) for step in range(steps)),
        *(
            (2, _message((1, a), (2, 1), *((3, state(a, s)) for s in range(steps))))
            for a in range(agents)
        ),
        (5, scene.id.encode()),
        (6, scene.recorder),
        *((8, _message((1, n), (3, lane(each.centre)))) for n, each in enumerate(scene.road.lanes)),
    )
    return framed(record)


def framed(record):
    length = struct.pack("<Q", len(record))
    return b"".join(part + struct.pack("<I", masked_checksum(part)) for part in (length, record))


def waymo(scene, folder):
    (file := folder / "training.tfrecord-00000-of-01000").write_bytes(waymo_record(scene))
    return file


def gpudrive(scene, folder):
    tracks = scene.tracks
    objects = [
        {
            "id": agent,
            "type": "vehicle",
            "position": _xy(np.where(valid[:, None], tracks.position[agent], -10_000)),
            "velocity": _xy(tracks.velocity[agent]),
            "heading": tracks.heading[agent].tolist(),
            "valid": valid.tolist(),
            **dict(zip(("length", "width"), tracks.size[agent], strict=True)),
        }
        for agent, valid in enumerate(tracks.valid)
    ]
    roads = [{"type": "lane", "geometry": _xy(lane.centre)} for lane in scene.road.lanes]
    data = {"scenario_id": scene.id, "objects": objects, "roads": roads}
    (file := folder / "log.json").write_text(
        json.dumps(data | {"metadata": {"sdc_track_index": 0}})
    )
    return file


def argoverse(scene, folder):
    tracks = scene.tracks
    agent, step = tracks.valid.nonzero()
    columns = {
        "scenario_id": [scene.id] * len(step),
        "track_id": [str(each or "AV") for each in agent],
        "object_type": ["vehicle"] * len(step),
        "timestep": step,
        "heading": tracks.heading[agent, step],
        **{
            f"{name}_{axis}": getattr(tracks, name)[agent, step, n]
            for name in ("position", "velocity")
            for n, axis in enumerate("xy")
        },
    }
    parquet.write_table(pyarrow.table(columns), file := folder / f"scenario_{scene.id}.parquet")
    lanes = dict(enumerate(scene.road.lanes))
    outlines = {
        n: np.concatenate([left, right[::-1]]) for n in lanes for left, right in [_bounds(lanes[n])]
    }
    data = {
        "lane_segments": {
            n: {"lane_type": "VEHICLE", "centerline": _xy(lanes[n].centre)} for n in lanes
        },
        "drivable_areas": {n: {"area_boundary": _xy(outlines[n])} for n in lanes},
    }
    (folder / f"log_map_archive_{scene.id}.json").write_text(json.dumps(data))
    return file


def commonroad(scene, folder, interval=0.1, lanelet="", more=""):
    tracks = scene.tracks

    def points(rows):
        return "".join(f"<point><x>{x}</x><y>{y}</y></point>" for x, y, *_ in rows)

    def state(tag, agent, step):
        values = {
            "orientation": tracks.heading[agent, step],
            "time": step,
            "velocity": np.hypot(*tracks.velocity[agent, step]),
        }
        exact = "".join(f"<{key}><exact>{value}</exact></{key}>" for key, value in values.items())
        return (
            f"<{tag}><position>{points([tracks.position[agent, step]])}</position>{exact}</{tag}>"
        )

    def obstacle(agent):
        (first, *others), (length, width) = np.flatnonzero(tracks.valid[agent]), tracks.size[agent]
        return f"""<dynamicObstacle id="{agent}"><type>car</type>
            <shape><rectangle><length>{length}</length><width>{width}</width></rectangle></shape>
            {state("initialState", agent, first)}
            <trajectory>{"".join(state("state", agent, step) for step in others)}</trajectory>
        </dynamicObstacle>"""

    lanelets = "".join(
        f'<lanelet id="10{n}"><leftBound>{points(left)}</leftBound>'
        f"<rightBound>{points(right)}</rightBound>{lanelet}</lanelet>"
        for n, (left, right) in enumerate(map(_bounds, scene.road.lanes))
    )
    (file := folder / "log.xml").write_text(
        f'<commonRoad commonRoadVersion="2020a" benchmarkID="{scene.id}" timeStepSize="{interval}">'
        f"{lanelets}{more}{''.join(map(obstacle, range(len(tracks.ids))))}</commonRoad>"
    )
    return file


WRITERS = scenarionet, waymo, gpudrive, argoverse, commonroad
