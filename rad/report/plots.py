"""Plots, as Matplotlib figures in one style."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

COLOURS = "#1d63d8", "#e8590c", "#00a37a", "#9c36b5", "#c99700", "#d6336c", "#15aabf", "#5c940d"
MUTED = "#8794a6"

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names from users' files stay text
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b6bdc7",
    "axes.grid": True,
    "grid.color": "#e9ecef",
    "grid.linewidth": 0.7,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "xtick.color": "#59626e",
    "ytick.color": "#59626e",
    "axes.labelcolor": "#59626e",
    "figure.constrained_layout.use": True,
}
_PANEL = 3.9, 3.1  # inches
_ACROSS = 3
_LONGEST_NAME = 40
_LEGEND = 60  # characters across a panel


class Series(NamedTuple):
    x: Sequence[float] | np.ndarray
    y: Sequence[float] | np.ndarray
    ends: np.ndarray | None = None
    """The lows and the highs of a band around it."""


class Chart(NamedTuple):
    """Lines, by name."""

    title: str
    x_label: str
    series: Mapping[str, Series]
    doubling: bool = False
    """Whether x is on a logarithmic axis, marked at its values."""
    from_zero: bool = False

    def draw(self, axes: Axes) -> None:
        for (name, (x, y, ends)), colour in zip(
            self.series.items(), _colours(self.series), strict=False
        ):
            axes.plot(
                x, y, "o-" if len(x) < 15 else "-", c=colour, ms=3.5, lw=1.5, label=_short(name)
            )
            if ends is not None:
                axes.fill_between(x, *ends, color=colour, alpha=0.13, lw=0)
        xs = sorted({float(x) for series in self.series.values() for x in series.x})
        if self.doubling:
            axes.set_xscale("log", base=2)
            axes.set_xticks(xs, [f"{x:g}" for x in xs])
            axes.minorticks_off()
        elif xs and xs[-1] > 1000:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if self.from_zero:
            axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.set(title=_short(self.title), xlabel=self.x_label)
        if len(self.series) > 1:
            names = [*map(_short, self.series)]
            columns = min(max(_LEGEND // (max(map(len, names)) + 6), 1), len(names))
            axes.legend(
                axes.lines, names, loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=columns
            )


class Dots(NamedTuple):
    """Values with intervals, on a line for each name. A series has rows of value, low and high."""

    title: str
    names: Sequence[str]
    series: Mapping[str, np.ndarray]
    labelled: bool = True

    def draw(self, axes: Axes) -> None:
        lines, count, marks = np.arange(len(self.names)), len(self.series), []
        for index, (rows, colour) in enumerate(
            zip(self.series.values(), _colours(self.series), strict=False)
        ):
            y, (value, low, high) = lines + 0.3 * (index - (count - 1) / 2), rows.T
            axes.hlines(y, low, high, colour, lw=1.3, alpha=0.55)
            marks += axes.plot(value, y, "o", c=colour, ms=4.5)
        axes.set_yticks(lines, [_short(name) if self.labelled else "" for name in self.names])
        axes.set(title=self.title, ylim=(len(lines) - 0.4, -0.6))
        axes.tick_params(axis="y", length=0)
        if count > 1 and self.labelled:
            axes.legend(marks, map(_short, self.series))


def plotted(panels: Sequence[Chart | Dots], height: float = _PANEL[1]) -> Figure:
    """Side by side, three to a row."""
    columns = min(len(panels), _ACROSS)
    rows = math.ceil(len(panels) / columns)
    with styled():
        figure = Figure(figsize=(_PANEL[0] * columns, height * rows))
        for index, panel in enumerate(panels):
            panel.draw(figure.add_subplot(rows, columns, index + 1))
    return figure


def rendered(figure: Figure, kind: str) -> bytes:
    """As svg, pdf or png."""
    stream = io.BytesIO()
    with styled():
        figure.savefig(stream, format=kind, dpi=200)
    return stream.getvalue()


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def _colours(names: Mapping[str, Any]) -> list[str]:
    others = iter(COLOURS * len(names))
    return [MUTED if name == "imitation" else next(others) for name in names]


def _short(name: str) -> str:
    name = "".join(each if each.isprintable() else " " for each in name)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
