"""BEV-Warp for Gymnasium: `gymnasium.make("rad.env:BEVWarp-v0")`, or `make_vec`.

A step is one latch. Its reward is the change in the episode's reward, so a return is exactly what
TC-GRPO is given for that episode.
"""

import os
from pathlib import Path
from typing import Any, ClassVar, Literal

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from jaxtyping import Float
from pydantic import ValidationError
from torch import Tensor

from rad.bevwarp.grid import Grid, View
from rad.bevwarp.observer import Observation, Observer
from rad.bevwarp.rewards import ego_progress, rewards
from rad.bevwarp.state import FAULTS, State, logged_state
from rad.bevwarp.world import step
from rad.errors import RadError
from rad.evaluation.suites import open_suite
from rad.generator.residuals import plans_from
from rad.generator.variants import shifts
from rad.perception.percept import perceive
from rad.physics.plans import POINTS
from rad.rollout.config import DrivingSettings
from rad.scenes.pack import Pack

_BRAKING, _SPEEDING, _ASIDE = 7.0, 3.0, 3.5  # at an action of -1 or 1: m/s^2, m/s^2 and metres
_FARTHEST = 250.0  # metres
_LARGEST = 1e3  # bounds every observed value


def flat(seen: Observation) -> Float[Tensor, "batch value"]:
    """The BEV in a band along the route, the route's shape and the ego's state."""
    percept = perceive(seen, Grid())
    return torch.cat([percept.strip, percept.own], dim=1)


def manoeuvres(seen: Observation, actions: Float[Tensor, "batch 2"]) -> Float[Tensor, "batch 8 2"]:
    """Plans along the route, from an acceleration and a move to the left, each from -1 to 1."""
    forward, left = actions.clamp(-1, 1).T
    changes = torch.stack([forward * torch.where(forward < 0, _BRAKING, _SPEEDING), left * _ASIDE])
    return plans_from(shifts(changes.T)[:, None], seen)[:, 0]


class BevWarpVectorEnv(VectorEnv):
    """All its episodes are observed and driven as one batch. Each draws a clip at random."""

    metadata: ClassVar = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # type: ignore[misc]

    _seen: Observation

    def __init__(
        self,
        num_envs: int = 1,
        suite: str | os.PathLike[str] | Pack = "safety-512",
        observation: Literal["dict", "flat"] = "dict",
        action: Literal["manoeuvre", "plan"] = "manoeuvre",
        latch: int = 8,
        view: View = "warp",
        traffic: Literal["replay", "reactive"] = "replay",
        render_mode: None = None,
    ) -> None:
        if render_mode:
            raise RadError("BEV-Warp has no render_mode. Use `rad eval out=…` and `rad replay`.")
        if observation not in ("dict", "flat") or action not in ("manoeuvre", "plan"):
            raise RadError("observation= must be dict or flat, and action= manoeuvre or plan.")
        self.num_envs, self._flat, self._plans = num_envs, observation == "flat", action == "plan"
        try:
            self._driving = DrivingSettings(latch=latch, view=view, traffic=traffic)
        except ValidationError as error:
            problem = error.errors()[0]
            raise RadError(f"{problem['loc'][0]}={problem['input']}: {problem['msg']}.") from error
        self.pack = suite if isinstance(suite, Pack) else open_suite(Path(suite))
        self._observer = Observer(self.pack, Grid(), view, torch.device("cpu"))
        self._state: State = logged_state(self.pack, np.zeros(num_envs, int))
        self._earned = np.zeros(num_envs)

        def box(values: np.ndarray) -> spaces.Box:
            return spaces.Box(-_LARGEST, _LARGEST, values.shape[1:])

        seen = self._observe()
        self.single_observation_space = (
            spaces.Dict({key: box(each) for key, each in seen.items()})
            if isinstance(seen, dict)
            else box(seen)
        )
        self.single_action_space = (
            spaces.Box(-_FARTHEST, _FARTHEST, (POINTS, 2))
            if self._plans
            else spaces.Box(-1, 1, (2,))
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Of the options, "clip" is one number or one for each, and "reset_mask" picks episodes."""
        super().reset(seed=seed)
        options = dict(options or {})
        which = np.flatnonzero(options.pop("reset_mask", np.ones(self.num_envs)))
        clips = np.array(options.pop("clip", self._draw(self.num_envs)), ndmin=1)
        if options:
            raise RadError(f"reset has no option {min(options)!r}, only clip and reset_mask.")
        if clips.shape not in ((1,), (self.num_envs,)):
            raise RadError(f"Give one clip, or one for each of the {self.num_envs} episodes.")
        if clips.dtype.kind not in "iu" or not ((clips >= 0) & (clips < len(self.pack))).all():
            raise RadError(f"A clip must be a number from 0 to {len(self.pack) - 1}.")
        self._state[which] = logged_state(self.pack, np.resize(clips, self.num_envs)[which])
        self._earned[which] = 0
        return self._observe(), self._info()

    def step(
        self, actions: np.ndarray
    ) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        given = torch.tensor(np.asarray(actions), dtype=torch.float32)
        if given.shape != self.action_space.shape or not given.isfinite().all():
            raise RadError(
                f"Each action must be finite, and of the shape {self.single_action_space.shape}."
            )
        plans = given.clamp(-_FARTHEST, _FARTHEST) if self._plans else manoeuvres(self._seen, given)
        self._state["reactive"] = self._driving.traffic == "reactive"
        over = self._state["steps_left"] == 0
        self._state = state = step(self.pack, self._state, plans.numpy(), self._driving.latch)
        state[over] = logged_state(self.pack, self._draw(over.sum()))
        earlier, self._earned = self._earned, np.where(over, 0, rewards(state).total)
        collided = state["collided"].copy()
        ended = (state["steps_left"] == 0) & ~collided
        return (
            self._observe(),
            np.where(over, 0, self._earned - earlier),
            collided,
            ended,
            self._info(),
        )

    def _draw(self, count: int) -> np.ndarray:
        return self.np_random.integers(len(self.pack), size=count)

    def _observe(self) -> Any:
        self._seen = seen = self._observer.observe(self._state)
        if self._flat:
            return flat(seen).numpy()
        arrays = {name: part.numpy().copy() for name, part in seen._asdict().items()}
        return {name: each if each.ndim > 1 else each[:, None] for name, each in arrays.items()}

    def _info(self) -> dict[str, Any]:
        values = {
            name: self._state[name].copy() for name in ("clip", "least_ttc", "at_fault", *FAULTS)
        }
        values["ego_progress"] = ego_progress(self._state)
        return values | {f"_{name}": np.ones(self.num_envs, bool) for name in values}


class BevWarpEnv(gymnasium.Env):
    """A batch of one, which takes the same arguments."""

    def __init__(self, **settings: Any) -> None:
        self._batch = BevWarpVectorEnv(1, **settings)
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch.np_random = self.np_random
        seen, info = self._batch.reset(options=options)
        return _first(seen), _first(info)

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        seen, reward, collided, ended, info = self._batch.step(np.asarray(action)[None])
        return _first(seen), float(reward[0]), bool(collided[0]), bool(ended[0]), _first(info)


def _first(batch: Any) -> Any:
    if isinstance(batch, dict):
        return {name: each[0] for name, each in batch.items() if not name.startswith("_")}
    return batch[0]


gymnasium.register(
    "BEVWarp-v0", "rad.env:BevWarpEnv", vector_entry_point="rad.env:BevWarpVectorEnv"
)
