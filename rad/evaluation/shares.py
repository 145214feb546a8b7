"""95% intervals for shares of clips, their differences and their ratios.

Percentiles of a bootstrap are too narrow for a rare event, and have no width for one that never
happened. So a share gets Wilson's interval, and two shares combine theirs by MOVER (Newcombe, 1998,
for differences; Donner and Zou, 2012, for ratios).
"""

import math
from typing import NamedTuple, Self

_Z = 1.96


class Share(NamedTuple):
    value: float
    low: float
    high: float
    trials: float

    @classmethod
    def of(cls, value: float, trials: float) -> Self:
        pull = _Z**2 / trials
        centre, reach = value + pull / 2, math.sqrt(pull * (value * (1 - value) + pull / 4))
        low, high = ((centre + side * reach) / (1 + pull) for side in (-1, 1))
        return cls(value, min(max(low, 0.0), value), max(min(high, 1.0), value), trials)


def paired(a: Share, b: Share, correlation: float) -> tuple[list[float], list[float] | None]:
    """The intervals of b - a and of b / a. The second is None if a is 0."""
    if correlation > 0:  # Newcombe's correction for continuity
        spread = math.sqrt(
            math.prod(each.trials * each.value * (1 - each.value) for each in (a, b))
        )
        correlation = max(correlation - 0.5 / spread, 0.0)
    difference = [_least_gap(a, b, correlation), -_least_gap(b, a, correlation)]
    if a.value == 0:
        return difference, None
    return difference, [_least_ratio(a, b, correlation), 1 / _least_ratio(b, a, correlation)]


def _least_gap(a: Share, b: Share, correlation: float) -> float:
    up, down = a.high - a.value, b.value - b.low
    return b.value - a.value - math.sqrt(up**2 + down**2 - 2 * correlation * up * down)


def _least_ratio(a: Share, b: Share, correlation: float) -> float:
    """The r at which the lower end of b - r * a is 0: a root of a quadratic."""
    if b.value == 0:
        return 0.0
    up, down = a.high - a.value, b.value - b.low
    middle, last = a.value * b.value - correlation * up * down, b.value**2 - down**2
    return last / (middle + math.sqrt(middle**2 - last * (a.value**2 - up**2)))
