"""What the commands print: help, and their closing tables."""

import textwrap
from collections.abc import Callable
from typing import Any

from rad.cli.commands import COMMANDS

_METRICS = {
    "clips": "clips",
    "collision_rate": "CR",
    "at_fault_collision_rate": "AF-CR",
    "safety_1s": "Safety@1",
    "safety_2s": "Safety@2",
    "ep_mean": "EP",
    "ep_100": "EP@1.0",
    "ep_90": "EP@0.9",
    "offroad_rate": "off-road",
}


def overview() -> str:
    lines = [f"  {name:8}{command.summary}" for name, command in COMMANDS.items()]
    usage = "usage: rad COMMAND [-m] [key=value ...]\n"
    closing = "\n`rad COMMAND --help` lists its settings. -m sweeps over values such as seed=0,1,2."
    return "\n".join(
        [usage, "An open RAD-2: closed-loop RL for a diffusion planner.\n", *lines, closing]
    )


def command_help(name: str) -> str:
    from rad.cli.compose import fields, groups

    command, options = COMMANDS[name], groups(name)
    rows = {f"{group}={'|'.join(names)}": "" for group, names in options.items()}
    for key, field in fields(command.settings_class()):
        default = (
            "(required)"
            if field.is_required()
            else ""
            if field.default is None
            else str(field.default).lower()
        )
        if key not in options:
            rows[f"{key}={default}"] = field.description or ""
    column = max(map(len, rows)) + 4
    lines = [
        textwrap.fill(
            text, 100, initial_indent=f"  {key}".ljust(column), subsequent_indent=" " * column
        )
        or f"  {key}"
        for key, text in rows.items()
    ]
    return "\n".join([f"usage: rad {name} {command.example}\n\n{command.summary}.\n", *lines])


def metrics_table(summaries: dict[str, dict[str, Any]]) -> str:
    """A Markdown table with a row for each named summary."""

    def cell(value: float | None) -> str:
        return (
            "n/a" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
        )

    rows = [
        ["", *_METRICS.values()],
        *([name, *(cell(summary[key]) for key in _METRICS)] for name, summary in summaries.items()),
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return "\n".join(
        "| " + " | ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) + " |"
        for row in rows
    )


def _pack(pack: Any) -> str:
    return f"{pack.path}: {len(pack):,} clips from {len(pack.tables.scenes):,} scenes"


def _packs(_: Any, packs: dict[str, Any]) -> str:
    return "\n".join(map(_pack, packs.values()))


def _imported(_: Any, result: Any) -> str:
    pack, report = result
    return "\n".join([_pack(pack), *report.left_out()])


def _evaluated(settings: Any, summary: dict[str, Any]) -> str:
    return f"{metrics_table({settings.policy: summary})}\n\nThe results are in {settings.out}."


def _trained(settings: Any, results: dict[str, dict[str, Any]]) -> str:
    rows = {
        f"{clips}: {policy}": summary
        for clips, policies in results.items()
        for policy, summary in policies.items()
    }
    heading = (
        "On the validation clips, which chose these weights:"
        if settings.data
        else "On unseen synthetic clips:"
    )
    return f"\n{heading}\n\n{metrics_table(rows)}\n\nThe run is in {settings.out}."


CLOSINGS: dict[str, Callable[[Any, Any], str]] = {
    "train": _trained,
    "eval": _evaluated,
    "import": _imported,
    "synth": lambda _, pack: _pack(pack),
    "split": _packs,
    "mine": _packs,
}
"""For each command: from its settings and its result, to what it prints last."""
