"""Policy factories that misbehave."""

import torch


def misshapen():
    return lambda seen, seeds: torch.zeros(len(seeds), 4, 2)


def not_finite():
    return lambda seen, seeds: torch.full((len(seeds), 8, 2), torch.nan)


def failing():
    return lambda seen, seeds: 1 / 0


def not_a_policy():
    return 3
