"""Factories of policies, scorers and generators, most of which misbehave."""

import os
import signal
from pathlib import Path

import torch

from examples.careful import careful


def misshapen():
    return lambda seen, seeds: torch.zeros(len(seeds), 4, 2)


def not_finite():
    return lambda seen, seeds: torch.full((len(seeds), 8, 2), torch.nan)


def failing():
    return lambda seen, seeds: 1 / 0


def not_a_policy():
    return 3


def reversing():
    """A scorer that tries to change the candidates, and prefers the least confident."""

    def score(seen, candidates):
        candidates.plans.zero_()
        seen.bev.zero_()
        return -candidates.confidence

    return score


def one_score():
    return lambda seen, candidates: torch.zeros(len(seen.speed))


def plans_alone():
    return lambda seen, seeds, count: torch.zeros(len(seeds), count, 8, 2)


def in_world_frame():
    return lambda seen, seeds: torch.full((len(seeds), 8, 2), 5e5)


SEEN = []


def spying():
    def policy(seen, seeds):
        SEEN.append(seen.bev)
        return (
            0.4 * seen.speed[:, None, None] * torch.arange(1, 9)[:, None] * torch.tensor([1, 0.02])
        )

    return policy


def _faulty(fault, times):
    """The example policy, but its first calls in this folder meet with the fault."""

    def policy(seen, seeds):
        marks = Path(os.environ["RAD_TEST_MARKS"])
        if (count := len(list(marks.glob(f"{fault.__name__}-*")))) < times:
            (marks / f"{fault.__name__}-{count}").touch()
            fault()
        return careful(seen, seeds)

    return policy


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


def _hang():
    os.kill(os.getpid(), signal.SIGSTOP)


def dying_once():
    return _faulty(_die, 1)


def hanging_once():
    return _faulty(_hang, 1)


def always_dying():
    return _faulty(_die, 99)


def mixing(seed=0):
    """Features at half the raster's resolution."""
    torch.manual_seed(seed)
    return torch.nn.Conv2d(8, 5, 2, 2)


def other_mixing():
    return mixing(1)


def unchanged():
    return torch.nn.Identity()
