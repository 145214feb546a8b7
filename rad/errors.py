"""The one exception that means "your input cannot be used"."""

import difflib
from collections.abc import Collection

_MOST_LISTED = 8


class RadError(Exception):
    """Bad input. The message names the file or setting, the cause and the remedy."""


def some_of(names: Collection[str], near: str = "") -> str:
    """Names for a message: all if they are few, or else those most like `near`."""
    if len(names) <= _MOST_LISTED:
        return ", ".join(names)
    shown = difflib.get_close_matches(near, list(names), _MOST_LISTED // 2, cutoff=0)
    return f"{', '.join(shown)} and {len(names) - len(shown):,} more"
