"""A report's list of clips, failures first, with as many replays as its size allows."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from rad.evaluation.metrics import Rows
from rad.hardware import thread_pool
from rad.report.exhibits import Exhibit
from rad.report.packing import packed
from rad.report.staging import bev_of, drawing_of, row_of

MOST_LISTED = 2048

_AT_ONCE = 32
_OUTCOMES = {
    "at_fault_collision": "collision, at fault",
    "collision": "collision",
    "offroad": "off the road",
    "red_light": "red light",
    "offroute": "off the route",
}
"""From the worst."""


class Entry(NamedTuple):
    exhibit: Exhibit
    clip: int

    def listed(self) -> dict[str, Any]:
        row, sides = row_of(*self), self.exhibit.sides
        rows = sides[-1].rows
        return {
            "number": self.clip,
            "id": rows["clip"][row],
            "suite": self.exhibit.title,
            "family": rows["family"][row],
            "outcomes": [_outcome(side.rows, row) for side in sides],
            "severities": [_severity(side.rows, row) for side in sides],
            **{key: round(rows[key][row], 3) for key in ("min_ttc", "ego_progress", "reward")},
        }


def gallery(exhibits: Sequence[Exhibit], room: int) -> list[dict[str, Any]]:
    """Drawings take up to `room` bytes, the worst clips' first. BEV pictures get what is left."""
    entries = [Entry(each, clip) for each in exhibits for clip in each.sides[-1].episodes]
    ranked = sorted(((entry.listed(), entry) for entry in entries), key=lambda pair: _rank(pair[0]))
    clips, entries = map(list, zip(*ranked[:MOST_LISTED], strict=True))
    room -= len(ascii(clips))
    with thread_pool() as pool:
        for key, make in (("drawing", drawing_of), ("bev", bev_of)):
            for clip, text in zip(clips, _lazily(pool, make, entries), strict=True):
                if (room := room - len(text) - len(key) - 8) < 0:
                    return clips
                clip[key] = text
    return clips


def _lazily(
    pool: Executor, make: Callable[[Exhibit, int], tuple], entries: Sequence[Entry]
) -> Iterator[str]:
    for first in range(0, len(entries), _AT_ONCE):
        yield from pool.map(lambda entry: packed(make(*entry)), entries[first : first + _AT_ONCE])


def _rank(clip: dict[str, Any]) -> tuple[float, ...]:
    return *(-severity for severity in reversed(clip["severities"])), clip["reward"]


def _severity(rows: Rows, row: int) -> int:
    happened = [rows[name][row] == 1 for name in _OUTCOMES]
    return len(happened) - int(np.argmax(happened)) if any(happened) else 0


def _outcome(rows: Rows, row: int) -> str:
    return ["ok", *reversed(_OUTCOMES.values())][_severity(rows, row)]
