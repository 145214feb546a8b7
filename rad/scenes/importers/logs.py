"""`rad import`: log files to a pack."""

import gc
import os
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
        lines = [f"  {file}: {reason}." for file, reason in self.unreadable.items()]
        return "\n".join([f"{len(lines)} file(s) could not be imported:", *lines]) if lines else ""

    def left_out(self) -> list[str]:
        counts = {f"egos left out ({why})": count for why, count in self.refused_egos.most_common()}
        counts["scenes left out (no usable ego)"] = self.without_ego
        counts["scenes left out (seen twice)"] = self.duplicates
        return [f"  {what}: {count}" for what, count in counts.items() if count]


def import_logs(settings: ImportSettings) -> tuple[Pack, ImportReport]:
    """Write every scene that can be read. The report lists the files that could not be."""
    report = ImportReport()
    return write_pack(settings.out, _scenes(_files(settings.source), settings.egos, report)), report


def _raise(error: OSError) -> None:
    raise error


def _files(source: Path) -> list[Path]:
    if not source.exists():
        raise RadError(f"source={source} does not exist. Give a log file or a folder of them.")
    if source.is_file():
        return [source]
    files, visited = [], set()
    for folder, subfolders, names in os.walk(source, onerror=_raise, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:  # a link back into the tree
            subfolders.clear()
            continue
        visited.add(real)
        subfolders.sort()
        scenarios = (name for name in names if name.endswith(".pkl") and name not in INDEX_FILES)
        files += [Path(folder, name) for name in sorted(scenarios) if not name.startswith(".")]
    if not files:
        raise RadError(
            f"{source} holds no ScenarioNet scenarios (*.pkl). Convert logs with ScenarioNet first."
        )
    return files


def _read(egos: Egos, file: Path) -> tuple[CutScene, Counter[str]] | str:
    """The file's clips and refused egos, or why it cannot be read."""
    collecting = gc.isenabled()
    gc.disable()  # scanning a scenario's thousands of dicts would take a quarter of the time
    try:
        if file.stat().st_size > _LARGEST_FILE:
            return "larger than the limit of 1 GiB for one scenario"
        if file.suffix != ".pkl":
            return "not a ScenarioNet .pkl file. Convert it with ScenarioNet first"
        return cut(read_scenarionet(file), egos)
    except (RadError, OSError) as error:
        return str(error)
    finally:
        if collecting:
            gc.enable()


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
    if len(seen) == report.without_ego:
        hint = " Try egos=all." if seen and egos == "recorded" else ""
        raise RadError(
            "\n".join(
                [f"No clip could be imported.{hint}", *report.left_out(), report.failures()]
            ).strip()
        )
