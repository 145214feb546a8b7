"""95% intervals. Scenes are resampled, not clips, since a scene's clips share its traffic."""

import math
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

Interval = list[float] | None
"""The two ends. None if there is one scene, or the metric is undefined in some samples."""

_SAMPLES, _AT_ONCE = 2000, 100
_Z = 1.96


def describe(rows: Rows) -> Summary:
    """The summary with its intervals, and the same for each family."""
    families = {name: _described(subset(rows, which)) for name, which in _families(rows)}
    return {**_described(rows), "families": families}


def contrast(a: Rows, b: Rows) -> Summary:
    """For each metric, b - a and b / a with paired intervals. Rows must match, clip for clip."""
    families = {
        name: _contrasted(subset(a, which), subset(b, which)) for name, which in _families(a)
    }
    return {**_contrasted(a, b), "families": families}


def wilson(share: float, trials: float) -> list[float]:
    pull = _Z**2 / trials
    reach = math.sqrt(pull * (share * (1 - share) + pull / 4))
    return [min(max((share + pull / 2 + side * reach) / (1 + pull), 0.0), 1.0) for side in (-1, 1)]


def _described(rows: Rows) -> Summary:
    summary, (sampled,) = summarise(rows), _bootstrap(rows)
    intervals = {name: _percentiles(values) for name, values in sampled.items()}
    # Percentiles are too narrow for a rare event, and have no width for one that never happened.
    # So a share gets Wilson's interval, for as many trials as would vary as the samples do.
    for name, values in rates(rows).items():
        if (share := summary[name]) is not None and len(sampled[name]):
            scenes, variance = rows["scene"][~np.isnan(values)], np.nanvar(sampled[name])
            trials = share * (1 - share) / variance if variance > 1e-12 else len(set(scenes))
            intervals[name] = wilson(share, min(trials, len(scenes)))
    return {**summary, "intervals": intervals}


def _contrasted(a: Rows, b: Rows) -> Summary:
    before, after = _bootstrap(a, b)
    whole = np.ones((1, len(a["scene"])))
    first, second = estimates(a, whole), estimates(b, whole)
    with np.errstate(divide="ignore", invalid="ignore"):
        metrics = {
            name: {
                "a": number(first[name][0]),
                "b": number(second[name][0]),
                "difference": number(second[name][0] - first[name][0]),
                "difference_interval": _percentiles(after[name] - before[name]),
                "ratio": number(second[name][0] / first[name][0]),
                "ratio_interval": _percentiles(after[name] / before[name]),
            }
            for name in first
        }
    return {"clips": len(a["scene"]), **metrics}


def _bootstrap(*tables: Rows) -> list[Rows]:
    """Each table's metrics, on the same samples. A single scene gives no samples."""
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
        drawn = rng.multinomial(count, np.full(count, 1 / count), _AT_ONCE if count > 1 else 0)
        yield drawn[:, scene_of].astype(float)


def _percentiles(values: np.ndarray) -> Interval:
    usable = len(values) and np.isfinite(values).all()
    return np.percentile(values, [2.5, 97.5]).tolist() if usable else None


def _families(rows: Rows) -> Iterator[tuple[str, np.ndarray]]:
    return ((name, rows["family"] == name) for name in dict.fromkeys(rows["family"]))
