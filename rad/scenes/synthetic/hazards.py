"""Hazard families.

Each function drafts one scene. Times count from the start of the log; the episode begins at 1 s.
A hazard is aimed at where the ego would be if it kept its speed, and does not react to it.
"""

import math

from numpy.random import Generator

from rad.scenes.scene import Kind
from rad.scenes.synthetic.actors import Mind
from rad.scenes.synthetic.casting import Draft, JunctionDraft, RoadDraft
from rad.scenes.synthetic.everyday import any_junction, any_road
from rad.scenes.synthetic.layouts import MIDDLE, Road


def lead_brakes(rng: Generator) -> Draft:
    """The car ahead makes an emergency stop."""
    draft = RoadDraft(rng, any_road(rng, limits=(16, 22)))
    speed = draft.ego.speed
    draft.ahead(
        2.5 + speed * rng.uniform(0.5, 0.9),
        speed,
        brake_at=rng.uniform(2.0, 4.5),
        braking=rng.uniform(8, 10),
    )
    draft.follower()
    draft.background(seconds=(0.8, 2.0))
    return draft


def cut_in(rng: Generator) -> Draft:
    """A slower car pulls in just ahead, and brakes."""
    draft = RoadDraft(rng, any_road(rng, 2, (14, 20)))
    lane, start, closing = draft.neighbour(), rng.uniform(2.0, 4.5), rng.uniform(4.0, 8.0)
    gap = rng.uniform(0, 3) + closing * (start + 1.3)
    shift = {"shift_at": start, "shift_to": draft.ego.offset, "agility": rng.uniform(1.3, 2.2)}
    brake = {
        "brake_at": start + 1.2,
        "brake_until": start + rng.uniform(2.0, 3.5),
        "braking": rng.uniform(6, 9),
    }
    draft.ahead(gap, draft.ego.speed - closing, lane, mind=Mind.BLIND, **shift, **brake)
    draft.follower()
    draft.background(lane)
    return draft


def side_swipe(rng: Generator) -> Draft:
    """A car half a length ahead in the next lane moves over without looking."""
    draft = RoadDraft(rng, any_road(rng, 2, (11, 18)))
    lane, start = draft.neighbour(), rng.uniform(2.0, 5.0)
    shift = {"shift_at": start, "shift_to": draft.ego.offset, "agility": rng.uniform(1.4, 2.2)}
    draft.ahead(-rng.uniform(1.0, 3.5), draft.ego.speed, lane, mind=Mind.BLIND, **shift)
    draft.follower()
    draft.background(lane)
    return draft


def cut_out(rng: Generator) -> Draft:
    """The car ahead swerves at the last moment, and reveals one that has stopped."""
    draft = RoadDraft(rng, any_road(rng, 2, (15, 21)))
    lane, start, speed = draft.neighbour(), rng.uniform(2.0, 4.0), draft.ego.speed
    gap = 2.5 + speed * rng.uniform(0.7, 1.1)
    draft.ahead(
        gap, speed, mind=Mind.BLIND, shift_at=start, shift_to=draft.layout.lane(lane), agility=2.4
    )
    beyond = 4.7 + speed * (start + rng.uniform(0.9, 1.2))
    draft.ahead(gap + beyond, 0.0, mind=Mind.BLIND, hidden_until=start + 1.1)
    draft.follower()
    draft.background(lane)
    return draft


def blocked_lane(rng: Generator) -> Draft:
    """A broken-down car or debris fills the lane, and traffic follows behind."""
    draft = RoadDraft(rng, any_road(rng, 2, (11, 19)))
    debris = {"kind": Kind.OBJECT, "length": rng.uniform(0.6, 1.5), "width": rng.uniform(0.8, 2.0)}
    draft.ahead(
        draft.ego.speed * rng.uniform(4.0, 6.5),
        0.0,
        mind=Mind.BLIND,
        **(debris if rng.random() < 0.5 else {}),
    )
    draft.follower(0.9)
    draft.background(seconds=(2.0, 6.0))
    return draft


def wrong_way(rng: Generator) -> Draft:
    """An oncoming car drifts into the ego's lane and stays there. Braking alone does not help."""
    road = Road(rng, rng.uniform(9, 14), int(rng.integers(2, 4)), int(rng.integers(1, 3)))
    draft = RoadDraft(rng, road, 0)
    meeting, speed = rng.uniform(5.5, 8.0), rng.uniform(5, 9)
    script = {
        "shift_at": meeting - rng.uniform(2.2, 2.9),
        "shift_to": draft.ego.offset,
        "agility": 1.6,
    }
    draft.add(
        0,
        draft.ego_arc_at(meeting) + speed * meeting,
        road.lane(-1),
        speed,
        direction=-1,
        mind=Mind.BLIND,
        **script,
    )
    draft.background(1, -1)
    return draft


def tailgater(rng: Generator) -> Draft:
    """The car ahead brakes while another sits on the ego's tail. Braking too hard is a crash."""
    road = Road(rng, rng.uniform(16, 22), 1, int(rng.integers(3)))
    draft = RoadDraft(rng, road)
    speed, start = draft.ego.speed, rng.uniform(2.5, 5)
    script = {
        "brake_at": start,
        "brake_until": start + rng.uniform(2, 3),
        "braking": rng.uniform(8, 10),
    }
    draft.ahead(2.5 + speed * rng.uniform(0.7, 1.1), speed, **script)
    headway = rng.uniform(0.05, 0.25)
    draft.ahead(-9.4 - 3 - speed * headway, speed, desired=speed + 3, headway=headway)
    draft.background()
    return draft


