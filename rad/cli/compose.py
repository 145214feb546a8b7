"""From `key=value` words to checked settings. Hydra composes them, and pydantic checks them."""

import difflib
import itertools
import os
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from rad.cli.commands import COMMANDS
from rad.errors import RadError
from rad.evaluation.config import SUITE_NAMES
from rad.settings import DERIVED, VERBATIM, Settings
from rad.storage import require_unused


def fields(settings: type[Settings], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting, by its dotted name."""
    for name, field in settings.model_fields.items():
        if DERIVED in field.metadata:
            continue
        if isinstance(field.default, Settings):
            yield from fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def groups(command: str) -> dict[str, list[str]]:
    """The config groups of a command, and the options in each."""
    names = ("preset", "method", "generator") if command == "train" else ()
    return {
        name: sorted(
            file.name.removesuffix(".yaml")
            for file in (files("rad.configs") / name).iterdir()
            if file.name.endswith(".yaml")
        )
        for name in names
    }


def _is_path(field: FieldInfo) -> bool:
    return field.annotation in (Path, Path | None)


def settings_from(command: str, words: Sequence[str], shared: bool = False) -> Any:
    """Words that are `shared` by several methods may name settings that this one does not read."""
    settings_class = COMMANDS[command].settings_class()
    known, options = dict(fields(settings_class)), groups(command)
    verbatim: dict[str, Path | str | None] = {}
    overrides, foreign = [], groups("train").keys() - options  # which Hydra would take for groups
    for word in words:
        key, value = _split(command, word, [*known, *options])
        if key in options and value not in options[key]:
            raise RadError(f"{word} is unknown. Choose from {', '.join(options[key])}.")
        # Paths and ids bypass Hydra's grammar, so they need no quoting.
        if key in known and _is_path(known[key]):
            verbatim[key] = None if value == "null" else Path(os.path.expanduser(value))
        elif key in known and (VERBATIM in known[key].metadata or key in foreign):
            verbatim[key] = None if value == "null" else value
        else:
            overrides.append(word)
    try:
        settings = settings_class(**{**_compose(command, settings_class, overrides), **verbatim})
    except ValidationError as error:
        problems = " ".join(map(_explain, error.errors()))
        raise RadError(f"{problems} See `rad {command} --help`.") from error
    if command == "train" and not shared:
        settings.require_read(word.partition("=")[0] for word in words)
    return settings


def sweep(command: str, words: Sequence[str]) -> dict[str, Any]:
    """Named settings for each combination of comma-separated values, with folders in out=."""
    if command == "replay":
        raise RadError("`rad replay` writes one file, so it takes no -m.")
    known = dict(fields(COMMANDS[command].settings_class()))
    axes = []
    for word in words:
        key, value = _split(command, word, [*known, *groups(command)])
        if key in known and _is_path(known[key]):
            values = [value] if key == "out" or Path(value).exists() else value.split(",")
        elif key in known and VERBATIM in known[key].metadata:
            values = [value]
        else:
            try:
                override = OverridesParser.create().parse_override(word)
            except HydraException as error:
                raise _unreadable([word], error) from error
            values = (
                list(override.sweep_string_iterator()) if override.is_sweep_override() else [value]
            )
        if not values:
            raise RadError(f"{word} holds no values to sweep over.")
        axes.append([f"{key}={each}" for each in values])
    runs = {}
    shared = any(axis[1:] and axis[0].startswith(("method=", "generator=")) for axis in axes)
    for combination in itertools.product(*axes):
        settings = settings_from(command, combination, shared)
        name = ",".join(word for word, axis in zip(combination, axes, strict=True) if len(axis) > 1)
        _require_inputs(settings)
        if out := getattr(settings, "out", None):
            settings = settings.model_copy(update={"out": out / name.replace("/", "_")})
            if command not in ("train", "ablate"):  # which resume
                require_unused(settings.out)
        runs[name] = settings
    return runs


def _require_inputs(settings: Settings) -> None:
    """Find a mistyped path before the first run of a sweep, not hours into it."""
    for key, path in settings:
        built_in = key == "suite" and str(path) in SUITE_NAMES
        if key != "out" and isinstance(path, Path) and not (built_in or path.exists()):
            raise RadError(f"{key}={path} does not exist. Check the path.")


def _split(command: str, word: str, known: list[str]) -> tuple[str, str]:
    key, _, value = word.partition("=")
    if not value:
        raise RadError(
            f"Cannot read {word!r}: settings are written as key=value. See `rad {command} --help`."
        )
    if key not in known:
        close = difflib.get_close_matches(key, known, 1) or [
            name for name in known if name.endswith(f".{key}")
        ]
        hint = f"Did you mean {' or '.join(close)}? " if close else ""
        raise RadError(f"`rad {command}` has no setting {key}. {hint}See `rad {command} --help`.")
    return key, value


def _compose(command: str, settings_class: type[Settings], overrides: list[str]) -> dict[Any, Any]:
    defaults = settings_class.model_construct().model_dump(mode="json")
    ConfigStore.instance().store(f"{command}_defaults", defaults)
    try:
        with initialize_config_module("rad.configs", version_base="1.3"):
            config = compose(command if groups(command) else f"{command}_defaults", overrides)
        tree = OmegaConf.to_container(config, resolve=True)
    except (HydraException, OmegaConfBaseException) as error:
        raise _unreadable(overrides, error) from error
    assert isinstance(tree, dict)
    return tree


def _unreadable(words: list[str], error: Exception) -> RadError:
    cause = str(error).splitlines()[0]
    return RadError(f"Cannot read `{' '.join(words)}`: {cause.rstrip('.')}. For a sweep, add -m.")


def _explain(problem: Any) -> str:
    key, message = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing" or problem["input"] is None:
        return f"{key}= is required."
    if isinstance(problem["input"], dict):  # a rule that ties several settings together
        return f"{key}: {message}." if key else f"{message}."
    return f"{key}={problem['input']}: {message[0].lower()}{message[1:]}."
