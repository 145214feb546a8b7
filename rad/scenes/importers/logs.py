"""`rad import`: log files to a pack.

Each lot of the logs becomes a small pack within out=, which a stopped import finds again. The lots
are then joined.
"""

import gc
import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from rad.errors import RadError
from rad.scenes.clips import CutScene, cut
from rad.scenes.config import Egos, ImportSettings
from rad.scenes.importers.formats import PIECE, Piece, pieces_of
from rad.scenes.importers.report import ImportReport
from rad.scenes.pack import Pack, write_pack
from rad.scenes.parallel import each_made
from rad.scenes.scene import Scene
from rad.storage import remove_drafts, replace_file, require_unused

_LOTS = ".import.partial"
_MOST_FILES = 64  # in a lot


def import_logs(settings: ImportSettings) -> tuple[Pack, ImportReport]:
    """Write every scene that can be read. The report lists the files that could not be."""
    out, report = settings.out, ImportReport()
    require_unused(out)
    lots, home = list(_lots(pieces_of(settings.source))), (out / _LOTS).absolute()
    home.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(home / "lock", timeout=0):
            remove_drafts(out)
            absolute = [
                [piece._replace(file=piece.file.absolute()) for piece in lot] for lot in lots
            ]
            folders = each_made(
                partial(_import, settings.egos, home), absolute, 10, "import", "lots"
            )
            pack = write_pack(out, _scenes(zip(lots, folders, strict=True), report, settings.egos))
    except Timeout as error:
        raise RadError(f"Another process is importing into {out}. Wait for it.") from error
    except RadError:
        if report.has_clips:  # the same command continues from the lots
            raise
        shutil.rmtree(home)
        if not any(out.iterdir()) and out.absolute() != Path.cwd():
            out.rmdir()
        raise
    shutil.rmtree(home)
    return pack, report


def pack_scenes(
    out: str | os.PathLike[str], scenes: Iterable[Scene], egos: Egos = "all"
) -> tuple[Pack, ImportReport]:
    """A new pack of scenes that you have built, and what was left out of it."""
    if egos not in ("all", "recorded"):
        raise RadError(f"egos={egos!r} is unknown. Choose all or recorded.")
    report = ImportReport()

    def wanted() -> Iterator[CutScene]:
        for scene, refused in (cut(each, egos) for each in scenes):
            if report.admits(scene.id, refused, bool(scene.clips)):
                yield scene
        report.require_clips(egos)

    return write_pack(Path(out), wanted()), report


def _lots(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    lot: list[Piece] = []
    for piece in pieces:
        lot.append(piece)
        if len(lot) == _MOST_FILES or sum(len(each.span) for each in lot) >= PIECE:
            yield lot
            lot = []
    if lot:
        yield lot


def _import(egos: Egos, home: Path, lot: list[Piece]) -> Path:
    """Returns the lot's folder, named by all that decides what it holds."""
    stamps = [(piece, piece.file.exists() and piece.file.stat().st_mtime_ns) for piece in lot]
    folder = home / hashlib.sha256(ascii((egos, stamps)).encode()).hexdigest()[:24]
    if (folder / "notes.json").exists() and not _notes(folder)["faults"]:  # which may be mended now
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    notes: dict[str, list[Any]] = {"scenes": [], "faults": []}
    usable, collecting = [], gc.isenabled()
    gc.disable()  # scanning a scenario's thousands of dicts would take a quarter of the time
    try:
        for index, piece in enumerate(lot):
            for scene in piece.scenes():
                try:
                    if isinstance(scene, str):
                        raise RadError(scene)
                    clips, refused = cut(scene, egos)
                except RadError as error:
                    notes["faults"].append((index, str(error)))
                    continue
                notes["scenes"].append((clips.id, refused, bool(clips.clips)))
                usable += [clips] if clips.clips else []
    finally:
        if collecting:
            gc.enable()
    if usable:
        write_pack(folder / "pack", usable)
    replace_file(folder / "notes.json", json.dumps(notes).encode())
    return folder


def _notes(folder: Path) -> dict[str, list[Any]]:
    return json.loads((folder / "notes.json").read_bytes())


def _scenes(
    done: Iterable[tuple[list[Piece], Path]], report: ImportReport, egos: Egos
) -> Iterator[CutScene]:
    for lot, folder in done:
        notes = _notes(folder)
        for index, reason in notes["faults"]:
            report.note_fault(lot[index].file, reason)
        pack = Pack(folder / "pack") if (folder / "pack").exists() else None
        stored = pack.select(np.arange(len(pack))) if pack else iter(())
        for name, refused, has_clips in notes["scenes"]:
            scene = next(stored) if has_clips else None
            if report.admits(name, Counter(refused), has_clips) and scene:
                yield scene
    report.require_clips(egos)
