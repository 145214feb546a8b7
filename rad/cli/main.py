"""The `rad` command."""

import sys
from collections.abc import Sequence

from rad.cli.commands import COMMANDS
from rad.cli.printing import CLOSINGS, command_help, overview
from rad.errors import RadError


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        _dispatch(*(sys.argv[1:] if arguments is None else arguments))
    except RadError as error:
        print(f"rad: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"rad: {error}. Check the path, its permissions and the free space.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("rad: interrupted.", file=sys.stderr)
        return 130
    return 0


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
    for settings in (
        sweep(name, overrides) if len(overrides) < len(words) else [settings_from(name, words)]
    ):
        result = COMMANDS[name].run(settings)
        print(CLOSINGS[name](settings, result), flush=True)
        if name == "import" and (report := result[1]).unreadable:
            raise RadError(
                f"{len(report.unreadable)} file(s) could not be read, and are not in the pack:\n"
                f"{report.failures()}"
            )
