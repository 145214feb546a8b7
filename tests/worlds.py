"""Small scenes made by hand, and shortcuts for driving them."""

import pickle
import uuid
from dataclasses import replace

import numpy as np
import torch

from rad.bevwarp.grid import Grid
from rad.bevwarp.observer import Observer
from rad.evaluation.policies import driver_named
from rad.rollout.episodes import run_episodes
from rad.scenes.clips import cut
from rad.scenes.pack import write_pack
from rad.scenes.scene import Kind, Lane, RoadMap, Scene, Signal, Tracks

STEPS = 131
TIME = 0.1 * (np.arange(STEPS) - 10)
"""Seconds from the start of the episode."""


def mover(
    x, y, vx=0.0, vy=0.0, heading=None, size=(4.0, 2.0), kind=Kind.VEHICLE, valid=True, z=0.0
):
    """An agent at (x, y) when the episode starts. Any argument may be an array over time."""
    position = np.stack(np.broadcast_arrays(x + vx * TIME, y + vy * TIME, z), axis=1)
    return {
        "kinds": kind,
        "size": size,
        "position": position,
        "heading": np.broadcast_to(np.arctan2(vy, vx) if heading is None else heading, STEPS),
        "velocity": np.gradient(position[:, :2], 0.1, axis=0),
        "valid": np.broadcast_to(valid, STEPS),
    }


def line(y, z=0.0):
    return np.array([[-200.0, y, z], [400.0, y, z]])


def scene_with(*agents, road=None, name="made"):
    """The first agent is the ego. The default road has lanes along +x at y = 0 and 3.5."""
    tracks = Tracks(
        [str(i) for i in range(len(agents))],
        **{key: np.array([a[key] for a in agents]) for key in agents[0]},
    )
    road = road or RoadMap([Lane(line(0), 12.0), Lane(line(3.5), 12.0)], [line(-2.5), line(6)])
    return Scene(name, tracks, road, recorder=0)


def pack_of(folder, *scenes):
    return write_pack(folder / uuid.uuid4().hex, [cut(scene, "recorded")[0] for scene in scenes])


def forced_pack(folder, ego, *others, road=None):
    """A pack whose one clip exists even if the ego's log runs into the others."""
    clips = cut(scene_with(ego, road=RoadMap([Lane(line(ego["position"][10, 1]))])), "recorded")[0]
    whole = cut(scene_with(ego, *others, road=road), "recorded")[0]
    shift = np.append(clips.origin - whole.origin, 0).astype(np.float32)
    moved = [clip._replace(route=clip.route + shift) for clip in clips.clips]
    return write_pack(folder / uuid.uuid4().hex, [whole._replace(clips=moved)])


def observer(pack, view="warp", grid=None):
    return Observer(pack, grid or Grid(), view, torch.device("cpu"))


def drive(pack, policy="expert", latch=8):
    """The final state of each clip."""
    return run_episodes(
        observer(pack), driver_named(policy)(), np.arange(len(pack)), seed=0, latch=latch
    ).final


def moved_scene(scene, x, y, angle):
    """The whole scene, turned about the origin and then shifted."""
    turn = np.array(
        [[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]]
    )

    def place(points):
        return points @ turn + (x, y, 0)

    def lane(old):
        return old and Lane(place(old.centre), old.speed_limit)

    tracks = scene.tracks
    return replace(
        scene,
        tracks=replace(
            tracks,
            position=place(tracks.position),
            heading=tracks.heading + angle,
            velocity=tracks.velocity @ turn[:2, :2],
        ),
        road=RoadMap([*map(lane, scene.road.lanes)], [*map(place, scene.road.edges)]),
        signals=[Signal(place(s.position), s.heading + angle, s.lights) for s in scene.signals],
        route=lane(scene.route),
    )


def scenario(scene, **metadata):
    """A scene in ScenarioNet's layout."""
    tracks, steps = scene.tracks, scene.tracks.valid.shape[1]
    lanes = [
        {
            "type": "LANE_SURFACE_STREET",
            "polyline": lane.centre,
            "speed_limit_kmh": 3.6 * lane.speed_limit,
        }
        for lane in scene.road.lanes
    ]
    edges = [{"type": "ROAD_EDGE_BOUNDARY", "polyline": edge} for edge in scene.road.edges]
    return {
        "id": scene.id,
        "metadata": {"sdc_id": tracks.ids[0], "ts": 0.1 * np.arange(steps), **metadata},
        "map_features": {str(i): feature for i, feature in enumerate(lanes + edges)},
        "dynamic_map_states": {},
        "tracks": {
            name: {
                "type": Kind(tracks.kinds[i]).name,
                "state": {
                    "length": np.full(steps, tracks.size[i, 0]),
                    "width": np.full(steps, tracks.size[i, 1]),
                    **{
                        key: getattr(tracks, key)[i]
                        for key in ("position", "heading", "velocity", "valid")
                    },
                },
            }
            for i, name in enumerate(tracks.ids)
        },
    }


def save(file, content, protocol=4):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(pickle.dumps(content, protocol))
    return file
