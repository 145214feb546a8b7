"""One latch of the world: track the plan, move the traffic, and keep the score."""

import numpy as np
from jaxtyping import Float, Int

from rad.bevwarp.broad_phase import NO_SWEEP, agents_near, edges_near, enclosing, widened
from rad.bevwarp.comfort import feel
from rad.bevwarp.safety import is_at_fault, moved, runs_red, time_to_collision
from rad.bevwarp.state import TRACE, TTC_LIMIT, State
from rad.bevwarp.traffic import (
    any_delayed,
    carry_on,
    fill_in,
    is_displaced,
    react,
    room_for,
    with_samples,
)
from rad.physics.bicycle import HALF_WHEELBASE, Bicycle, advance
from rad.physics.boxes import NEVER, Box
from rad.physics.frames import DT, frame_at, local_from_world, wrap
from rad.physics.ilqr import Workspace, track, workspace
from rad.physics.jit import Record, Records, kernel, wide
from rad.physics.paths import SPACING, locate, value_at
from rad.physics.plans import HORIZON, POINTS, Plans
from rad.scenes.contact import contact, on_edge, relative_motion
from rad.scenes.pack import ClipView, Pack, PackTables, clip_of
from rad.scenes.routes import HEIGHT
from rad.scenes.scene import MAX_AGENTS
from rad.scenes.tables import SceneTables

_OFF_ROUTE = 5.5  # metres from the route: the next lane is allowed, the one beyond is not


def step(pack: Pack, state: State, plans: Plans, latch: int) -> State:
    """Follow each plan for `latch` steps, or until its episode ends. `state` is left as it was."""
    return traced_step(pack, state, plans, latch)[0]


def traced_step(pack: Pack, state: State, plans: Plans, latch: int) -> tuple[State, Records]:
    """`step`, with a TRACE by episode and step. Steps that were not driven hold zeros."""
    if plans.shape != (len(state), POINTS, 2) or not 1 <= latch <= HORIZON:
        raise ValueError(f"cannot run plans of the shape {plans.shape} for {latch} steps")
    state, traces = state.copy(), np.zeros((len(state), latch), TRACE)
    plans, found = np.ascontiguousarray(plans, np.float32), np.empty(MAX_AGENTS, np.int64)
    _step(
        pack.tables,
        state,
        plans,
        traces,
        np.empty((latch, 2)),
        workspace(),
        found,
        room_for(pack, state),
    )
    return state, traces


@kernel
def car_of(ego: Record) -> Bicycle:
    return Bicycle(ego.x, ego.y, ego.heading, ego.speed, ego.slip)


@kernel
def body_of(car: Bicycle, agent: Record) -> Box:
    return Box(frame_at(car.x, car.y, car.heading), agent.length / 2, agent.width / 2)


@kernel
def _areas(
    car: Bicycle, agent: Record, controls: Float[np.ndarray, "step 2"], foresight: float
) -> tuple[Box, Box]:
    """Boxes around all that the ego covers during a latch, without and with its TTC projections."""
    start = body_of(car, agent)
    driven = projected = widened(NO_SWEEP, start.frame, start)
    for k in range(len(controls)):
        car = advance(car, HALF_WHEELBASE * agent.length, controls[k, 0], controls[k, 1])
        body = body_of(car, agent)
        driven = widened(driven, start.frame, body)
        projected = widened(projected, start.frame, body)
        projected = widened(projected, start.frame, moved(body, car.speed * foresight))
    return enclosing(driven, start.frame), enclosing(projected, start.frame)


@kernel
def _check_agents(
    scene: SceneTables,
    ego: Record,
    near: Int[np.ndarray, " agent"],
    before: Box,
    after: Box,
    z: float,
    foresight: float,
) -> float:
    """Record any contact during the step that has just been made. Returns the TTC after it."""
    agents, samples = scene.agents, scene.samples
    first, hit = NEVER, -1
    for j in near:
        when = contact(before, after, z, agents[j], samples[j, ego.step - 1], samples[j, ego.step])
        if when < first:
            first, hit = when, j
    if hit < 0:
        ttc, threat = time_to_collision(
            agents, samples, near, ego.step, after, z, ego.speed, foresight
        )
    else:
        ttc, threat = 0.0, hit
        old, new = samples[hit, ego.step - 1], samples[hit, ego.step]
        dx, dy = relative_motion(before, after, old, new)
        ego.collided, ego.steps_left = True, 0
        ego.at_fault = is_at_fault(ego, after, z, agents[hit], new, scene.lanes, dx, dy)
    if ttc < ego.latch_ttc:
        ego.latch_ttc, ego.least_ttc = ttc, min(ego.least_ttc, ttc)
        met = samples[threat, min(ego.step + int(ttc / DT), samples.shape[1] - 1)]
        there = moved(after, ego.speed * ttc).frame
        ego.threat_ahead = local_from_world(there, wide(met.x), wide(met.y))[0] > 0
    return ttc


