"""The actors of a synthetic scene: what each is, where it starts and what it is scripted to do."""

import math
from enum import IntEnum
from typing import NamedTuple

from rad.physics.jit import record


class Mind(IntEnum):
    BLIND = 0
    """Keeps to its script, whatever is in the way."""
    FOLLOWS = 1
    """Brakes for what is in its lane, and for its stop line."""
    REFERENCE = 2
    """Also foresees crossing traffic and changes lane."""


class Actor(NamedTuple):
    """Times are seconds from the start of the log. Offsets are to the left of the guide."""

    guide: int
    arc: float
    offset: float
    speed: float
    desired: float
    direction: int = 1
    """-1 to travel against the guide."""
    kind: int = 0
    length: float = 4.6
    width: float = 1.9
    mind: int = Mind.FOLLOWS
    headway: float = 1.2
    signal: int = -1
    """The row of lights that it obeys, at the arc `stop_at`."""
    stop_at: float = 0.0
    hidden_until: float = 0.0
    """Before this, no driver sees it and the log does not hold it."""
    wait_until: float = 0.0
    brake_at: float = math.inf
    brake_until: float = math.inf
    braking: float = 0.0
    brake_every: float = math.inf
    shift_at: float = math.inf
    shift_to: float = 0.0
    agility: float = 1.2
    """Its top sideways speed."""
    leftmost: float = 0.0
    rightmost: float = 0.0
    lane_width: float = 0.0
    """The reference driver may use the lanes from `rightmost` to `leftmost`; 0 for none."""


_MOTION = ("home", "goal", "drift", "acceleration", "x", "y", "heading", "vx", "vy", "hidden")
ACTOR = record(
    **{name: "i8" if kind is int else "f8" for name, kind in Actor.__annotations__.items()},
    **dict.fromkeys(_MOTION, "f8"),
)
"""An actor on the move. It started at the offset `home`, and drifts sideways towards `goal`."""
