"""The Waymo Open Motion Dataset's `Scenario` messages."""

from collections.abc import Iterator
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from rad.errors import RadError
from rad.scenes.importers.cleaning import WAYMO_LIGHTS, stop_line, tracks_of
from rad.scenes.scene import Kind, Lane, Light, RoadMap, Scene, Signal

# The fields that we read, as number:name:type. A * marks a repeated one.
_MESSAGES = {
    "Point": "1:x:double 2:y:double 3:z:double",
    "State": "2:x:double 3:y:double 4:z:double 5:length:float 6:width:float 8:heading:float "
    "9:vx:float 10:vy:float 11:valid:bool",
    "Track": "1:id:int32 2:kind:int32 3:states:State*",
    "Lane": "1:mph:double 2:kind:int32 8:points:Point*",
    "Edge": "2:points:Point*",
    "StopSign": "1:lanes:int64*",
    "Driveway": "1:points:Point*",
    "Feature": "1:id:int64 3:lane:Lane 5:edge:Edge 7:stop_sign:StopSign 10:driveway:Driveway",
    "Light": "1:lane:int64 2:state:int32 3:stop_point:Point",
    "Lights": "1:lights:Light*",
    "Scenario": "1:times:double* 2:tracks:Track* 5:id:bytes 6:recorder:int32 7:steps:Lights* "
    "8:features:Feature*",
}
_STATE = attrgetter("x", "y", "z", "heading", "vx", "vy", "length", "width", "valid")
_POINT = attrgetter("x", "y", "z")
_KINDS = {1: Kind.VEHICLE, 2: Kind.PEDESTRIAN, 3: Kind.CYCLIST}
_LIGHTS = dict(enumerate(WAYMO_LIGHTS.values()))
_BIKE_LANE = 3
_MPH = 0.44704


@cache
def scenario_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="rad.proto")
    field = descriptor_pb2.FieldDescriptorProto
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, key, kind in (each.split(":") for each in fields.split()):
            label, kind = "LABEL_REPEATED" if "*" in kind else "LABEL_OPTIONAL", kind.rstrip("*")
            typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            message.field.append(field(name=key, number=int(number), label=label, **typed))
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Scenario"))


def read_waymo(record: bytes) -> Scene:
    try:
        scenario = scenario_class().FromString(record)
    except DecodeError:
        scenario = None
    if not (scenario and scenario.id and scenario.tracks and scenario.times):
        if b"state/current/x" in record:
            raise RadError("holds Waymo's tf.Example form. Download the `scenario` form of the set")
        raise RadError(
            "does not hold Waymo Scenario messages. Use the motion set's `scenario` form"
        )

    def points(feature: Any) -> np.ndarray:
        return np.array([*map(_POINT, feature.points)]).reshape(-1, 3)

    features, logged = scenario.features, scenario.tracks
    lanes = {
        each.id: Lane(points(each.lane), each.lane.mph * _MPH)
        for each in features
        if len(each.lane.points) > 1 and each.lane.kind != _BIKE_LANE
    }
    road = RoadMap(
        list(lanes.values()),
        [points(each.edge) for each in features if each.edge.points],
        [points(each.driveway) for each in features if each.driveway.points],
    )
    states = np.array([[*map(_STATE, track.states)] for track in logged], np.float64)
    kinds = [_KINDS.get(track.kind, Kind.OBJECT) for track in logged]
    tracks = tracks_of([track.id for track in logged], kinds, states, lanes.values())
    signals = list(_signals(scenario, lanes, states.shape[1]))
    times = np.array(scenario.times)[: states.shape[1]]
    return Scene(scenario.id.decode(), tracks, road, signals, scenario.recorder, times=times)


def _signals(scenario: Any, lanes: dict[int, Lane], steps: int) -> Iterator[Signal]:
    lights: dict[int, Signal] = {}
    for step, now in enumerate(scenario.steps[:steps]):
        for light in now.lights:
            if light.lane in lanes:
                if light.lane not in lights:
                    place = _POINT(light.stop_point) if light.HasField("stop_point") else None
                    lights[light.lane] = stop_line(lanes[light.lane], np.zeros(steps, int), place)
                lights[light.lane].lights[step] = _LIGHTS.get(light.state, Light.UNKNOWN)
    yield from lights.values()
    for feature in scenario.features:
        for lane in filter(None, map(lanes.get, feature.stop_sign.lanes)):
            yield stop_line(lane, np.full(steps, Light.STOP_SIGN))
