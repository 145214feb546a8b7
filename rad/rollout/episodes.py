"""Latched episodes: decide, execute for a latch, and decide again until every episode has ended."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from rad.bevwarp.counterfactuals import OUTCOME, counterfactuals
from rad.bevwarp.observer import Observer
from rad.bevwarp.state import STATE, TRACE, State, displaced, logged_state
from rad.bevwarp.world import traced_step
from rad.physics.jit import Records
from rad.physics.plans import POINTS, Plans
from rad.rollout.policy import Driver
from rad.rollout.quality import QUALITY, quality
from rad.rollout.seeds import derive, normal
from rad.scenes.pack import Pack

_EARLY, _FASTER, _ASIDE = 0.5, 0.2, 0.4  # standard deviations: seconds, share of the speed, metres

Keeping = Literal["lessons", "labelled lessons", "recording", "quality"]
"""What is kept of each decision: what the learners need, a replay, or the open-loop metrics."""


class Episodes(NamedTuple):
    final: State
    """By clip, then by rollout."""
    blind_share: Float[np.ndarray, " episode"]
    """The mean share of observed cells that had no source."""
    last_plans: Plans
    decisions: Records | None
    """A row for the start of each latch, if any were kept."""


def lesson_type(candidates: int) -> np.dtype[np.void]:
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


def recording_type(candidates: int, latch: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("episode", "i8"),
            ("before", STATE),
            ("trace", TRACE, (latch,)),
            ("candidates", "f2", (candidates, POINTS, 2)),
            ("scores", "f4", (candidates,)),
            ("chosen", "i8"),
            ("rank_correlation", "f4"),  # NaN unless the driver was audited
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
    keep: Keeping | None = None,
    scatter: float = 0.0,
    moment: int | None = None,
    reactive: bool = False,
) -> Episodes:
    """`group` rollouts of each clip. Finished episodes leave the batch.

    With a `moment`, an episode is a single latch, begun from the log so many steps into its clip.
    """
    pack = observer.pack
    pack.prefetch(clips)
    state = logged_state(pack, np.repeat(clips, group), moment or 0)
    state["reactive"] = reactive
    if scatter:
        state = _scattered(pack, state, scatter, seed)
    if moment is not None:
        state["steps_left"] = state["steps_left"].clip(max=latch)
    last_plans = np.empty((len(state), POINTS, 2), np.float32)
    episode_seeds = derive(seed, state["clip"], np.tile(np.arange(group), len(clips)))
    blind, looks, decisions = np.zeros(len(state)), np.zeros(len(state)), []
    while len(running := np.flatnonzero(state["steps_left"])):
        before = state[running]
        choice = driver(observer, before, derive(episode_seeds[running], before["step"]))
        last_plans[running] = plans = choice.plans
        after, trace = traced_step(pack, before, plans, latch)
        state[running] = after
        blind[running] += observer.blind_share(before)
        looks[running] += 1
        if keep:
            facts = {"episode": running, "before": before, "after": after, "trace": trace}
            if keep == "labelled lessons":
                facts["outcomes"] = counterfactuals(pack, before, choice.candidates)
            if keep == "quality":
                facts |= quality(pack, before, choice.candidates)
            count = choice.candidates.shape[1]
            kinds = {"recording": recording_type(count, latch), "quality": QUALITY}
            decisions.append(_rows(kinds.get(keep, lesson_type(count)), facts | choice._asdict()))
    return Episodes(state, blind / looks, last_plans, np.concatenate(decisions) if keep else None)


def _scattered(pack: Pack, state: State, size: float, seed: int) -> State:
    """Start early or late, fast or slow, and off centre. A clip's rollouts still start alike."""
    early, faster, aside = size * normal(derive(seed, state["clip"]), 3).numpy().T.clip(-2, 2)
    speed = state["speed"]
    return displaced(
        pack, state, _EARLY * speed * early + _ASIDE * 1j * aside, _FASTER * speed * faster
    )


def _rows(kind: np.dtype[np.void], facts: dict[str, np.ndarray]) -> Records:
    rows = np.zeros(len(facts["episode"]), kind)
    for name in facts.keys() & (kind.names or ()):
        rows[name] = facts[name]
    return rows


def join(parts: Sequence[Episodes]) -> Episodes:
    kept = [part.decisions for part in parts if part.decisions is not None]
    decisions = np.concatenate(kept) if kept else None
    if decisions is not None:
        firsts = np.cumsum([0, *(len(part.final) for part in parts[:-1])])
        decisions["episode"] += firsts.repeat([*map(len, kept)])
    return Episodes(
        np.concatenate([part.final for part in parts]),
        np.concatenate([part.blind_share for part in parts]),
        np.concatenate([part.last_plans for part in parts]),
        decisions,
    )
