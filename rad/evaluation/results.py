"""An evaluation on disk: clips.csv, summary.json and the recording (see docs/formats.md)."""

import csv
from pathlib import Path

import numpy as np

from rad.errors import RadError
from rad.evaluation.metrics import NAMES, Rows, Summary, subset, summarise
from rad.evaluation.recording import write_recording
from rad.rollout.episodes import Episodes
from rad.storage import nearby, new_folder, read_versioned, write_versioned

VERSION = 1
"""Of the definitions of the metrics, and of the files that hold them."""


def write_results(out: Path, rows: Rows, summary: Summary, episodes: Episodes) -> None:
    with new_folder(out) as draft:
        write_recording(draft, episodes)
        with (draft / "clips.csv").open("w", newline="", encoding="utf-8") as stream:
            writer = csv.writer(stream)
            writer.writerow(rows)
            writer.writerows(
                zip(*(map(cell, column.tolist()) for column in rows.values()), strict=True)
            )
        columns = [name for name in rows if name not in NAMES]
        write_versioned(draft / "summary.json", "results", VERSION, {**summary, "columns": columns})


def read_summary(folder: Path) -> Summary:
    if not (folder / "summary.json").is_file():
        patterns = ("*", "*/*", "eval/*/*", "*/eval/*/*")
        inner = [file for each in patterns for file in sorted(folder.glob(f"{each}/summary.json"))]
        inner.sort(key=lambda file: not file.match("safety-512/trained/*"))
        remedy = (
            f"Name one, such as {inner[0].parent}"
            if inner
            else f"Give the out= of a `rad eval`{nearby(folder, 'summary.json')}"
        )
        raise RadError(f"{folder} is not the folder of an evaluation. {remedy}.")
    return read_versioned(folder / "summary.json", "results", VERSION)


def read_rows(folder: Path) -> Rows:
    """The rows, sorted by clip. They must still add up to their summary."""
    summary, file = read_summary(folder), folder / "clips.csv"
    try:
        with file.open(newline="", encoding="utf-8-sig") as stream:
            lines = [line for line in csv.DictReader(stream, restval="") if any(line.values())]
        rows = {
            name: np.array([line[name].removeprefix("'") for line in lines], object)
            for name in NAMES
        }
        rows |= {
            name: np.array([line[name] or "nan" for line in lines], float)
            for name in summary["columns"]
        }
        _require_sums(rows, summary)
    except KeyError as error:
        raise _damaged(file, f"it has no comma-separated column {error}") from error
    except (ValueError, csv.Error, FileNotFoundError) as error:
        raise _damaged(file, str(error)) from error
    return subset(rows, rows["clip"].argsort())


def _require_sums(rows: Rows, summary: Summary) -> None:
    if len(rows["clip"]) != summary["clips"]:
        raise ValueError(f"its {len(rows['clip'])} rows do not add up to {summary['clips']} clips")
    for family, expected in summary["families"].items():
        found = (
            summarise(subset(rows, rows["family"] == family)) if family in rows["family"] else {}
        )
        pairs = np.array(
            [(found.get(name), expected[name]) for name in expected["intervals"]], float
        )
        if not np.allclose(pairs[:, 0], pairs[:, 1], atol=1e-4, equal_nan=True):
            raise ValueError(f"the rows of {family} do not add up to summary.json")


def _damaged(file: Path, cause: str) -> RadError:
    return RadError(f"{file} is not as it was written: {cause}. Restore it or evaluate again.")


def cell(value: str | float) -> str | float:
    """As a CSV file holds it."""
    if isinstance(value, str):  # a spreadsheet would run a name that starts like a formula
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r", "'")) else value
    if np.isnan(value):
        return ""
    return int(value) if value == int(value) else value
