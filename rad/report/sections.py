"""What a report says of one exhibit: headline figures, every metric, families and curves."""

import numpy as np

from rad.bevwarp.state import TTC_LIMIT
from rad.evaluation.intervals import contrast
from rad.evaluation.metrics import Summary
from rad.report.exhibits import Exhibit
from rad.report.page import Card, Section
from rad.report.plots import Chart, Dots, Series, plotted
from rad.report.summaries import METRICS, comparison_tables, evaluation_tables, formatted

_CARDS = {
    "collision_rate": "collisions",
    "at_fault_collision_rate": "at-fault collisions",
    "safety_1s": "TTC over 1 s",
    "ep_mean": "mean progress",
    "ep_100": "keeps up",
}
_BY_FAMILY = "collision_rate", "safety_1s", "ep_100"
_MOST_FAMILIES = 40  # in the plot; the table has them all


def sections_of(exhibit: Exhibit) -> list[Section]:
    *others, side = exhibit.sides
    if others:
        tables = comparison_tables(contrast(others[0].rows, side.rows), others[0].label, side.label)
    else:
        tables = evaluation_tables(side.summary)

    def card(key: str) -> Card:
        ends = side.summary["intervals"][key]
        notes = [f"95%: {formatted(ends[0])} to {formatted(ends[1])}"] if ends else []
        notes += [f"{other.label}: {formatted(other.summary[key])}" for other in others]
        return Card(
            f"{METRICS[key]} · {_CARDS[key]}", formatted(side.summary[key]), "\n".join(notes)
        )

    note = (
        f"{side.summary['clips']:,} clips. Intervals resample the scenes, and changes are paired."
    )
    whole = Section(
        exhibit.title, note, [*map(card, _CARDS)], tables[:1], [plotted(_curves(exhibit))]
    )
    if len(tables) == 1:
        return [whole]
    families = sorted(side.summary["families"])[:_MOST_FAMILIES]
    dots = [
        Dots(
            METRICS[key],
            families,
            {each.label: _by_family(each.summary, families, key) for each in exhibit.sides},
            labelled=key == _BY_FAMILY[0],
        )
        for key in _BY_FAMILY
    ]
    plot = plotted(dots, 0.9 + 0.25 * len(families))
    return [whole, Section(f"Families of {exhibit.title}", tables=tables[1:], plots=[plot])]


def _by_family(summary: Summary, names: list[str], key: str) -> np.ndarray:
    families = (summary["families"][name] for name in names)
    return np.array(
        [[each[key], *(each["intervals"][key] or [None] * 2)] for each in families], float
    )


def _curves(exhibit: Exhibit) -> list[Chart]:
    def above(column: str, levels: np.ndarray) -> dict[str, Series]:
        return {
            side.label: Series(levels, (side.rows[column][:, None] > levels).mean(axis=0))
            for side in exhibit.sides
        }

    def collided(rows: dict[str, np.ndarray]) -> Series:
        steps = np.arange(exhibit.pack.tables.clips["steps"].max() + 1)
        ended = np.where(rows["collision"], rows["env_steps"], np.inf)
        return Series(steps / 10, (ended[:, None] <= steps).mean(axis=0))

    seconds, shares = np.linspace(0, TTC_LIMIT, 100, endpoint=False), np.linspace(0.5, 1.3, 100)
    return [
        Chart(
            "Share that has collided",
            "seconds into the clip",
            {side.label: collided(side.rows) for side in exhibit.sides},
        ),
        Chart("Share whose TTC stays above", "seconds", above("min_ttc", seconds)),
        Chart(
            "Share whose progress passes",
            "share of the expert's progress",
            above("ego_progress", shares),
        ),
    ]
