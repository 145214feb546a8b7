"""Drafts of scenes: a layout, the ego, scripted actors, and background traffic around them."""

import math
from typing import Any

import numpy as np

from rad.physics.frames import DT
from rad.physics.plans import HORIZON
from rad.scenes.clips import EPISODE, HISTORY
from rad.scenes.scene import Kind, Lane, Light, Scene, Signal, Tracks
from rad.scenes.synthetic.actors import ACTOR, Actor, Mind
from rad.scenes.synthetic.layouts import MIDDLE, Junction, Layout, Road, beside
from rad.scenes.synthetic.traffic import Stage, play

STEPS = HISTORY + EPISODE + HORIZON + 1
"""The log runs one planning horizon beyond the episode, so that labels never run out."""
_TIMES = DT * np.arange(STEPS)
_EGO_ARC = 110.0


class Draft:
    """Actor 0 is the ego."""

    def __init__(self, rng: np.random.Generator, layout: Layout) -> None:
        self.rng, self.layout = rng, layout
        self.actors: list[Actor] = []
        self.lights = np.zeros((0, STEPS), np.uint8)
        self.signals: list[Signal] = []

    @property
    def ego(self) -> Actor:
        return self.actors[0]

    def ego_arc_at(self, time: float) -> float:
        """Where the ego would be if it kept its first speed. Hazards are timed by this."""
        return self.ego.arc + self.ego.speed * time

    def add(self, guide: int, arc: float, offset: float, speed: float, **traits: Any) -> None:
        """Add an actor: by default a car that wants to keep its speed."""
        scale = self.rng.random()
        usual = {
            "desired": speed,
            "length": 4.2 + scale,
            "width": 1.8 + 0.25 * scale,
            "headway": self.rng.uniform(1.0, 1.5),
        }
        self.actors.append(Actor(guide, arc, offset, speed, **{**usual, **traits}))

    def add_ego(self, guide: int, arc: float, offset: float, pace: float, **traits: Any) -> None:
        """Add the ego, at the share `pace` of the speed that it wants."""
        desired = self.layout.limit * self.rng.uniform(0.95, 1.0)
        self.add(
            guide,
            arc,
            offset,
            pace * desired,
            desired=desired,
            mind=Mind.REFERENCE,
            headway=1.1,
            agility=1.8,
            **traits,
        )

    def stream(
        self,
        guide: int,
        offset: float,
        arcs: tuple[float, float],
        speed: float,
        seconds: tuple[float, float],
        **traits: Any,
    ) -> None:
        """Fill a lane from the first of `arcs` to the second with cars `seconds` apart."""
        arc, end = arcs
        way = math.copysign(1.0, end - arc)
        while (end - arc) * way > 0:
            truck = (
                {"length": self.rng.uniform(7, 10), "width": 2.4}
                if self.rng.random() < 0.06
                else {}
            )
            self.add(guide, arc, offset + self.rng.normal(0, 0.1), speed, **{**truck, **traits})
            arc += way * (9.0 + speed * self.rng.uniform(*seconds))

    def play(self, name: str, family: str) -> Scene | None:
        """The scene, or None if anyone crashes in it."""
        actors = np.array(
            [(*actor, actor.offset, actor.offset, *[0.0] * 8) for actor in self.actors], ACTOR
        )
        log = np.empty((len(actors), STEPS, 5))
        if not play(actors, Stage(np.stack(self.layout.guides), self.lights), log):
            return None
        tracks = Tracks(
            ids=["ego", *map(str, range(1, len(actors)))],
            kinds=actors["kind"],
            size=np.column_stack([actors["length"], actors["width"]]),
            position=log[..., :2],
            heading=log[..., 2],
            velocity=log[..., 3:],
            valid=actors["hidden_until"][:, None] <= _TIMES,
        )
        route = Lane(beside(self.layout.guides[self.ego.guide], self.ego.offset), self.layout.limit)
        return Scene(name, tracks, self.layout.road_map(), self.signals, 0, route, family)


class RoadDraft(Draft):
    """The ego in one lane of a road."""

    layout: Road

    def __init__(
        self, rng: np.random.Generator, road: Road, lane: int | None = None, pace: float = 1.0
    ) -> None:
        super().__init__(rng, road)
        self.lane = int(rng.integers(road.forward)) if lane is None else lane
        lanes = {
            "leftmost": road.lane(0),
            "rightmost": road.lane(road.forward - 1),
            "lane_width": road.width,
        }
        self.add_ego(0, _EGO_ARC, road.lane(self.lane), pace, **lanes)

    def neighbour(self) -> int:
        """One of the lanes beside the ego's that go its way."""
        lanes = [lane for lane in (self.lane - 1, self.lane + 1) if 0 <= lane < self.layout.forward]
        return int(self.rng.choice(lanes))

    def ahead(self, gap: float, speed: float, lane: int | None = None, /, **traits: Any) -> None:
        """Add a car whose tail starts about `gap` beyond the ego's nose."""
        self.add(
            0,
            self.ego.arc + gap + 4.7,
            self.layout.lane(self.lane if lane is None else lane),
            speed,
            **traits,
        )

    def leader(self, **traits: Any) -> float:
        """Add a car that the ego follows steadily from the start. Returns the gap."""
        gap = 2.5 + self.ego.headway * self.ego.speed
        self.ahead(gap, self.ego.speed, **traits)
        return gap

    def follower(self, chance: float = 0.5) -> None:
        if self.rng.random() < chance:
            gap = 3 + self.ego.speed * self.rng.uniform(1.2, 2.2)
            self.ahead(-gap - 9.4, self.ego.speed, desired=self.ego.desired)

    def background(self, *empty: int, seconds: tuple[float, float] = (1.3, 5.0)) -> None:
        """Traffic in every lane but the ego's and those listed."""
        road, arc = self.layout, self.ego.arc
        for lane in range(-road.oncoming, road.forward):
            if lane != self.lane and lane not in empty:
                speed, first = road.limit * self.rng.uniform(0.85, 1.1), self.rng.uniform(0, 40)
                if lane >= 0:
                    self.stream(0, road.lane(lane), (arc - 70 + first, arc + 110), speed, seconds)
                else:
                    self.stream(
                        0,
                        road.lane(lane),
                        (arc + first, arc + 330),
                        speed,
                        (2.0, 7.0),
                        direction=-1,
                    )

    def crosser(self, arc: float, arrival: float, speed: float, **traits: Any) -> None:
        """Someone who leaves the right kerb so as to be in the ego's lane at the time `arrival`."""
        road = self.layout
        start = road.right_edge - self.rng.uniform(0.0, 0.6)
        here = road.guides[0][int(arc) - 1 : int(arc) + 2]
        guide = road.add_guide(
            np.array([beside(here, offset)[1] for offset in (start, start + 10)])
        )
        walk = (self.ego.offset - start) / speed
        traits |= {"desired": speed, "mind": Mind.BLIND}
        wait = arrival - walk - speed / 3.0
        if traits["kind"] == Kind.PEDESTRIAN and wait > 0:
            self.add(guide, 0.0, 0.0, 0.0, wait_until=wait, **traits)
        else:
            self.add(guide, speed * (walk - arrival), 0.0, speed, **traits)


