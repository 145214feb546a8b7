"""The commands as Python functions. Keywords are the command's settings; groups nest as dicts.

    rad.train(out="runs/first", preset="smoke", rl={"steps": 20_000})

Bad input raises `rad.RadError`.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from rad.cli.commands import COMMANDS
from rad.cli.compose import settings_from
from rad.errors import RadError
from rad.settings import dotted

if TYPE_CHECKING:
    from rad.evaluation.metrics import Summary
    from rad.scenes.importers.report import ImportReport
    from rad.scenes.pack import Pack


def train(**settings: Any) -> "dict[str, dict[str, Summary]]":
    """`rad train`. Returns the closing evaluation, by set of clips and then by policy."""
    return _run("train", settings)


def evaluate(**settings: Any) -> "Summary":
    """`rad eval`. Returns the summary."""
    return _run("eval", settings)


def compare(**settings: Any) -> "Summary":
    """`rad compare`. Returns both values, the difference and the ratio of each metric."""
    return _run("compare", settings)


def ablate(**settings: Any) -> list[dict[str, Any]]:
    """`rad ablate`. Returns the rows of table.csv."""
    return _run("ablate", settings).rows


def replay(**settings: Any) -> Path:
    """`rad replay`. Returns the file."""
    return _run("replay", settings)


def trust(**settings: Any) -> "Summary":
    """`rad trust`. Returns what trust.json holds."""
    return _run("trust", settings).found


def store(**settings: Any) -> Path:
    """`rad store`. Returns the folder."""
    return _run("store", settings)


def import_logs(**settings: Any) -> "tuple[Pack, ImportReport]":
    """`rad import`. Returns the pack, and a report whose `unreadable` lists the files not in it."""
    return _run("import", settings)


def synth(**settings: Any) -> "Pack":
    """`rad synth`."""
    return _run("synth", settings)


def split(**settings: Any) -> "dict[str, Pack]":
    """`rad split`. Returns the packs by name."""
    return _run("split", settings)


def mine(**settings: Any) -> "dict[str, Pack]":
    """`rad mine`. Returns the packs by name."""
    return _run("mine", settings)


def _run(command: str, settings: dict[str, Any]) -> Any:
    words = [_word(*each) for each in dotted(settings).items()]
    return COMMANDS[command].run(settings_from(command, words))


def _word(key: str, value: Any) -> str:
    if callable(value):
        raise RadError(f'Name {key} as "module:factory", so that workers can import it.')
    return f"{key}={'null' if value is None else getattr(value, 'path', value)}"
