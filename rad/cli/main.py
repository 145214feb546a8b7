"""The `rad` command."""

import signal
import sys
from collections.abc import Sequence

from rad.cli.commands import COMMANDS
from rad.cli.printing import CLOSINGS, command_help, overview
from rad.errors import RadError
from rad.report.summaries import headline_table


def main(arguments: Sequence[str] | None = None) -> int:
    usual = signal.signal(signal.SIGTERM, _interrupt)
    try:
        _dispatch(*(sys.argv[1:] if arguments is None else arguments))
    except RadError as error:
        print(f"rad: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print("rad: interrupted.", file=sys.stderr)
        return 128 + (signal.SIGTERM if interrupt.args == (signal.SIGTERM,) else signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, usual)
    return 0


def _interrupt(number: int, _: object) -> None:
    """Unwind as for Ctrl-C, so that workers stop and drafts are removed."""
    raise KeyboardInterrupt(number)


def _dispatch(name: str = "--help", *words: str) -> None:
    if name in ("-h", "--help"):
        print(overview())
    elif name == "--version":
        from importlib.metadata import version

        print(version("rad2-planner"))
    elif name not in COMMANDS:
        raise RadError(f"There is no command {name!r}. Choose from {', '.join(COMMANDS)}.")
    elif {"-h", "--help"} & set(words):
        print(command_help(name))
    else:
        _run(name, words)


def _run(name: str, words: Sequence[str]) -> None:
    from rad.cli.compose import settings_from, sweep

    overrides = [word for word in words if word not in ("-m", "--multirun")]
    runs = (
        sweep(name, overrides) if len(overrides) < len(words) else {"": settings_from(name, words)}
    )
    results = {}
    for label, settings in runs.items():
        if label:
            print(f"## {label}\n", flush=True)
        results[label] = result = COMMANDS[name].run(settings)
        print(CLOSINGS[name](settings, result), flush=True)
        if name == "import" and result[1].unreadable:
            raise RadError(result[1].failures())
    if name == "eval" and len(runs) > 1:
        print(f"\n{headline_table(results).markdown()}")
