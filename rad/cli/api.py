"""The commands as Python functions. Keywords are the command's settings; groups nest as dicts.

    rad.train(out="runs/first", preset="smoke", rl={"steps": 20_000})

Bad input raises `rad.RadError`.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rad.cli.commands import COMMANDS
from rad.cli.compose import settings_from
from rad.errors import RadError

if TYPE_CHECKING:
    from rad.evaluation.metrics import Summary
    from rad.scenes.importers.logs import ImportReport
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
    return COMMANDS[command].run(settings_from(command, list(_words(settings))))


def _words(settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _words(value, f"{prefix}{key}.")
        elif callable(value):
            raise RadError(f'Name {key} as "module:factory", so that workers can import it.')
        else:
            yield f"{prefix}{key}={'null' if value is None else getattr(value, 'path', value)}"
