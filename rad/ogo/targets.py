"""OGO's targets: retimed versions of the plans that low-reward rollouts drove."""

import numpy as np
import torch

from rad.bevwarp.observer import ROUTE_SPACING, Observer
from rad.bevwarp.state import STATE, State, logged_state
from rad.bevwarp.world import step
from rad.ogo.config import OgoSettings
from rad.ogo.retiming import retime
from rad.perception.lookup import on_route
from rad.physics.frames import DT
from rad.physics.jit import Records
from rad.physics.plans import HORIZON, POINTS, Plans, stride_lengths
from rad.scenes.pack import Pack

_LEAST_GAIN = 1.0  # metres; a ratio alone would never get a standing ego going
_LAG = 0.5  # metres behind the log
_ONWARD = ROUTE_SPACING * torch.arange(24.0)

TARGET = np.dtype([("before", STATE), ("source", "i4"), ("plan", "f4", (POINTS, 2))], align=True)


def find_targets(observer: Observer, decisions: Records, settings: OgoSettings) -> Records:
    """Shorten a plan for a threat ahead. Lengthen it for one behind, or if it is safe and lags."""
    pack, before, after = observer.pack, decisions["before"], decisions["after"]
    threatened = after["latch_ttc"] < settings.safe_ttc
    lagging = (
        before["arc"] < logged_state(pack, before["clip"], before["steps_driven"])["arc"] - _LAG
    )
    wanted = threatened | lagging
    if not wanted.any():
        return np.zeros(0, TARGET)
    state, shorten = before[wanted], (threatened & after["threat_ahead"])[wanted]
    plans = decisions["candidates"][wanted, decisions["chosen"][wanted]]

    length = stride_lengths(plans).sum(axis=1)
    longer = np.maximum(length * settings.lengthen, length + _LEAST_GAIN)
    retimed = retime(
        plans,
        np.where(shorten, length * settings.shorten, longer),
        _onward(observer, state, plans, length),
    )

    # Our addition: driven to its end, a target must ease its threat, or at least bring no new one.
    old, new = (_safety(pack, state, option) for option in (plans, retimed))
    targets = np.zeros(len(state), TARGET)
    targets["before"] = state
    targets["source"] = decisions["source"][wanted]
    targets["plan"] = retimed
    return targets[np.where(threatened[wanted], new > old, new >= old)]


def _safety(pack: Pack, state: State, plans: Plans) -> np.ndarray:
    """The least TTC over each whole plan. After a contact it is negative, and more so if sooner."""
    after = step(pack, state, plans, HORIZON)
    undriven = HORIZON - (after["steps_driven"] - state["steps_driven"])
    return np.where(after["collided"], -DT * undriven, after["latch_ttc"])


def _onward(observer: Observer, state: State, plans: Plans, length: np.ndarray) -> np.ndarray:
    """Points that carry each plan on from its end, parallel to the route."""
    arcs = torch.from_numpy(length).float()[:, None] + _ONWARD
    points = on_route(torch.from_numpy(observer.routes(state)), arcs).numpy()
    return plans[:, -1:] + points[:, 1:] - points[:, :1]
