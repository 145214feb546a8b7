"""A study's plots: its arms, how they scale with a number, and how they learned."""

import itertools
import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib.figure import Figure

from rad.ablation.findings import LATENCY, ORACLE, Finding
from rad.evaluation.repeats import Estimate
from rad.report.curves import read_curves
from rad.report.plots import Chart, Dots, Series, plotted
from rad.report.summaries import METRICS

_CURVES = {
    "score": ("rl_validation/score", "Validation score, 2·Safety@1 + EP@1.0"),
    "entropy": ("rollouts/entropy", "Entropy of the choice"),
}
NAMES = "arms", "scaling", *_CURVES

Plots = dict[str, tuple[str, Figure]]
"""By the name of its file, each plot's title and figure."""


def plots_of(findings: Sequence[Finding], trained: bool) -> Plots:
    factors = {
        title: [*group] for title, group in itertools.groupby(findings, lambda f: f.arm.factor)
    }
    plots = {"arms": ("Arms, with 95% intervals", _arms(findings))}
    if trained:
        return plots | _learning(factors)
    numeric = {
        title: sorted(group, key=lambda each: float(each.arm.name))
        for title, group in factors.items()
        if len(group) > 1 and all(re.fullmatch(r"[1-9]\d*", each.arm.name) for each in group)
    }
    charts = [chart for title, group in numeric.items() for chart in _scaling(title, group)]
    return plots | ({"scaling": ("Scaling", plotted(charts))} if charts else {})


def _rows(findings: Sequence[Finding], key: str) -> np.ndarray:
    estimates = (each.levels.get(key, Estimate()) for each in findings)
    return np.array([[value, *(interval or (None, None))] for value, interval in estimates], float)


def _arms(findings: Sequence[Finding]) -> Figure:
    names = [f"{each.arm.factor}: {each.arm.label}" for each in findings]
    panels = [
        Dots(METRICS[key], names, {"": _rows(findings, key)}, labelled=key == "collision_rate")
        for key in ("collision_rate", "safety_1s", "ep_100")
    ]
    return plotted(panels, 0.8 + 0.21 * len(names))


def _scaling(title: str, group: Sequence[Finding]) -> list[Chart]:
    def series(key: str) -> Series:
        values, *ends = _rows(group, key).T
        return Series([float(each.arm.name) for each in group], values, np.array(ends))

    collisions = {"planner": series("collision_rate")}
    collisions |= {"oracle (privileged)": series(ORACLE)} if ORACLE in group[0].levels else {}
    return [
        Chart("CR", title, collisions, doubling=True, from_zero=True),
        Chart("EP@1.0", title, {"": series("ep_100")}, doubling=True),
        Chart(
            "Milliseconds for a decision",
            title,
            {"": series(LATENCY)},
            doubling=True,
            from_zero=True,
        ),
    ]


def _learning(factors: dict[str, list[Finding]]) -> Plots:
    curves_of, plots = cache(read_curves), {}
    for name, (tag, heading) in _CURVES.items():
        charts = []
        for title, group in factors.items():
            seeds = {
                f.arm.name: [curves_of(t.folder).get(tag) for t in f.arm.trials] for f in group
            }
            if series := {
                arm: _mean([*filter(None, each)]) for arm, each in seeds.items() if all(each)
            }:
                charts.append(Chart(title, "environment steps", series))
        if charts:
            plots[name] = f"{heading}: the mean and range of the seeds", plotted(charts)
    return plots


def _mean(curves: list[Series]) -> Series:
    """Seeds reach different steps, so all are read at those of the first."""
    values = np.array([np.interp(curves[0].x, each.x, each.y) for each in curves])
    return Series(curves[0].x, values.mean(axis=0), np.stack([values.min(0), values.max(0)]))
