"""NAVSIM's sub-scores: each plan is tracked for 4 s among the logged traffic.

The controller, contact, blame, road edges, lights and comfort are those of an episode.
docs/evaluation.md says where that departs from the devkit.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Int

from rad.bevwarp.broad_phase import NO_SWEEP, agents_near, enclosing, segments_near, swept, widened
from rad.bevwarp.comfort import feel, recall
from rad.bevwarp.pdms import Feelings, Score
from rad.bevwarp.rewards import LEAST_PROGRESS
from rad.bevwarp.safety import HALF_LANE, bearing, is_at_fault, moved, runs_red
from rad.bevwarp.state import STATE, State, logged_arc
from rad.bevwarp.world import body_of, car_of
from rad.physics.bicycle import HALF_WHEELBASE, advance
from rad.physics.boxes import NEVER, Box, overlap
from rad.physics.frames import DT, Frame, clamp, local_from_world, same_level
from rad.physics.ilqr import Workspace, track, workspace
from rad.physics.jit import Record, Records, kernel, record, wide
from rad.physics.paths import SPACING, locate, value_at
from rad.physics.plans import HORIZON, POINTS, STRIDE, Plan
from rad.scenes.contact import contact, on_edge, relative_motion
from rad.scenes.pack import ClipView, Pack, PackTables, clip_of
from rad.scenes.routes import HEIGHT, nearest_lane
from rad.scenes.scene import MAX_AGENTS, Kind
from rad.scenes.tables import SEGMENT, agent_box

_LOOK_AHEAD, _LOOK_EVERY = 9, 3  # steps
_AHEAD = math.radians(30)
_STANDING = 0.005  # m/s
_OFF_CENTRE, _OFF_CENTRE_STEPS = 0.5, 20
_WRONG_WAY = 2.0, 6.0  # metres within a second that halve, and that zero, the score
_CLEARANCE = 0.5  # metres

_POSE = record(**dict.fromkeys(("x", "y", "cos", "sin", "speed", "arc", "offset", "z"), "f8"))
_Row = Float32[np.ndarray, " score"]


class Subscores(NamedTuple):
    scores: Float32[np.ndarray, "episode plan score"]
    felt: Feelings


class _Room(NamedTuple):
    work: Workspace
    controls: Float[np.ndarray, "step 2"]
    paths: Records
    """A _POSE by plan and step."""
    egos: State
    agents: Int[np.ndarray, " agent"]
    sweeps: Float[np.ndarray, "agent 4"]
    """The centre and half sizes of the box that each of those sweeps."""
    own_agents: Int[np.ndarray, " agent"]
    """Near one plan."""
    lanes: Records
    edges: Records
    """Near any of an episode's plans."""
    own_edges: Records
    """Near one."""


def subscores(pack: Pack, state: State, plans: Float[np.ndarray, "episode plan 8 2"]) -> Subscores:
    """Agents, lights and progress count only as far as the ego's log goes."""
    shape = plans.shape[:2]
    found = Subscores(
        np.ones((*shape, len(Score)), np.float32), np.empty((*shape, HORIZON, 3), np.float32)
    )
    scenes = pack.tables.scenes[pack.tables.clips["scene"][state["clip"]]]
    most = max(np.diff(scenes[name]).max(initial=0) for name in ("lanes", "edges"))
    room = _Room(
        workspace(),
        np.empty((HORIZON, 2)),
        np.empty((shape[1], HORIZON + 1), _POSE),
        np.empty(2, STATE),
        np.empty(MAX_AGENTS, np.int64),
        np.empty((MAX_AGENTS, 4)),
        np.empty(MAX_AGENTS, np.int64),
        *np.empty((3, most), SEGMENT),
    )
    plans = np.ascontiguousarray(plans, np.float32)
    _score_all(pack.tables, np.ascontiguousarray(state), plans, *found, room)
    return found


@kernel
def _body(pose: Record, agent: Record) -> Box:
    return Box(Frame(pose.x, pose.y, pose.cos, pose.sin), agent.length / 2, agent.width / 2)


@kernel
def _grown(box: Box, margin: float) -> Box:
    return Box(box.frame, box.half_length + margin, box.half_width + margin)