@kernel
def _note(row: Record, ego: Record, ttc: float) -> None:
    row.x, row.y, row.heading, row.speed, row.ttc = ego.x, ego.y, ego.heading, ego.speed, ttc
    row.collided, row.offroad = ego.collided, ego.offroad
    row.offroute, row.ran_red = ego.offroute, ego.ran_red


@kernel
def in_traffic(
    clip: ClipView,
    ego: Record,
    controls: Float[np.ndarray, "step 2"],
    foresight: float,
    room: Records,
    trace: Records | None,
) -> ClipView:
    """The clip as the ego will meet it under these controls. This moves its delayed vehicles on."""
    log, agent, car = clip.scene.samples, clip.scene.agents[clip.ego], car_of(ego)
    if not ego.reactive:
        return clip
    end, copied = ego.step + len(controls), False
    last, samples = end + round(foresight / DT), room[: log.size].reshape(log.shape)
    for k in range(len(controls)):
        body = body_of(car, agent)
        if any_delayed(ego) or is_displaced(body, log[clip.ego, ego.step + k]):
            if not copied:
                fill_in(samples, log, ego, last)
                copied = True
            react(clip, samples, ego, ego.step + k, body, car.speed)
            if trace is not None:
                for slot, column in np.ndindex(trace[k].delays.shape):
                    trace[k].delays[slot, column] = ego.delays[slot, column]
        car = advance(car, HALF_WHEELBASE * agent.length, controls[k, 0], controls[k, 1])
    if copied:
        carry_on(log, samples, ego, end, last)
        log = samples  # Numba then types both as read-only, so every path returns one type
    return with_samples(clip, log)


@kernel
def drive(
    clip: ClipView,
    ego: Record,
    controls: Float[np.ndarray, "step 2"],
    foresight: float,
    found: Int[np.ndarray, " agent"],
    trace: Records | None,
) -> None:
    """Apply the controls until they run out or there is a contact. TTC looks `foresight` ahead."""
    scene, route, agent = clip.scene, clip.route, clip.scene.agents[clip.ego]
    axle, car = HALF_WHEELBASE * agent.length, car_of(ego)
    driven, projected = _areas(car, agent, controls, foresight)
    last = ego.step + len(controls) + round(foresight / DT)
    near = found[: agents_near(scene, clip.ego, ego.step, last, projected, found)]
    by_an_edge = edges_near(scene.edges, driven)
    before, ego.latch_ttc = body_of(car, agent), foresight
    for k in range(len(controls)):
        car = advance(car, axle, controls[k, 0], controls[k, 1])
        after = body_of(car, agent)
        ego.x, ego.y, ego.heading = car.x, car.y, wrap(car.heading)
        ego.speed, ego.slip = car.speed, car.slip
        feel(ego, controls[k, 0], axle)
        ego.step += 1
        ego.steps_driven += 1
        ego.steps_left -= 1
        ego.arc, offset = locate(route, SPACING, car.x, car.y, ego.arc + car.speed * DT)
        z = value_at(route, SPACING, ego.arc, HEIGHT)
        ego.offroute |= abs(offset) > _OFF_ROUTE
        ego.offroad = ego.offroad or (by_an_edge and on_edge(after, z, scene.edges))
        ego.ran_red |= runs_red(scene, ego.step, before, after, z)
        ttc = _check_agents(scene, ego, near, before, after, z, foresight)
        if trace is not None:
            _note(trace[k], ego, ttc)
        if ego.collided:
            return
        before = after


@kernel
def _step(
    pack: PackTables,
    state: State,
    plans: Plans,
    traces: Records,
    latched: Float[np.ndarray, "step 2"],
    work: Workspace,
    found: Int[np.ndarray, " agent"],
    room: Records,
) -> None:
    for i in range(len(state)):
        ego = state[i]
        if ego.steps_left:
            clip, controls = clip_of(pack, ego.clip), latched[: ego.steps_left]
            axle = HALF_WHEELBASE * clip.scene.agents[clip.ego].length
            track(work, plans[i], ego.speed, ego.slip, axle, controls)
            met = in_traffic(clip, ego, controls, TTC_LIMIT, room, traces[i])
            drive(met, ego, controls, TTC_LIMIT, found, traces[i])
