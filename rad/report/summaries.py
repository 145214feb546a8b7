"""Summaries and comparisons as tables."""

from collections.abc import Callable, Sequence
from typing import Any

from rad.report.tables import Table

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
    "pdms": "PDMS",
    "epdms": "EPDMS",
    "pdms_1": "best PDMS",
    "pdms_5": "5th PDMS",
    "pdms_10": "10th PDMS",
    "diversity": "diversity",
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


def formatted(
    value: float | None, interval: Sequence[float] | None = None, form: str = ".3f"
) -> str:
    if value is None:
        return "n/a"
    return f"{value:{form}}" + (
        f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    )


def estimate(summary: dict[str, Any], metric: str) -> str:
    return formatted(summary[metric], summary["intervals"][metric])


def difference(metric: dict[str, Any]) -> str:
    return formatted(metric["difference"], metric["difference_interval"], "+.3f")


def ratio(metric: dict[str, Any]) -> str:
    return formatted(metric["ratio"], metric["ratio_interval"], ".2f")


def headline_table(summaries: dict[str, dict[str, Any]]) -> Table:
    """A line for each named summary."""
    lines = [
        [
            name,
            str(each["clips"]),
            estimate(each, "collision_rate"),
            *(formatted(each[key]) for key in _HEADLINE),
        ]
        for name, each in summaries.items()
    ]
    return Table(["", "clips", "CR (95%)", *(METRICS[key] for key in _HEADLINE)], lines)


def evaluation_tables(summary: dict[str, Any]) -> list[Table]:
    """Every metric, and then a few by family if there are several."""
    lines = [[label, estimate(summary, key)] for key, label in METRICS.items()]
    return [Table(["", "value (95%)"], lines), *_by_family(summary, "{}", estimate)]


def comparison_tables(contrast: dict[str, Any], a: str = "a", b: str = "b") -> list[Table]:
    metrics = {label: contrast[key] for key, label in METRICS.items()}
    lines = [
        [label, formatted(each["a"]), formatted(each["b"]), difference(each), ratio(each)]
        for label, each in metrics.items()
    ]
    return [
        Table(["", a, b, "change (95%)", "ratio (95%)"], lines),
        *_by_family(contrast, "change in {}", lambda family, key: difference(family[key])),
    ]


def _by_family(
    summary: dict[str, Any], title: str, cell: Callable[[dict[str, Any], str], str]
) -> list[Table]:
    lines = [
        [name, str(family["clips"]), *(cell(family, key) for key in _BY_FAMILY)]
        for name, family in summary["families"].items()
    ]
    header = ["family", "clips", *(title.format(METRICS[key]) for key in _BY_FAMILY)]
    return [Table(header, lines)] if len(lines) > 1 else []