@kernel
def _follow(
    clip: ClipView, room: _Room, plan: Plan, path: Records, scores: _Row, felt: Feelings
) -> None:
    """Track the plan, and judge its comfort. The first of the egos has no history."""
    fresh, ego, agent = room.egos[0], room.egos[1], clip.scene.agents[clip.ego]
    car, arc, axle, controls = car_of(ego), ego.arc, HALF_WHEELBASE * agent.length, room.controls
    recall(ego, clip.scene.samples[clip.ego], axle)
    fresh.steps_driven, fresh.uncomfortable, ego.uncomfortable = 0, False, False
    track(room.work, plan, ego.speed, ego.slip, axle, controls)
    for k in range(HORIZON + 1):
        pose = path[k]
        pose.x, pose.y, pose.cos, pose.sin = body_of(car, agent).frame
        pose.arc, pose.offset = locate(clip.route, SPACING, car.x, car.y, arc)
        pose.z, pose.speed = value_at(clip.route, SPACING, pose.arc, HEIGHT), car.speed
        if k < HORIZON:
            car = advance(car, axle, controls[k, 0], controls[k, 1])
            arc = pose.arc + (pose.speed + car.speed) / 2 * DT
            for each in (fresh, ego):
                each.speed, each.slip = car.speed, car.slip
                feel(each, controls[k, 0], axle)
                each.steps_driven += 1
            felt[k, 0], felt[k, 1] = ego.felt_forward, ego.felt_lateral
            felt[k, 2] = ego.felt_yaw_rate
    scores[Score.COMFORT.value] = not fresh.uncomfortable
    scores[Score.HISTORY_COMFORT.value] = not ego.uncomfortable


@kernel
def _meet_road(clip: ClipView, path: Records, lanes: Records, edges: Records, scores: _Row) -> int:
    """Edges, lane keeping and direction. Returns the first step off the road."""
    scene, agent = clip.scene, clip.scene.agents[clip.ego]
    left_road, off_centre, wrong_way = HORIZON + 1, 0, 0.0
    for k in range(1, len(path)):
        pose, body = path[k], _body(path[k], agent)
        if k < left_road and on_edge(body, pose.z, edges):
            scores[Score.DRIVABLE_AREA.value], left_road = 0, k
        off_centre = off_centre + 1 if abs(pose.offset) > _OFF_CENTRE else 0
        if off_centre >= _OFF_CENTRE_STEPS:
            scores[Score.LANE_KEEPING.value] = 0
        if k % STRIDE == 0:
            astray = abs(pose.offset) > HALF_LANE and len(scene.lanes) > 0
            astray = astray and nearest_lane(lanes, body.frame, pose.z, HALF_LANE) < 0
            before, wrong_way = wrong_way, astray * pose.speed * STRIDE * DT
            metres = before + wrong_way
            score = 1 - (metres >= _WRONG_WAY[0]) / 2 - (metres >= _WRONG_WAY[1]) / 2
            scores[Score.DIRECTION.value] = min(scores[Score.DIRECTION.value], score)
    return left_road


@kernel
def _overlaps(body: Box, z: float, agent: Record, sample: Record) -> bool:
    x, y = local_from_world(body.frame, wide(sample.x), wide(sample.y))
    reach = (agent.length + agent.width) / 2
    if abs(y) > body.half_width + reach or abs(x) > body.half_length + reach or not sample.valid:
        return False
    return same_level(sample.z - z, 0.0) and overlap(body, agent_box(agent, sample))


@kernel
def _no_collision(clip: ClipView, ego: Record, path: Records, other: int, left_road: int) -> float:
    """The first contact with an agent decides. `ego` is a spare copy of the state."""
    own, agent = clip.scene.agents[clip.ego], clip.scene.agents[other]
    log = clip.scene.samples[other, ego.step :]
    for k in range(1, len(path)):
        before, body, z = _body(path[k - 1], own), _body(path[k], own), path[k].z
        if contact(before, body, z, agent, log[k - 1], log[k]) < NEVER:
            ego.speed, ego.offroad = path[k].speed, k >= left_road
            dx, dy = relative_motion(before, body, log[k - 1], log[k])
            if not is_at_fault(ego, body, z, agent, log[k], clip.scene.lanes, dx, dy):
                break
            return 0.5 if agent.kind == Kind.OBJECT else 0.0
    return 1.0


@kernel
def _threatens(path: Records, own: Record, agent: Record, log: Records) -> bool:
    """Whether the ego, held at its speed, first meets the agent while that is ahead of it."""
    sizes = (own.length + own.width + agent.length + agent.width) / 2
    for k in range(len(path) - _LOOK_AHEAD):
        pose, body = path[k], _body(path[k], own)
        x, y = local_from_world(body.frame, wide(log[k].x), wide(log[k].y))
        reach = sizes + agent.stride * _LOOK_AHEAD
        if log[k].valid and max(abs(y), -x, x - pose.speed * _LOOK_AHEAD * DT) > reach:
            continue
        for ahead in range(0, _LOOK_AHEAD + 1, _LOOK_EVERY):
            if _overlaps(moved(body, pose.speed * ahead * DT), pose.z, agent, log[k + ahead]):
                moving = pose.speed > _STANDING and k + ahead > 0
                return moving and abs(bearing(body, log[k + ahead])) < _AHEAD
    return False


