"""Families with no hazard: ordinary driving, and scenes that test efficiency.

Each function drafts one scene. Times count from the start of the log; the episode begins at 1 s.
"""

import math

from numpy.random import Generator

from rad.scenes.synthetic.actors import Mind
from rad.scenes.synthetic.casting import Draft, JunctionDraft, RoadDraft
from rad.scenes.synthetic.layouts import Junction, Road


def any_road(rng: Generator, least_lanes: int = 1, limits: tuple[float, float] = (9, 18)) -> Road:
    return Road(rng, rng.uniform(*limits), int(rng.integers(least_lanes, 4)), int(rng.integers(3)))


def any_junction(rng: Generator, main: int = 2, cross: int = 2) -> Junction:
    """A junction with at most this many lanes each way."""
    return Junction(
        rng, rng.uniform(9, 14), int(rng.integers(1, main + 1)), int(rng.integers(1, cross + 1))
    )


def cruise(rng: Generator) -> Draft:
    """An open road, or a lead car that now and then slows gently."""
    draft = RoadDraft(rng, any_road(rng, limits=(7, 19)), pace=min(rng.uniform(0.5, 1.5), 1.0))
    if rng.random() < 0.7:
        start, speed = rng.uniform(1, 14), draft.ego.desired * rng.uniform(0.8, 1.05)
        script = {
            "brake_at": start,
            "brake_until": start + rng.uniform(1, 3),
            "braking": rng.uniform(0.5, 2),
        }
        draft.ahead(4 + draft.ego.speed * rng.uniform(1.2, 3.0), speed, **script)
    draft.follower()
    draft.background()
    return draft


def signals(rng: Generator) -> Draft:
    """Lights in any phase; the ego goes straight on or turns."""
    junction, turn = any_junction(rng), int(rng.choice([0, 0, 1, -1]))
    draft = JunctionDraft(rng, junction, turn, junction.limit * rng.uniform(3.0, 6.0))
    phases = [
        (-math.inf, math.inf),
        (-math.inf, rng.uniform(0.5, 4)),
        (rng.uniform(3, 12), math.inf),
    ]
    draft.signalled(*phases[rng.integers(3)])
    draft.follower()
    draft.background(*([(2, 0), (2, 1)] if turn > 0 else []))
    return draft


def priority_road(rng: Generator) -> Draft:
    """A junction without lights, where the other road has stop signs."""
    junction, turn = any_junction(rng), int(rng.choice([0, 1, -1]))
    draft = JunctionDraft(rng, junction, turn, junction.limit * rng.uniform(2.0, 5.0))
    draft.stop_signs()
    draft.follower()
    draft.background(*([(2, 0), (2, 1)] if turn > 0 else []))
    return draft


def on_ramp(rng: Generator) -> Draft:
    """A car joins from a ramp, with room to spare."""
    road = Road(rng, rng.uniform(12, 18), int(rng.integers(1, 4)), 0, bend=0.3)
    draft = RoadDraft(rng, road, road.forward - 1)
    ramp = road.add_ramp(draft.ego_arc_at(rng.uniform(5, 10)))
    lead = draft.ego.speed * rng.uniform(1.8, 3.0)
    draft.add(ramp, draft.ego.arc + lead, 0.0, draft.ego.speed * rng.uniform(0.9, 1.05))
    draft.follower()
    draft.background()
    return draft


def green_light(rng: Generator) -> Draft:
    """Pulling away when the light turns green."""
    queued = rng.random() < 0.4
    draft = JunctionDraft(
        rng, any_junction(rng), int(rng.choice([0, 0, -1])), 8.3 if queued else 1.0, pace=0.0
    )
    draft.signalled(rng.uniform(1.0, 3.5), math.inf)
    if queued:
        draft.arriving(
            0, draft.lane, draft.layout.stop_line(0) + 3.4, 0.0, desired=draft.layout.limit
        )
    draft.follower()
    draft.background()
    return draft


def slow_lead(rng: Generator) -> Draft:
    """Stuck behind a slow car, with a lane to pass in."""
    draft = RoadDraft(rng, any_road(rng, 2), pace=rng.uniform(0.45, 0.7))
    lane, speed = draft.neighbour(), draft.ego.speed
    draft.ahead(5 + speed * rng.uniform(1.5, 3.0), speed * rng.uniform(0.7, 0.95))
    if rng.random() < 0.6:  # the ego must let this one by first
        draft.ahead(-rng.uniform(5, 18), draft.layout.limit, lane)
    draft.follower(0.3)
    draft.background(lane)
    return draft


def take_gap(rng: Generator) -> Draft:
    """Crossing a road that has priority, through a gap in its traffic."""
    junction = any_junction(rng, cross=1)
    draft = JunctionDraft(rng, junction, 0, rng.uniform(0.0, 6.0), pace=rng.uniform(0.0, 0.3))
    clear = rng.uniform(2.0, 4.0) * junction.limit
    for arm in (1, 3):
        draft.flow(arm, 0, (clear * rng.uniform(0.5, 1.0), -20), (1.0, 2.0), mind=Mind.BLIND)
        draft.arriving(arm, 0, clear + junction.limit * rng.uniform(7, 10), junction.limit)
    draft.follower(0.3)
    return draft


def stop_and_go(rng: Generator) -> Draft:
    """A queue that pulls away and slows again."""
    road = Road(rng, rng.uniform(9, 15), 1, int(rng.integers(3)))
    draft = RoadDraft(rng, road, pace=rng.uniform(0.0, 0.35))
    speed, start = draft.ego.speed, rng.uniform(4.0, 8.0)
    script = {
        "brake_at": start,
        "brake_until": start + rng.uniform(1.5, 3),
        "braking": rng.uniform(1.5, 3),
    }
    draft.ahead(
        3 + 1.3 * speed,
        speed,
        desired=road.limit,
        wait_until=rng.uniform(0, 2),
        brake_every=7.0,
        **script,
    )
    draft.follower(0.7)
    draft.background()
    return draft


ORDINARY = (cruise, signals, priority_road, on_ramp)
EFFICIENCY = (green_light, slow_lead, take_gap, stop_and_go)
