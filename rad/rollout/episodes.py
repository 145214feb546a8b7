"""Latched episodes: decide, execute for a latch, and decide again until every episode has ended."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from rad.bevwarp.counterfactuals import OUTCOME, counterfactuals
from rad.bevwarp.observer import Observer
from rad.bevwarp.state import STATE, State, displaced, logged_state
from rad.bevwarp.world import step
from rad.errors import RadError
from rad.physics.jit import Records
from rad.physics.plans import POINTS, Plans
from rad.rollout.policy import Choice, Driver
from rad.rollout.seeds import derive, normal
from rad.scenes.pack import Pack

_EARLY, _FASTER, _ASIDE = 0.5, 0.2, 0.4  # standard deviations: seconds, share of the speed, metres


class Episodes(NamedTuple):
    final: State
    """By clip, then by rollout."""
    blind_share: Float[np.ndarray, " episode"]
    """The mean share of observed cells that had no source. NaN where decisions were recorded."""
    last_plans: Plans
    decisions: Records | None
    """A row for the start of each latch, if they were recorded. See `decision_type`."""


def decision_type(candidates: int) -> np.dtype[np.void]:
    """Poses and plans, but no maps: an observation can be made again from its state."""
    return np.dtype(
        [
            ("episode", "i8"),
            ("before", STATE),
            ("after", STATE),
            ("candidates", "f4", (candidates, POINTS, 2)),
            ("confidence", "f4", (candidates,)),
            ("outcomes", OUTCOME, (candidates,)),  # all 0 unless labels were asked for
            ("chosen", "i8"),
            ("log_probability", "f4"),
            ("entropy", "f4"),
            ("advantage", "f4"),  # the learner fills in these two
            ("source", "i4"),
        ],
        align=True,
    )


def run_episodes(
    observer: Observer,
    driver: Driver,
    clips: Int[np.ndarray, " clip"],
    *,
    seed: int,
    latch: int,
    group: int = 1,
    record: bool = False,
    label: bool = False,
    scatter: float = 0.0,
    moment: int | None = None,
) -> Episodes:
    """`group` rollouts of each clip. Finished episodes leave the batch.

    `record` keeps each decision, and `label` adds the counterfactual outcomes of its candidates.
    With a `moment`, an episode is a single latch, begun from the log so many steps into its clip.
    """
    observer.pack.prefetch(clips)
    state = logged_state(observer.pack, np.repeat(clips, group), moment or 0)
    if scatter:
        state = _scattered(observer.pack, state, scatter, seed)
    if moment is not None:
        state["steps_left"] = state["steps_left"].clip(max=latch)
    last_plans = np.empty((len(state), POINTS, 2), np.float32)
    episode_seeds = derive(seed, state["clip"], np.tile(np.arange(group), len(clips)))
    blind, looks, decisions = np.zeros(len(state)), np.zeros(len(state)), []
    while len(running := np.flatnonzero(state["steps_left"])):
        before = state[running]
        plans, choice = driver(observer, before, derive(episode_seeds[running], before["step"]))
        if not np.isfinite(plans).all():
            clip = before["clip"][~np.isfinite(plans).all(axis=(1, 2))][0]
            raise RadError(
                f"The policy's plan for clip {observer.pack.clip_ids[clip]} is not finite. "
                "Mend the policy."
            )
        state[running] = after = step(observer.pack, before, plans, latch)
        last_plans[running] = plans
        if record and choice:
            decisions.append(_decisions(running, before, after, choice))
            if label:
                decisions[-1]["outcomes"] = counterfactuals(
                    observer.pack, before, choice.candidates
                )
        else:
            blind[running] += observer.blind_share(before)
            looks[running] += 1
    if record:
        return Episodes(state, np.full(len(state), np.nan), last_plans, np.concatenate(decisions))
    return Episodes(state, blind / looks, last_plans, None)


def _scattered(pack: Pack, state: State, size: float, seed: int) -> State:
    """Start early or late, fast or slow, and off centre. A clip's rollouts still start alike."""
    early, faster, aside = size * normal(derive(seed, state["clip"]), 3).numpy().T.clip(-2, 2)
    speed = state["speed"]
    return displaced(
        pack, state, _EARLY * speed * early + _ASIDE * 1j * aside, _FASTER * speed * faster
    )


def _decisions(episodes: np.ndarray, before: State, after: State, choice: Choice) -> Records:
    rows = np.zeros(len(episodes), decision_type(choice.confidence.shape[1]))
    for name, values in {
        "episode": episodes,
        "before": before,
        "after": after,
        **choice._asdict(),
    }.items():
        rows[name] = values
    return rows


def join(parts: Sequence[Episodes]) -> Episodes:
    recorded, first = [], 0
    for part in parts:
        if part.decisions is not None:
            recorded.append(part.decisions.copy())
            recorded[-1]["episode"] += first
        first += len(part.final)
    return Episodes(
        np.concatenate([part.final for part in parts]),
        np.concatenate([part.blind_share for part in parts]),
        np.concatenate([part.last_plans for part in parts]),
        np.concatenate(recorded) if recorded else None,
    )
