"""What a study found: each arm's metrics, and how they differ from its factor's reference."""

import csv
import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rad.ablation.design import Arm, Design, Trial
from rad.ablation.study import COLUMNS, Study
from rad.evaluation.metrics import AUDIT, Rows
from rad.evaluation.repeats import Estimate, changes, levels
from rad.evaluation.results import cell, read_rows
from rad.report.summaries import formatted
from rad.report.tables import Table

Estimates = dict[str, Estimate]

ORACLE, LATENCY = "oracle_collision_rate", "milliseconds"

_LABELS = {**COLUMNS, ORACLE: "oracle's CR", "rank_correlation": "rank corr.", LATENCY: "ms"}
_USUAL = "collision_rate", "at_fault_collision_rate", "safety_1s", "ep_mean", "ep_100"


class Finding(NamedTuple):
    arm: Arm
    levels: Estimates
    changes: Estimates
    """From the reference, which has none."""


def findings_of(
    design: Design, sets: Sequence[str], milliseconds: dict[Path, float]
) -> list[Finding]:
    """As in the paper, progress is measured on the last set of clips, and all else on the first."""
    rows_in = cache(read_rows)

    def rows(trials: list[Trial]) -> list[list[Rows]]:
        return [[rows_in(trial.results(name)) for trial in trials] for name in sets]

    def merged(by_set: list[Estimates]) -> Estimates:
        return by_set[0] | {key: each for key, each in by_set[-1].items() if key.startswith("ep_")}

    def finding(arm: Arm) -> Finding:
        found = merged([*map(levels, rows(arm.trials))])
        if arm.oracle:
            found[ORACLE] = levels(rows(arm.oracle)[0])["collision_rate"]
        if arm.trials[0].folder in milliseconds:
            found[LATENCY] = Estimate(milliseconds[arm.trials[0].folder])
        if arm.reference:
            return Finding(arm, found, {})
        reference = next(
            each for each in design.arms if each.reference and each.factor == arm.factor
        )
        return Finding(
            arm,
            found,
            merged([*map(changes, rows(reference.trials), rows(arm.trials), strict=True)]),
        )

    return [*map(finding, design.arms)]


def table_of(findings: Sequence[Finding], study: Study) -> Table:
    wanted = dict.fromkeys([*(study.columns or _USUAL), *study.paired, ORACLE, *AUDIT, LATENCY])
    keys = [key for key in wanted if any(key in each.levels for each in findings)]
    header = [""]
    for key in keys:
        header += (
            [f"{_LABELS[key]} (95%)", f"Δ{_LABELS[key]} (95%)"]
            if key in study.paired
            else [_LABELS[key]]
        )
    lines: list[list[str]] = []
    for index, (arm, found, changed) in enumerate(findings):
        if index == 0 or findings[index - 1].arm.factor != arm.factor:
            lines.append([arm.factor])
        lines.append([arm.label])
        for key in keys:
            if key in study.paired:
                change = formatted(*changed[key], form="+.3f") if changed else "reference"
                lines[-1] += [formatted(*found[key]), change]
            else:
                form = ".1f" if key == LATENCY else ".3f"
                lines[-1].append(formatted(found[key].value, form=form) if key in found else "")
    return Table(header, lines)


def records_of(findings: Sequence[Finding], out: Path) -> list[dict[str, str | float | None]]:
    """The rows of table.csv: every metric and its change, each with the ends of its interval."""
    keys = [
        key for key in (*COLUMNS, *AUDIT, ORACLE) if any(key in each.levels for each in findings)
    ]

    def record(arm: Arm, found: Estimates, changed: Estimates) -> dict[str, str | float | None]:
        values: dict[str, str | float | None] = {}
        for key in keys:
            for name, source in ((key, found), (f"{key}_change", changed)):
                value, interval = source.get(key, Estimate())
                low, high = interval or (None, None)
                values |= {name: value, f"{name}_low": low, f"{name}_high": high}
        return {
            "factor": arm.factor,
            "arm": arm.name,
            "reference": int(arm.reference),
            "privileged": int(arm.privileged),
            "seeds": len(arm.trials),
            **values,
            LATENCY: found.get(LATENCY, Estimate()).value,
            "settings": " ".join(f"{key}={value}" for key, value in arm.changes.items()),
            "folder": str(arm.trials[0].folder.parent.relative_to(out)),
        }

    return [record(*each) for each in findings]


def csv_of(records: Sequence[dict[str, str | float | None]]) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(records[0])
    writer.writerows(
        ["" if value is None else cell(value) for value in row.values()] for row in records
    )
    return text.getvalue()
