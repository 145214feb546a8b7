"""Hazard families.

Each function drafts one scene. Times count from the start of the log; the episode begins at 1 s.
A hazard is aimed at where the ego would be if it kept its speed, and does not react to it.
Where it can, it comes at any moment out of steady driving, or from one of several who look alike.
Otherwise a planner learns when to brake from the set-up, and never has to react.
"""

import math

from numpy.random import Generator

from rad.scenes.scene import Kind
from rad.scenes.synthetic.actors import Mind
from rad.scenes.synthetic.casting import Draft, JunctionDraft, RoadDraft
from rad.scenes.synthetic.everyday import any_junction, any_road
from rad.scenes.synthetic.layouts import MIDDLE, Road

_ONSET = (2.0, 7.0)


def lead_brakes(rng: Generator) -> Draft:
    """The car ahead stops dead, as if it had run into something."""
    draft = RoadDraft(rng, any_road(rng, limits=(15, 19)), pace=rng.uniform(0.85, 1.0))
    draft.leader(brake_at=rng.uniform(*_ONSET), braking=rng.uniform(18, 26))
    draft.follower()
    draft.background()
    return draft


def cut_in(rng: Generator) -> Draft:
    """A car in the next lane pulls in just ahead, and brakes."""
    draft = RoadDraft(rng, any_road(rng, 2, (13, 19)))
    lane, start, closing = draft.neighbour(), rng.uniform(*_ONSET), rng.uniform(0.0, 2.5)
    gap = rng.uniform(3, 10) + closing * (start + 1.3)
    shift = {"shift_at": start, "shift_to": draft.ego.offset, "agility": rng.uniform(1.8, 2.6)}
    brake = {"brake_at": start + 0.2, "brake_until": start + 3, "braking": rng.uniform(6, 9)}
    draft.ahead(gap, draft.ego.speed - closing, lane, mind=Mind.BLIND, **shift, **brake)
    draft.follower()
    draft.background(lane)
    return draft


def side_swipe(rng: Generator) -> Draft:
    """A car half a length ahead in the next lane moves over without looking."""
    draft = RoadDraft(rng, any_road(rng, 2, (11, 18)))
    lane, start = draft.neighbour(), rng.uniform(*_ONSET)
    shift = {"shift_at": start, "shift_to": draft.ego.offset, "agility": rng.uniform(1.4, 2.2)}
    draft.ahead(-rng.uniform(1.0, 3.5), draft.ego.speed, lane, mind=Mind.BLIND, **shift)
    draft.follower()
    draft.background(lane)
    return draft


