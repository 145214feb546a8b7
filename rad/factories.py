"""Calling the `module:factory` that a user has named."""

import importlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from rad.errors import RadError

FACTORY = re.compile(r"[\w.]+:\w+")


_caches: list[Any] = []


def once_a_command[Made](make: Callable[..., Made]) -> Callable[..., Made]:
    """Cache what a factory makes. The next command calls it again: its weights may be new."""
    _caches.append(cached := cache(make))
    return cached


def forget_made() -> None:
    for each in _caches:
        each.cache_clear()


def made_by(setting: str, name: str, wanted: str) -> Any:
    """The working directory is searched too."""
    module, _, factory = name.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return getattr(importlib.import_module(module), factory)()
    except Exception as error:
        raise RadError(
            f"{setting}={name} could not be made: {error!r}. Name an importable module, and a "
            f"function in it that takes no arguments and returns a {wanted}."
        ) from error
