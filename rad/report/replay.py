"""`rad replay`: one recorded clip as a page, a film or a picture."""

from pathlib import Path

from rad.errors import RadError, some_of
from rad.evaluation.suites import open_suite
from rad.report.config import ReplaySettings
from rad.report.exhibits import Exhibit, shown_in
from rad.report.film import Film
from rad.report.gallery import Entry
from rad.report.packing import packed
from rad.report.page import page
from rad.report.staging import bev_of, drawing_of
from rad.storage import replace_file


def replay(settings: ReplaySettings) -> Path:
    out, kind = settings.out, settings.out.suffix.lower()
    if out.exists():
        raise RadError(f"{out} already exists. Delete it, or choose a new out=.")
    entry = _find(settings.clip, _exhibits(settings), settings.run)
    drawing, bev, listed = drawing_of(*entry), bev_of(*entry), entry.listed()
    if kind == ".html":
        clip = {**listed, "drawing": packed(drawing), "bev": packed(bev, lossless=True)}
        content = page("replay.html", title=f"Clip {listed['id']}", clips=[clip])
    else:
        film = Film(drawing, bev, f"{listed['id']} · {listed['suite']}")
        content = film.gif() if kind == ".gif" else film.png(settings.at)
    replace_file(out, content)
    return out


def _exhibits(settings: ReplaySettings) -> list[Exhibit]:
    shown = shown_in(settings.run)
    if settings.suite is None:
        return [Exhibit.of(*sides, features=settings.features) for sides in shown]
    pack = open_suite(settings.suite)
    exhibits = [Exhibit.of(*sides, pack=pack, features=settings.features) for sides in shown]
    if not (fitting := [each for each in exhibits if each.fits]):
        names = ", ".join(each.sides[-1].summary["suite"] for each in exhibits)
        raise RadError(
            f"{settings.run} was not evaluated on suite={settings.suite}, but on {names}."
        )
    return fitting


def _find(name: str, exhibits: list[Exhibit], run: Path) -> Entry:
    """A number is one of the first suite's. An id always has a slash, so it is never a number."""
    entries = {
        each.pack.clip_ids[clip]: Entry(each, clip)
        for each in exhibits
        for clip in each.sides[-1].episodes
    }
    numbered = {str(clip): Entry(exhibits[0], clip) for clip in exhibits[0].sides[-1].episodes}
    # clips.csv puts a ' before an id that a spreadsheet would take for a formula.
    if found := entries.get(name) or entries.get(name.removeprefix("'")) or numbered.get(name):
        return found
    numbers = sorted(map(int, numbered))
    which = f"{numbers[0]} to {numbers[-1]}"
    if numbers[-1] - numbers[0] >= len(numbers):
        which = some_of(numbered, name)
    raise RadError(
        f"{run} has no clip {name!r}. Its ids are {some_of(entries, name)}. "
        f"Its numbers are {which}."
    )