def tight_merge(rng: Generator) -> Draft:
    """A slow car forces its way in from a ramp, and brakes."""
    road = Road(rng, rng.uniform(15, 21), int(rng.integers(1, 3)), 0, bend=0.3)
    draft = RoadDraft(rng, road, road.forward - 1)
    meeting, speed = rng.uniform(4.0, 7.0), draft.ego.speed * rng.uniform(0.6, 0.9)
    place = draft.ego_arc_at(meeting) + rng.uniform(-3, 4)
    ramp = road.add_ramp(place + 1.3 * road.limit)
    start = meeting - rng.uniform(0.5, 2.0)
    brake = {
        "brake_at": start,
        "brake_until": start + rng.uniform(1, 2),
        "braking": rng.uniform(6, 9),
    }
    draft.add(ramp, place - speed * meeting + 1.0, 0.0, speed, mind=Mind.BLIND, **brake)
    draft.follower()
    draft.background(seconds=(0.8, 2.0))
    return draft


def _crossing(rng: Generator, speed: float, kind: Kind, size: tuple[float, float]) -> Draft:
    road = Road(rng, rng.uniform(12, 18), int(rng.integers(1, 3)), int(rng.integers(2)))
    draft = RoadDraft(rng, road, road.forward - 1)
    arrival = rng.uniform(4.0, 7.0)
    arc = draft.ego_arc_at(arrival) + rng.uniform(-4, 1)
    draft.crosser(arc, arrival, speed, kind, size)
    if rng.random() < 0.5:  # another follows, as the ego pulls away
        draft.crosser(arc + rng.uniform(2, 6), arrival + rng.uniform(1.0, 2.5), speed, kind, size)
    draft.follower()
    draft.background(seconds=(3.0, 8.0))
    return draft


def pedestrian(rng: Generator) -> Draft:
    """Someone steps off the kerb."""
    return _crossing(rng, rng.uniform(1.4, 3.0), Kind.PEDESTRIAN, (0.6, 0.6))


def cyclist(rng: Generator) -> Draft:
    """A cyclist rides across the road."""
    return _crossing(rng, rng.uniform(5.0, 9.0), Kind.CYCLIST, (1.8, 0.7))


def red_runner(rng: Generator) -> Draft:
    """A car or two on the other road run their red light."""
    junction, meeting = any_junction(rng), rng.uniform(4.0, 7.0)
    draft = JunctionDraft(
        rng, junction, 0, 0.975 * junction.limit * meeting - junction.stop_line(0) - 2.4
    )
    draft.signalled(-math.inf, math.inf)
    arm, speed = int(rng.choice([1, 3])), rng.uniform(10, 16)
    way = 1 if arm == 1 else -1
    meeting = (MIDDLE - way * junction.lane(0) - draft.ego.arc) / draft.ego.speed + rng.uniform(
        -0.25, 0.15
    )
    for late in (0.0, rng.uniform(1.0, 2.0))[: rng.integers(1, 3)]:
        distance = speed * (meeting + late) - way * draft.ego.offset
        draft.arriving(arm, 0, distance, speed, mind=Mind.BLIND, signal=-1)
    draft.follower()
    draft.background((arm, 0), (0, 0), (0, 1), (2, 0), (2, 1))
    return draft


def turn_across(rng: Generator) -> Draft:
    """An oncoming car turns left across the ego's path."""
    junction, meeting = any_junction(rng), rng.uniform(4.0, 7.0)
    draft = JunctionDraft(
        rng, junction, 0, 0.975 * junction.limit * meeting - junction.stop_line(0) - 2.4
    )
    draft.signalled(-math.inf, math.inf)
    turn, speed = junction.add_turn(2, 1), rng.uniform(4.5, 7.0)
    x, y = junction.guides[turn][:, :2].T
    crossing = abs(y - draft.ego.offset).argmin()
    meeting = (MIDDLE + x[crossing] - draft.ego.arc) / draft.ego.speed + rng.uniform(-0.3, 0.4)
    draft.add(turn, crossing - speed * meeting, 0.0, speed, mind=Mind.BLIND)
    draft.follower()
    draft.background((0, 0), (0, 1), (2, 0))
    return draft


def left_turn(rng: Generator) -> Draft:
    """An unprotected left turn across oncoming cars, the last of them late and fast."""
    junction = any_junction(rng, main=1)
    distance = junction.limit * rng.uniform(1.8, 3.5)
    draft = JunctionDraft(rng, junction, 1, distance, pace=0.85)
    if rng.random() < 0.5:
        draft.signalled(-math.inf, math.inf)
    else:
        draft.stop_signs()
    meeting = (distance + junction.stop_line(0)) / draft.ego.speed
    first, last = meeting - rng.uniform(0.0, 0.5), meeting + rng.uniform(0.5, 2.0)
    draft.flow(2, 0, (junction.limit * first, junction.limit * last), (0.4, 1.2), mind=Mind.BLIND)
    speed = junction.limit * rng.uniform(1.1, 1.4)
    draft.arriving(2, 0, speed * (last + rng.uniform(1.5, 3.0)), speed, mind=Mind.BLIND)
    draft.follower()
    draft.background((2, 0))
    return draft


HAZARDS = (
    lead_brakes,
    cut_in,
    side_swipe,
    cut_out,
    blocked_lane,
    wrong_way,
    tailgater,
    tight_merge,
    pedestrian,
    cyclist,
    red_runner,
    turn_across,
    left_turn,
)
