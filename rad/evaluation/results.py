"""An evaluation on disk: clips.csv and summary.json (see docs/formats.md)."""

import csv
from pathlib import Path

import numpy as np

from rad.errors import RadError
from rad.evaluation.metrics import NAMES, Rows, Summary, summarise
from rad.storage import new_folder, read_versioned, write_versioned

VERSION = 1
"""Of the definitions of the metrics, and of the files that hold them."""


def write_results(out: Path, rows: Rows, summary: Summary) -> None:
    with new_folder(out) as draft:
        with (draft / "clips.csv").open("w", newline="", encoding="utf-8") as stream:
            writer = csv.writer(stream)
            writer.writerow(rows)
            writer.writerows(
                zip(*(map(_cell, column.tolist()) for column in rows.values()), strict=True)
            )
        write_versioned(draft / "summary.json", "results", VERSION, summary)


def read_summary(folder: Path) -> Summary:
    if not (folder / "summary.json").is_file():
        inner = sorted(folder.glob("*/summary.json")) or sorted(
            folder.glob("eval/*/*/summary.json")
        )
        remedy = (
            f"Name one, such as {inner[0].parent}" if inner else "Give the out= of a `rad eval`"
        )
        raise RadError(f"{folder} is not the folder of an evaluation. {remedy}.")
    return read_versioned(folder / "summary.json", "results", VERSION)


def read_rows(folder: Path) -> Rows:
    """The rows, sorted by clip. They must still add up to their summary."""
    summary, file = read_summary(folder), folder / "clips.csv"
    try:
        with file.open(newline="", encoding="utf-8-sig") as stream:
            header, *lines = filter(any, csv.reader(stream))
        rows = {
            name: np.array([cell.removeprefix("'") for cell in cells], object)
            if name in NAMES
            else np.array([cell or "nan" for cell in cells], float)
            for name, cells in zip(header, zip(*lines, strict=True), strict=True)
        }
        order, again = np.lexsort([rows[name] for name in NAMES[::-1]]), summarise(rows)
        pairs = np.array(
            [(again.get(name), summary[name]) for name in ("clips", *summary["intervals"])], float
        )
        if not np.allclose(pairs[:, 0], pairs[:, 1], atol=1e-4, equal_nan=True):
            raise ValueError("its rows do not add up to summary.json")
    except (ValueError, KeyError, csv.Error) as error:
        raise RadError(f"{file} is damaged ({error}). Restore it or evaluate again.") from error
    return {name: column[order] for name, column in rows.items()}


def _cell(value: str | float) -> str | float:
    if isinstance(value, str):  # a spreadsheet would run a name that starts like a formula
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r", "'")) else value
    if np.isnan(value):
        return ""
    return int(value) if value == int(value) else value
