"""Results as Markdown tables."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

METRICS = {
    "collision_rate": "CR",
    "at_fault_collision_rate": "AF-CR",
    "safety_1s": "Safety@1",
    "safety_2s": "Safety@2",
    "ep_mean": "EP",
    "ep_median": "median EP",
    "ep_100": "EP@1.0",
    "ep_90": "EP@0.9",
    "offroad_rate": "off-road",
    "offroute_rate": "off-route",
    "red_light_rate": "red light",
    "discomfort_rate": "discomfort",
    "ade": "open-loop ADE",
    "fde": "open-loop FDE",
    "open_loop_collision_rate": "open-loop CR",
}
_HEADLINE = (
    "at_fault_collision_rate",
    "safety_1s",
    "ep_mean",
    "ep_100",
    "offroad_rate",
    "discomfort_rate",
)
_BY_FAMILY = "collision_rate", "ep_mean", "ep_100"


def markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rows = [[cell.replace("|", r"\|") for cell in row] for row in (header, *lines)]
    first, *widths = (max(2, *map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return "\n".join(
        "| " + " | ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) + " |"
        for row in rows
    )


def figure(value: float | None, interval: Sequence[float] | None = None, form: str = ".3f") -> str:
    if value is None:
        return "n/a"
    return f"{value:{form}}" + (
        f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    )


def estimate(summary: dict[str, Any], metric: str) -> str:
    return figure(summary[metric], summary["intervals"][metric])


def difference(metric: dict[str, Any]) -> str:
    return figure(metric["difference"], metric["difference_interval"], "+.3f")


def ratio(metric: dict[str, Any]) -> str:
    return figure(metric["ratio"], metric["ratio_interval"], ".2f")


def metrics_table(summaries: dict[str, dict[str, Any]]) -> str:
    """A row for each named summary."""
    return markdown(
        ["", "clips", "CR (95%)", *(METRICS[key] for key in _HEADLINE)],
        (
            [
                name,
                str(each["clips"]),
                estimate(each, "collision_rate"),
                *(figure(each[key]) for key in _HEADLINE),
            ]
            for name, each in summaries.items()
        ),
    )


def evaluation_tables(summary: dict[str, Any]) -> str:
    whole = markdown(
        ["", "value (95%)"], ([label, estimate(summary, key)] for key, label in METRICS.items())
    )
    return whole + _by_family(summary, "", estimate)


def comparison_tables(contrast: dict[str, Any]) -> str:
    metrics = {label: contrast[key] for key, label in METRICS.items()}
    whole = markdown(
        ["", "a", "b", "b - a (95%)", "b / a (95%)"],
        (
            [label, figure(each["a"]), figure(each["b"]), difference(each), ratio(each)]
            for label, each in metrics.items()
        ),
    )
    return whole + _by_family(contrast, ", b - a", lambda family, key: difference(family[key]))


def _by_family(
    summary: dict[str, Any], suffix: str, cell: Callable[[dict[str, Any], str], str]
) -> str:
    if len(summary["families"]) < 2:
        return ""
    return "\n\n" + markdown(
        ["family", "clips", *(METRICS[key] + suffix for key in _BY_FAMILY)],
        (
            [name, str(family["clips"]), *(cell(family, key) for key in _BY_FAMILY)]
            for name, family in summary["families"].items()
        ),
    )