@kernel
def _clearance(clip: ClipView, step: int, path: Records, near: Int[np.ndarray, " agent"]) -> float:
    scene, crowded = clip.scene, 0
    for k in range(STRIDE, len(path), STRIDE):
        margin = _grown(_body(path[k], scene.agents[clip.ego]), _CLEARANCE)
        for j in near:
            if _overlaps(margin, path[k].z, scene.agents[j], scene.samples[j, step + k]):
                crowded += 1
                break
    return 1 - crowded / POINTS


@kernel
def _logged_steps(log: Records, step: int) -> int:
    steps = 0
    while steps < HORIZON and step + steps + 1 < len(log) and log[step + steps + 1].valid:
        steps += 1
    return steps


@kernel
def _covered(paths: Records, agent: Record) -> Box:
    """A box around every path and its projections."""
    frame, sweep = _body(paths[0, 0], agent).frame, NO_SWEEP
    for m in range(len(paths)):
        for k in range(paths.shape[1]):
            body = _body(paths[m, k], agent)
            reach = paths[m, k].speed * _LOOK_AHEAD * DT / 2
            length, width = body.half_length + reach + _CLEARANCE, body.half_width + _CLEARANCE
            sweep = widened(sweep, frame, Box(moved(body, reach).frame, length, width))
    return enclosing(sweep, frame)


@kernel
def _agents_within(room: _Room, count: int, area: Box) -> int:
    """List in `own_agents` those of the first `count` whose sweeps touch `area`."""
    found = 0
    for n in range(count):
        box = room.sweeps[n]
        frame = Frame(box[0], box[1], area.frame.cos, area.frame.sin)
        if overlap(area, Box(frame, box[2], box[3])):
            room.own_agents[found] = room.agents[n]
            found += 1
    return found


@kernel
def _score_all(
    pack: PackTables,
    state: State,
    plans: Float32[np.ndarray, "episode plan 8 2"],
    scores: Float32[np.ndarray, "episode plan score"],
    felt: Feelings,
    room: _Room,
) -> None:
    for i in range(len(state)):
        start, clip = state[i], clip_of(pack, state[i].clip)
        scene, spare = clip.scene, room.egos[0]
        own, log = scene.agents[clip.ego], scene.samples[clip.ego]
        for m in range(plans.shape[1]):
            room.egos[0] = room.egos[1] = state[i]
            _follow(clip, room, plans[i, m], room.paths[m], scores[i, m], felt[i, m])

        steps, area = _logged_steps(log, start.step), _covered(room.paths, own)
        last, wider = start.step + steps, _grown(area, HALF_LANE)
        count = agents_near(scene, clip.ego, start.step, last, area, room.agents)
        for n, j in enumerate(room.agents[:count]):
            box = swept(scene.agents[j], scene.samples[j, start.step : last + 1], area.frame)
            for k, each in enumerate((box.frame.x, box.frame.y, box.half_length, box.half_width)):
                room.sweeps[n, k] = each
        lanes = room.lanes[: segments_near(scene.lanes, wider, room.lanes)]
        edges = room.edges[: segments_near(scene.edges, area, room.edges)]
        expert = logged_arc(log, clip.route, start.step, last, start.arc) - start.arc

        for m in range(plans.shape[1]):
            path, row, no_collision = room.paths[m][: steps + 1], scores[i, m], 1.0
            own_area = _covered(room.paths[m : m + 1], own)
            near = room.own_agents[: _agents_within(room, count, own_area)]
            close = segments_near(edges, own_area, room.own_edges)
            left_road = _meet_road(clip, room.paths[m], lanes, room.own_edges[:close], row)
            for k in range(1, len(path) if len(scene.signals) else 0):
                before, body = _body(path[k - 1], own), _body(path[k], own)
                if runs_red(scene, start.step + k, before, body, path[k].z):
                    row[Score.LIGHTS.value] = 0
            for j in near:
                no_collision = min(no_collision, _no_collision(clip, spare, path, j, left_road))
                if _threatens(path, own, scene.agents[j], scene.samples[j, start.step :]):
                    row[Score.TTC.value] = 0
            row[Score.NO_COLLISION.value] = no_collision
            row[Score.CLEARANCE.value] = _clearance(clip, start.step, path, near)
            if expert >= LEAST_PROGRESS:
                row[Score.PROGRESS.value] = clamp((path[-1].arc - start.arc) / expert, 0.0, 1.0)
