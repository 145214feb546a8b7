"""Means over several seeds, with intervals that cover the choice of both scenes and seeds.

The interval of the pooled rows covers the scenes. The variance between seeds is added to it, and
Student's t at Satterthwaite's degrees of freedom allows for how few seeds there are.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rad.evaluation.intervals import Interval, contrasted, described
from rad.evaluation.metrics import OPEN_LOOP, Rows, rates, summarise

_Z = 1.96


class Estimate(NamedTuple):
    value: float | None = None
    interval: Interval = None


def pooled(seeds: Sequence[Rows]) -> Rows:
    return {name: np.concatenate([rows[name] for rows in seeds]) for name in seeds[0]}


def levels(seeds: Sequence[Rows]) -> dict[str, Estimate]:
    summary, each = described(pooled(seeds)), [summarise(rows) for rows in seeds]
    shares = {*rates(seeds[0]), "ep_mean", *OPEN_LOOP} - {"ade", "fde"}

    def level(name: str, interval: Interval) -> Estimate:
        wide = widened(summary[name], interval, [one[name] for one in each])
        return Estimate(
            summary[name], wide and (np.clip(wide, 0, 1).tolist() if name in shares else wide)
        )

    return {name: level(name, interval) for name, interval in summary["intervals"].items()}


def changes(a: Sequence[Rows], b: Sequence[Rows]) -> dict[str, Estimate]:
    """b - a, paired by clip and by seed."""
    pairs = [(summarise(x), summarise(y)) for x, y in zip(a, b, strict=True)]

    def change(name: str, gap: float | None, interval: Interval) -> Estimate:
        gaps = [None if None in (x[name], y[name]) else y[name] - x[name] for x, y in pairs]
        return Estimate(gap, widened(gap, interval, gaps))

    return {
        name: change(name, metric["difference"], metric["difference_interval"])
        for name, metric in contrasted(pooled(a), pooled(b)).items()
        if name != "clips"
    }


def widened(value: float | None, interval: Interval, by_seed: Sequence[float | None]) -> Interval:
    if value is None or interval is None or None in by_seed:
        return None
    count = len(by_seed)
    between = float(np.var(np.array(by_seed), ddof=1)) / count if count > 1 else 0.0
    if between < 1e-18:
        return interval

    def reach(end: float) -> float:
        variance = ((end - value) / _Z) ** 2 + between
        return stdtrit((count - 1) * (variance / between) ** 2, 0.975) * math.sqrt(variance)

    return [value - reach(interval[0]), value + reach(interval[1])]
