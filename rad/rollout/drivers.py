"""Drivers, put together from a planner's parts and from users' own."""

from typing import NamedTuple, cast

import numpy as np
from torch import Tensor

from rad.bevwarp.observer import Observation, Observer
from rad.bevwarp.state import State
from rad.discriminator.grpo import normalised_entropy
from rad.generator.network import Candidates
from rad.rollout.audit import rank_correlation, true_utility
from rad.rollout.planner import Chooser, Decision, Planner
from rad.rollout.plugins import users_generator, users_scorer
from rad.rollout.policy import Choice, Driver, Policy, Scorer
from rad.rollout.seeds import Seeds
from rad.rollout.stored import Stage
from rad.scenes.pack import Pack

# PyTorch builds and keeps CPU kernels for each batch size that it meets. Episodes end one by one,
# so without padding that costs a tenth of the time and 600 MB.
_BATCH_MULTIPLE = 8


class Parts(NamedTuple):
    """Who proposes and who chooses, by name, so that a job can carry them to a worker."""

    chooser: str = "discriminator"
    """A `Chooser`, oracle, or module:factory."""
    generator: str | None = None
    """module:factory, in place of the planner's own."""
    anchors_only: bool = False
    audited: bool = False
    """Whether each choice gets its rank correlation with the oracle's."""

    def load(self) -> None:
        """Make the user's parts now, so that a bad name fails before any work starts."""
        if self.generator:
            users_generator(self.generator)
        if ":" in self.chooser:
            users_scorer(self.chooser)

    def decide(
        self,
        planner: Planner,
        count: int | None,
        seen: Observation,
        seeds: Seeds,
        hindsight: tuple[Pack, State],
    ) -> Decision:
        def oracle(_: Observation, candidates: Candidates) -> Tensor:
            return true_utility(*hindsight, candidates.plans, planner.settings.costs)

        chooser: Chooser | Scorer = cast(Chooser, self.chooser)
        if ":" in self.chooser or self.chooser == "oracle":
            chooser = oracle if self.chooser == "oracle" else users_scorer(self.chooser)
        generator = users_generator(self.generator) if self.generator else None
        return planner.decide(seen, seeds, count, chooser, generator, self.anchors_only)


STAGES: dict[Stage, Parts] = {
    "imitation": Parts("confidence", anchors_only=True),
    "trained": Parts(),
}
"""How each stage of a planner drives."""


def planner_driver(planner: Planner, parts: Parts, count: int | None) -> Driver:
    def drive(observer: Observer, state: State, seeds: Seeds) -> Choice:
        rows = np.minimum(np.arange(len(state) + -len(state) % _BATCH_MULTIPLE), len(state) - 1)
        seen = observer.observe(state[rows])
        padded = parts.decide(planner, count, seen, seeds[rows], (observer.pack, state[rows]))
        decision = Decision(*(part[: len(state)] for part in padded))
        log_policy = decision.scores.log_softmax(1)
        log_probability = log_policy.gather(1, decision.chosen[:, None])[:, 0]
        tensors = *decision, log_probability, normalised_entropy(log_policy)
        choice = Choice(*(each.cpu().numpy() for each in tensors))
        if not parts.audited:
            return choice
        truth = decision.scores
        if parts.chooser != "oracle":
            truth = true_utility(observer.pack, state, decision.candidates, planner.settings.costs)
        correlation = rank_correlation(decision.scores, truth)
        return choice._replace(rank_correlation=correlation.cpu().numpy())

    return drive


def policy_driver(policy: Policy) -> Driver:
    def drive(observer: Observer, state: State, seeds: Seeds) -> Choice:
        return Choice.only(policy(observer.observe(state), seeds).cpu().numpy())

    return drive
