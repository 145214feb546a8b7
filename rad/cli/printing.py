"""What the commands print: help, and their closing words."""

import itertools
import textwrap
from collections.abc import Callable
from typing import Any

from rad.cli.commands import COMMANDS
from rad.evaluation.config import replaced_parts
from rad.report.summaries import comparison_tables, evaluation_tables, headline_table
from rad.report.tables import Table

_GROUPS = {
    "preset": "The size of the run. The defaults below are demo's.",
    "method": "The training recipe; rad2 is the paper's. The defaults below are rad2-dense's. "
    "Other methods change some, as a run's config.yaml shows.",
    "generator": "Whose generator it trains. By default the method's own, or rad's.",
}


def overview() -> str:
    lines = [f"  {name:9}{command.summary}" for name, command in COMMANDS.items()]
    usage = "usage: rad COMMAND [-m] [key=value ...]\n"
    closing = "\n`rad COMMAND --help` lists its settings. -m sweeps over values such as seed=0,1,2."
    return "\n".join(
        [usage, "An open RAD-2: closed-loop RL for a diffusion planner.\n", *lines, closing]
    )


def command_help(name: str) -> str:
    from rad.cli.compose import fields, groups

    command, options = COMMANDS[name], groups(name)
    rows = {f"{group}={'|'.join(names)}": _GROUPS[group] for group, names in options.items()}
    for key, field in fields(command.settings_class()):
        default = (
            "(required)"
            if field.is_required()
            else ""
            if field.default is None
            else str(field.default).lower()
        )
        if key not in options:
            rows[f"{key}={default}"] = " ".join((field.description or "").split())
    column = max(map(len, rows)) + 4
    lines = [
        textwrap.fill(
            text, 100, initial_indent=f"  {key}".ljust(column), subsequent_indent=" " * column
        )
        or f"  {key}"
        for key, text in rows.items()
    ]
    return "\n".join([f"usage: rad {name} {command.example}\n\n{command.summary}.\n", *lines])


def _pack(pack: Any) -> str:
    return f"{pack.path}: {len(pack):,} clips from {len(pack.tables.scenes):,} scenes"


def _packs(_: Any, packs: dict[str, Any]) -> str:
    return "\n".join(map(_pack, packs.values()))


def _imported(_: Any, result: Any) -> str:
    pack, report = result
    return "\n".join([_pack(pack), *report.left_out()])


def _evaluated(settings: Any, summary: dict[str, Any]) -> str:
    who = " ".join([f"policy={settings.policy}", *replaced_parts(dict(settings))])
    who += " in reactive traffic" * (settings.traffic == "reactive")
    who += " (privileged: it reads the logged future)" * settings.privileged
    heading = f"{who} on the {summary['clips']:,} clips of {summary['suite']}:"
    kept = "Add out=DIR to keep the results and get a report."
    if settings.out:
        kept = _see_report(settings) if settings.report else f"The results are in {settings.out}."
    return f"{heading}\n\n{_markdown(evaluation_tables(summary))}\n\n{kept}\n"


def _compared(settings: Any, contrast: dict[str, Any]) -> str:
    heading = f"a is {settings.a} and b is {settings.b}, paired on {contrast['clips']:,} clips:"
    changed = [
        f"  {key}: {a} against {b}" for key, (a, b) in contrast["settings"].items() if a != b
    ]
    return "\n".join([heading, *changed, "", _markdown(comparison_tables(contrast))])


def _trained(settings: Any, results: dict[str, dict[str, Any]]) -> str:
    rows = {
        f"{clips}: {policy}": summary
        for clips, policies in results.items()
        for policy, summary in policies.items()
    }
    heading = (
        "On the validation clips, which chose these weights:"
        if settings.data
        else "On the synthetic test suites:"
    )
    return f"\n{heading}\n\n{headline_table(rows).markdown()}\n\n{_see_report(settings)}"


def _ablated(settings: Any, found: Any) -> str:
    return f"\n{found.table.markdown()}\n\n{found.caption}\n\n{_see_report(settings)}"


def _trusted(settings: Any, found: Any) -> str:
    parts = ((f"## {each.title}", each.note, _markdown(each.tables)) for each in found.sections)
    return "\n\n".join([*filter(None, itertools.chain(*parts)), _see_report(settings)])


def _see_report(settings: Any) -> str:
    return f"Open {settings.out / 'report.html'}. The results are beside it."


def _markdown(tables: list[Table]) -> str:
    return "\n\n".join(table.markdown() for table in tables)


CLOSINGS: dict[str, Callable[[Any, Any], str]] = {
    "train": _trained,
    "eval": _evaluated,
    "compare": _compared,
    "ablate": _ablated,
    "replay": lambda _, file: f"Wrote {file}.",
    "trust": _trusted,
    "store": lambda _, folder: f"Wrote {folder}.",
    "import": _imported,
    "synth": lambda _, pack: _pack(pack),
    "split": _packs,
    "mine": _packs,
}
"""For each command: from its settings and its result, to what it prints last."""