class JunctionDraft(Draft):
    """The ego on arm 0 of a junction. Row 0 of the lights is for its road, row 1 for the other."""

    layout: Junction

    def __init__(
        self,
        rng: np.random.Generator,
        junction: Junction,
        turn: int,
        distance: float,
        pace: float = 1.0,
    ) -> None:
        """Start `distance` before the stop line, to turn left (+1), right (-1) or not (0)."""
        super().__init__(rng, junction)
        self.lights = np.full((2, STEPS), Light.GREEN, np.uint8)
        self.lane = (
            junction.turning_lane(0, turn) if turn else int(rng.integers(junction.counts[0]))
        )
        guide, offset = (junction.add_turn(0, turn), 0.0) if turn else (0, junction.lane(self.lane))
        line = MIDDLE - junction.stop_line(0)
        self.add_ego(guide, line - distance - 2.4, offset, pace, signal=0, stop_at=line)

    def signalled(self, green_from: float, green_until: float) -> None:
        """Green for the ego's road between these times, and for the other road outside them."""
        self.lights[:] = Light.RED
        self.lights[0, (green_from <= _TIMES) & (green_until + 3 > _TIMES)] = Light.YELLOW
        self.lights[0, (green_from <= _TIMES) & (green_until > _TIMES)] = Light.GREEN
        self.lights[1, green_from - 1.5 > _TIMES] = Light.YELLOW
        self.lights[1, (green_from - 4.5 > _TIMES) | (green_until + 4.5 <= _TIMES)] = Light.GREEN
        self._show(range(4))

    def stop_signs(self) -> None:
        """No lights: the other road waits at stop signs."""
        self.lights[1] = Light.STOP_SIGN
        self._show(range(1, 4, 2))

    def arriving(self, arm: int, lane: int, distance: float, speed: float, **traits: Any) -> None:
        """Add a car `distance` from the middle, that goes straight on and obeys its lights."""
        guide, offset, way, usual = self._approach(arm, lane)
        self.add(guide, MIDDLE - way * distance, offset, speed, **{**usual, **traits})

    def flow(
        self,
        arm: int,
        lane: int,
        distances: tuple[float, float],
        seconds: tuple[float, float],
        **traits: Any,
    ) -> None:
        guide, offset, way, usual = self._approach(arm, lane)
        arcs = MIDDLE - way * distances[0], MIDDLE - way * distances[1]
        speed = self.layout.limit * self.rng.uniform(0.85, 1.05)
        self.stream(guide, offset, arcs, speed, seconds, **{**usual, **traits})

    def follower(self, chance: float = 0.5) -> None:
        if self.rng.random() < chance:
            distance = MIDDLE - self.ego.arc + 8 + self.ego.speed * self.rng.uniform(1.2, 2.2)
            self.arriving(0, self.lane, distance, self.ego.speed, desired=self.ego.desired)

    def background(self, *empty: tuple[int, int]) -> None:
        """Flow on green and queues on red, in every (arm, lane) but the ego's and those listed."""
        for arm in range(4):
            for lane in range(self.layout.counts[arm % 2]):
                if (arm, lane) in ((0, self.lane), *empty):
                    continue
                if self.lights[arm % 2, 0] == Light.GREEN:
                    self.flow(arm, lane, (self.rng.uniform(-30, 40), 140), (2.0, 7.0))
                    continue
                for place in range(self.rng.integers(3)):
                    distance = self.layout.stop_line(arm) + 3.5 + 7.5 * place
                    self.arriving(arm, lane, distance, 0.0, desired=self.layout.limit)

    def _approach(self, arm: int, lane: int) -> tuple[int, float, int, dict[str, Any]]:
        way = 1 if arm < 2 else -1
        traits = {
            "direction": way,
            "signal": arm % 2,
            "stop_at": MIDDLE - way * self.layout.stop_line(arm),
        }
        return arm % 2, way * self.layout.lane(lane), way, traits

    def _show(self, arms: range) -> None:
        for arm in arms:
            for point in self.layout.stop_points(arm):
                self.signals.append(Signal(point, arm * math.pi / 2, self.lights[arm % 2]))
