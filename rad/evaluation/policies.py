"""Policies that need no planner, by name: three references, or a user's own."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from rad.bevwarp.labels import logged_plans
from rad.bevwarp.observer import Observation, Observer
from rad.bevwarp.state import State
from rad.generator.residuals import plans_from
from rad.physics.plans import POINTS, TIMES
from rad.rollout.drivers import policy_driver
from rad.rollout.plugins import users_policy
from rad.rollout.policy import Choice, Driver
from rad.rollout.seeds import Seeds

_BRAKING = 4.0  # m/s^2


def expert(observer: Observer, state: State, seeds: Seeds) -> Choice:
    """The logged path, through the same controller as any other plan."""
    return Choice.only(logged_plans(observer.pack, state)[0])


def _along_route(seen: Observation, braking: float) -> Tensor:
    residuals = seen.speed.new_zeros(len(seen.speed), 1, POINTS, 2)
    times = seen.speed.new_tensor(TIMES)
    moving = torch.minimum(times, seen.speed[:, None] / braking) if braking else times
    residuals[:, 0, :, 0] = seen.speed[:, None] * (moving - times) - braking * moving**2 / 2
    return plans_from(residuals, seen)[:, 0]


def constant_speed(seen: Observation, seeds: Seeds) -> Tensor:
    return _along_route(seen, 0.0)


def stand_still(seen: Observation, seeds: Seeds) -> Tensor:
    return _along_route(seen, _BRAKING)


def _driver(name: str) -> Driver:
    if name == "expert":
        return expert
    built_in = {"constant-speed": constant_speed, "stand-still": stand_still}
    return policy_driver(built_in.get(name) or users_policy(name))


def driver_named(name: str) -> Callable[[], Driver]:
    """A policy in the form that a `Job` carries to a worker."""
    _driver(name)  # a bad name fails here, before any worker starts
    return partial(_driver, name)
