"""95% intervals. Scenes are resampled, not clips, since a scene's clips share its traffic."""

from collections.abc import Iterator

import numpy as np

from rad.evaluation.metrics import (
    Counts,
    Rows,
    Summary,
    estimates,
    number,
    rates,
    subset,
    summarise,
)
from rad.evaluation.shares import Share, paired

Interval = list[float] | None
"""The two ends. None if there are too few scenes, or the metric is undefined in some samples."""

_SAMPLES, _AT_ONCE = 2000, 100
_LEAST_SCENES = 5
_STEADY = 1e-12  # a variance that is only rounding


def describe(rows: Rows) -> Summary:
    """The summary with its intervals, and the same for each family."""
    families = {name: described(subset(rows, which)) for name, which in _families(rows)}
    return {**described(rows), "families": families}


def contrast(a: Rows, b: Rows) -> Summary:
    """For each metric, b - a and b / a with paired intervals. Rows must match, clip for clip."""
    families = {
        name: contrasted(subset(a, which), subset(b, which)) for name, which in _families(a)
    }
    return {**contrasted(a, b), "families": families}


def described(rows: Rows) -> Summary:
    """`describe`, without the families."""
    (sampled,) = _bootstrap(rows)
    intervals = {name: _percentiles(values) for name, values in sampled.items()}
    shares = {name: [each.low, each.high] for name, each in _shares(rows, sampled).items()}
    return {**summarise(rows), "intervals": intervals | shares}


def contrasted(a: Rows, b: Rows) -> Summary:
    """`contrast`, without the families."""
    before, after = _bootstrap(a, b)
    whole = np.ones((1, len(a["scene"])))
    first, second = estimates(a, whole), estimates(b, whole)
    shares = _shares(a, before), _shares(b, after)

    def metric(name: str) -> Summary:
        gap: Interval
        if all(name in each for each in shares):
            gap, ratio = paired(
                shares[0][name], shares[1][name], _correlation(before[name], after[name])
            )
        else:
            gap = _percentiles(after[name] - before[name])
            ratio = _percentiles(after[name] / before[name])
        return {
            "a": number(first[name][0]),
            "b": number(second[name][0]),
            "difference": number(second[name][0] - first[name][0]),
            "difference_interval": gap,
            "ratio": number(second[name][0] / first[name][0]),
            "ratio_interval": ratio,
        }

    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "clips": len(a["scene"]),
            **{name: metric(name) for name in first if name in second},
        }


def _shares(rows: Rows, sampled: Rows) -> dict[str, Share]:
    """Each counts as that many independent trials as would vary as its samples do."""
    shares = {}
    for name, values in rates(rows).items():
        scenes = rows["scene"][~np.isnan(values)]
        if (distinct := len(set(scenes))) >= _LEAST_SCENES:
            value, variance = float(np.nanmean(values)), float(np.nanvar(sampled[name]))
            trials = value * (1 - value) / variance if variance > _STEADY else distinct
            shares[name] = Share.of(value, min(trials, len(scenes)))
    return shares


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    both = np.stack([a, b])[:, np.isfinite(a + b)]
    return float(np.corrcoef(both)[0, 1]) if both.var(axis=1).min() > _STEADY else 0.0


def _bootstrap(*tables: Rows) -> list[Rows]:
    """Each table's metrics, on the same samples. Too few scenes give no samples."""
    parts = [
        [estimates(rows, counts) for rows in tables] for counts in _samples(tables[0]["scene"])
    ]
    return [
        {name: np.concatenate([part[name] for part in own]) for name in own[0]}
        for own in zip(*parts, strict=True)
    ]


def _samples(scene_ids: np.ndarray) -> Iterator[Counts]:
    scenes, scene_of = np.unique(scene_ids, return_inverse=True)
    rng, count = np.random.default_rng(0), len(scenes)
    for _ in range(_SAMPLES // _AT_ONCE):
        drawn = rng.multinomial(
            count, np.full(count, 1 / count), _AT_ONCE * (count >= _LEAST_SCENES)
        )
        yield drawn[:, scene_of].astype(float)


def _percentiles(values: np.ndarray) -> Interval:
    usable = len(values) and np.isfinite(values).all()
    return np.percentile(values, [2.5, 97.5]).tolist() if usable else None


def _families(rows: Rows) -> Iterator[tuple[str, np.ndarray]]:
    return ((name, rows["family"] == name) for name in sorted(set(rows["family"])))
