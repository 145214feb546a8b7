"""Demonstrations for imitation, most of them from perturbed starts.

A planner that has only seen the log never learns what to do once it is off it. So the ego is
moved, turned and sped up or slowed a little, and the target eases back onto the log.
"""

import numpy as np
import torch
from jaxtyping import Float

from rad.bevwarp.labels import logged_plans, nearest_agents
from rad.bevwarp.observer import Observer
from rad.bevwarp.state import State, displaced, logged_state
from rad.generator.losses import Demonstrations
from rad.physics.plans import STRIDE, TIMES, Plans, stride_lengths
from rad.scenes.pack import Pack

# Standard deviations of the perturbation.
_AHEAD, _ASIDE, _TURN, _SLIP, _SPEED_SHARE, _SPEED = 1.0, 0.45, 0.04, 0.03, 0.1, 0.3
_CATCH_UP = 0.5  # per second: how fast errors of timing fade


def demonstrations(
    observer: Observer,
    clips: np.ndarray,
    count: int,
    perturbed: float,
    rng: np.random.Generator,
    future: int = STRIDE,
) -> Demonstrations:
    """At moments after which the scene runs on for `future` steps."""
    pack = observer.pack
    chosen = rng.choice(clips, count)
    rows = pack.tables.clips[chosen]
    remaining = pack.tables.scenes["steps"][rows["scene"]] - 1 - rows["start"]
    last = np.minimum(rows["steps"] - STRIDE, remaining - future)
    logged = logged_state(pack, chosen, rng.integers(last + 1))
    plans, valid = logged_plans(pack, logged)
    state, plans = _perturb(
        pack, logged, plans, rng.normal(size=(5, count)) * (rng.random(count) < perturbed)
    )
    labels = plans, valid, nearest_agents(pack, state, observer.grid)
    targets, known, nearest = (torch.from_numpy(label).to(observer.device) for label in labels)
    return Demonstrations(observer.observe(state), targets, known, nearest, pack, state)


def _perturb(
    pack: Pack, logged: State, plans: Plans, noise: Float[np.ndarray, "5 batch"]
) -> tuple[State, Plans]:
    """Perturbed states, and for each a plan, in its own frame, that returns to the logged one."""
    speed = logged["speed"]
    ahead, aside = _AHEAD * noise[0], _ASIDE * noise[1]
    gentler = 10 / np.maximum(speed, 10)  # the same angle is a bigger swerve at speed
    turn = _TURN * noise[2] * gentler
    faster = np.maximum(noise[3] * (_SPEED_SHARE * speed + _SPEED), -speed)

    state = displaced(pack, logged, ahead + 1j * aside, faster)
    state["heading"] += turn
    state["slip"] += _SLIP * noise[4] / (1 + (speed / 6) ** 2)

    # Both errors fade as a critically damped spring: that of timing with time, and the sideways
    # one with distance, since a standing car cannot steer.
    arcs = stride_lengths(plans).cumsum(axis=1)
    early = np.maximum(_fade(ahead, faster, _CATCH_UP, TIMES), ahead[:, None] - arcs)
    driven = arcs + early - ahead[:, None]
    beside = _fade(aside, turn, 1 / np.maximum(0.8 * speed, 4.0)[:, None], driven)
    points = plans @ (1, 1j)
    strides = np.diff(points, axis=1, prepend=0) + 0.05  # a standing ego points ahead
    points = points + (early + 1j * beside) * strides / np.abs(strides)
    points = (points - (ahead + 1j * aside)[:, None]) * np.exp(-1j * turn)[:, None]
    return state, np.stack([points.real, points.imag], axis=-1).astype(np.float32)


def _fade(
    error: np.ndarray, slope: np.ndarray, rate: float | np.ndarray, at: np.ndarray
) -> np.ndarray:
    return (error[:, None] + (slope[:, None] + rate * error[:, None]) * at) * np.exp(-rate * at)
