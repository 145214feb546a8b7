"""One self-contained HTML file, from sections of tables and plots, and a gallery of replays."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from rad.bevwarp.state import TTC_LIMIT
from rad.report import drawing
from rad.report.exhibits import Exhibit
from rad.report.gallery import gallery
from rad.report.plots import COLOURS, MUTED, rendered
from rad.report.tables import Table
from rad.storage import replace_file

MOST_BYTES = 19_500_000

_TEMPLATES = Environment(
    loader=PackageLoader("rad.report", "assets"), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.filters["svg"] = lambda figure: base64.b64encode(figure).decode()
_LOOK = {
    "view": drawing.VIEW,
    "ttc_limit": TTC_LIMIT,
    "ground": drawing.GROUND,
    "scores": drawing.SCORES,
    "agents": drawing.AGENTS,
    **{name.lower(): getattr(drawing, name) for name in ("EGO", "LOG", "FAILURE", "LATCHED")},
    "takes": [MUTED, COLOURS[0]],
}


class Card(NamedTuple):
    """A headline figure."""

    title: str
    value: str
    note: str


class Section(NamedTuple):
    title: str
    note: str = ""
    cards: Sequence[Card] = ()
    tables: Sequence[Table] = ()
    plots: Sequence[Figure] = ()


def write_report(
    out: Path, title: str, facts: dict[str, Any], sections: list[Section], shown: Sequence[Exhibit]
) -> None:
    drawn = [
        each._replace(plots=[rendered(plot, "svg") for plot in each.plots])  # type: ignore[misc]
        for each in sections
    ]
    content = {
        "title": title,
        "facts": {key: value for key, value in facts.items() if value is not None},
        "sections": drawn,
        "total": sum(len(each.sides[-1].episodes) for each in shown),
        "labels": [side.label for each in shown[:1] for side in each.sides],
    }
    room = MOST_BYTES - len(page("report.html", clips=[], **content))
    clips = gallery(shown, room) if shown else []
    replace_file(out / "report.html", page("report.html", clips=clips, **content))


def page(template: str, **content: Any) -> bytes:
    return _TEMPLATES.get_template(template).render(look=_LOOK, **content).encode(errors="replace")
