"""`rad import`: log files to a pack."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rad.errors import RadError
from rad.scenes.clips import CutScene, cut
from rad.scenes.config import Egos, ImportSettings
from rad.scenes.importers.scenarionet import INDEX_FILES, read_scenarionet
from rad.scenes.pack import Pack, write_pack
from rad.scenes.parallel import each_made

_LARGEST_FILE = 1 << 30


@dataclass
class ImportReport:
    """What became of everything that is not in the pack."""

    unreadable: dict[Path, str] = field(default_factory=dict)
    refused_egos: Counter[str] = field(default_factory=Counter)
    without_ego: int = 0
    duplicates: int = 0

    def failures(self) -> str:
        return "\n".join(f"  {file}: {reason}." for file, reason in self.unreadable.items())


def import_logs(settings: ImportSettings) -> tuple[Pack, ImportReport]:
    """Write every scene that can be read. The report lists the files that could not be."""
    report = ImportReport()
    return write_pack(settings.out, _scenes(_files(settings.source), settings.egos, report)), report


def _files(source: Path) -> list[Path]:
    if not source.exists():
        raise RadError(f"source={source} does not exist. Give a log file or a folder of them.")
    if source.is_file():
        return [source]
    found = [file for file in source.rglob("*.pkl") if file.is_file()]
    files = sorted(
        file for file in found if file.name not in INDEX_FILES and not file.name.startswith(".")
    )
    if not files:
        raise RadError(
            f"{source} holds no ScenarioNet scenarios (*.pkl). Convert logs with ScenarioNet first."
        )
    return files


def _read(egos: Egos, file: Path) -> tuple[CutScene, Counter[str]] | str:
    """The file's clips and refused egos, or why it cannot be read."""
    try:
        if file.stat().st_size > _LARGEST_FILE:
            return "larger than the limit of 1 GiB for one scenario"
        return cut(read_scenarionet(file), egos)
    except (RadError, OSError) as error:
        return str(error)


def _scenes(files: list[Path], egos: Egos, report: ImportReport) -> Iterator[CutScene]:
    seen: set[str] = set()
    results = each_made(
        partial(_read, egos), [file.absolute() for file in files], 150, "import", "files"
    )
    for file, result in zip(files, results, strict=True):
        if isinstance(result, str):
            report.unreadable[file] = result
            continue
        scene, refused = result
        if scene.id in seen:
            report.duplicates += 1
            continue
        seen.add(scene.id)
        report.refused_egos += refused
        if scene.clips:
            yield scene
        else:
            report.without_ego += 1
    if not seen:
        raise RadError(f"Nothing could be imported:\n{report.failures()}")