def cut_out(rng: Generator) -> Draft:
    """The car ahead swerves at the last moment, and reveals one that has stopped."""
    draft = RoadDraft(rng, any_road(rng, 2, (16, 21)))
    lane, start, speed = draft.neighbour(), rng.uniform(2.0, 5.5), draft.ego.speed
    gap = draft.leader(
        mind=Mind.BLIND, shift_at=start, shift_to=draft.layout.lane(lane), agility=3.0
    )
    beyond = 4.7 + speed * (start + rng.uniform(0.8, 1.1))
    draft.ahead(gap + beyond, 0.0, mind=Mind.BLIND, hidden_until=start + 0.9)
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
    road = Road(rng, rng.uniform(9, 12), int(rng.integers(2, 4)), int(rng.integers(1, 3)))
    draft = RoadDraft(rng, road, 0)
    meeting, speed = rng.uniform(4.5, 8.0), road.limit * rng.uniform(0.85, 1.1)
    script = {
        "shift_at": meeting - rng.uniform(2.1, 2.6),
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
    draft.background(1)
    return draft


def tailgater(rng: Generator) -> Draft:
    """The car ahead stops dead while another sits on the ego's tail, so hanging back is a crash."""
    draft = RoadDraft(rng, Road(rng, rng.uniform(15, 19), 1, int(rng.integers(3))))
    speed = draft.ego.speed
    draft.leader(brake_at=rng.uniform(*_ONSET), braking=rng.uniform(17, 25))
    headway = rng.uniform(0.3, 0.6)
    draft.ahead(-9.4 - 3 - speed * headway, speed, desired=speed + 3, headway=headway)
    draft.background()
    return draft


def tight_merge(rng: Generator) -> Draft:
    """A car forces its way in from behind the wall of a ramp, and brakes."""
    road = Road(rng, rng.uniform(15, 21), int(rng.integers(1, 3)), 0, bend=0.3)
    draft = RoadDraft(rng, road, road.forward - 1)
    meeting, speed = rng.uniform(4.0, 7.0), draft.ego.speed * rng.uniform(0.5, 0.75)
    place = draft.ego_arc_at(meeting) + rng.uniform(0, 8)
    ramp = road.add_ramp(place + 0.6 * road.limit)
    start, seen = meeting - rng.uniform(0.0, 0.8), meeting - rng.uniform(1.3, 2.0)
    brake = {"brake_at": start, "brake_until": start + 3, "braking": rng.uniform(9, 11)}
    arc = place - speed * meeting + 1.0
    draft.add(ramp, arc, 0.0, speed, mind=Mind.BLIND, hidden_until=seen, **brake)
    draft.follower()
    draft.background(seconds=(0.8, 2.0))
    return draft


def _by_the_kerb(rng: Generator) -> tuple[RoadDraft, float, list[float]]:
    """The ego in the kerb lane, when it meets someone, and the arcs of others who stay put."""
    road = Road(rng, rng.uniform(12, 18), int(rng.integers(1, 3)), int(rng.integers(2)))
    draft, arrival = RoadDraft(rng, road, road.forward - 1), rng.uniform(4.0, 8.0)
    draft.follower()
    draft.background(seconds=(3.0, 8.0))
    others = [time for time in rng.uniform(1.5, 12.0, 8) if abs(time - arrival) > 0.5]
    return draft, arrival, [draft.ego_arc_at(time) for time in others]


def pedestrian(rng: Generator) -> Draft:
    """One of the people on the kerb steps out."""
    draft, arrival, others = _by_the_kerb(rng)
    person = {"kind": Kind.PEDESTRIAN, "length": 0.6, "width": 0.6}
    arc = draft.ego_arc_at(arrival) + rng.uniform(-4, 1)
    draft.crosser(arc, arrival, rng.uniform(1.4, 3.0), **person)
    for arc in others:
        draft.crosser(arc, math.inf, 1.0, **person)
    return draft


def cyclist(rng: Generator) -> Draft:
    """A cyclist rides across the road from behind one of the vans parked beside it."""
    draft, arrival, others = _by_the_kerb(rng)
    arc, seen = draft.ego_arc_at(arrival) + 2, arrival - 0.2 - _warning(draft)
    rider = {"kind": Kind.CYCLIST, "length": 1.8, "width": 0.7, "hidden_until": seen}
    draft.crosser(arc, arrival, rng.uniform(2.5, 4.0), **rider)
    for place in (arc - 4, *others[:4]):
        draft.add(0, place, draft.layout.right_edge - 1.5, 0.0, length=5.5, mind=Mind.BLIND)
    return draft


def _warning(draft: Draft) -> float:
    """Seconds before a meeting: about the least in which the reference driver can avoid it."""
    return draft.ego.speed / 12.6 + draft.rng.uniform(0.1, 0.5)


def red_runner(rng: Generator) -> Draft:
    """A car runs its red light, from behind a corner."""
    junction, meeting = any_junction(rng), rng.uniform(4.0, 7.0)
    draft = JunctionDraft(
        rng, junction, 0, 0.975 * junction.limit * meeting - junction.stop_line(0) - 2.4
    )
    draft.signalled(-math.inf, math.inf)
    arm, speed = int(rng.choice([1, 3])), rng.uniform(5, 9)
    way = 1 if arm == 1 else -1
    meeting = (MIDDLE - way * junction.lane(0) - draft.ego.arc - 3) / draft.ego.speed
    distance = speed * (meeting + rng.uniform(0.1, 0.5)) - way * draft.ego.offset
    seen = meeting - _warning(draft)
    draft.arriving(arm, 0, distance, speed, mind=Mind.BLIND, signal=-1, hidden_until=seen)
    draft.follower()
    draft.background((arm, 0), (0, 0), (0, 1), (2, 0), (2, 1))
    return draft


def turn_across(rng: Generator) -> Draft:
    """An oncoming car turns left across the ego's path, and is seen late."""
    junction, meeting = any_junction(rng), rng.uniform(4.0, 7.0)
    draft = JunctionDraft(
        rng, junction, 0, 0.975 * junction.limit * meeting - junction.stop_line(0) - 2.4
    )
    draft.signalled(-math.inf, math.inf)
    turn, speed = junction.add_turn(2, 1), rng.uniform(4.5, 7.0)
    x, y = junction.guides[turn][:, :2].T
    crossing = abs(y - draft.ego.offset).argmin()
    meeting = (MIDDLE + x[crossing] - draft.ego.arc) / draft.ego.speed + rng.uniform(-0.3, 0.4)
    seen = meeting - 0.4 - _warning(draft)
    draft.add(turn, crossing - speed * meeting, 0.0, speed, mind=Mind.BLIND, hidden_until=seen)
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
