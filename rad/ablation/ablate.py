"""`rad ablate`: run a study, and write its tables, plots and report."""

from pathlib import Path
from typing import NamedTuple

from rad.ablation.config import AblateSettings
from rad.ablation.design import Compose, Design
from rad.ablation.findings import csv_of, findings_of, records_of, table_of
from rad.ablation.plots import NAMES, plots_of
from rad.ablation.study import read_study
from rad.ablation.trials import EvaluationTrials, TrainingTrials
from rad.report.exhibits import Exhibit, mark_shown
from rad.report.page import Section, write_report
from rad.report.plots import rendered
from rad.report.tables import Table, as_markdown
from rad.storage import replace_file
from rad.training.folder import claim

_PLOTS = "pdf", "png"


class Ablation(NamedTuple):
    rows: list[dict[str, str | float | None]]
    """Those of table.csv."""
    table: Table
    caption: str


def ablate(settings: AblateSettings, compose: Compose) -> Ablation:
    paths = {
        key: getattr(settings, key) for key in ("out", "data", "val")
    }  # as other nodes see them
    settings = settings.model_copy(
        update={key: path and path.absolute() for key, path in paths.items()}
    )
    study = read_study(settings.study)
    study = study.joined_by("chooser", settings.chooser).joined_by("generator", settings.generator)
    design, out, name = Design(study, settings, compose), settings.out, Path(settings.study).stem
    trains = study.command == "train"
    trials = TrainingTrials(design) if trains else EvaluationTrials(design)
    begun = {
        "study": name,
        "preset": design.preset,
        "view": settings.view,
        "traffic": settings.traffic,
        **trials.inputs,
    }
    with claim(out, "study", begun, settings):
        sets = trials.run()
        findings = findings_of(design, sets, trials.milliseconds)
        firsts = design.imitation[0], design.featured.trials[0]
        shown = [list(dict.fromkeys(trial.results(clips) for trial in firsts)) for clips in sets]
        mark_shown(out, shown)
        exhibits = [
            Exhibit.of(*sides, pack=trials.packs.get(clips), features=settings.features)
            for clips, sides in zip(sets, shown, strict=True)
        ]
        found = Ablation(
            records_of(findings, out), table_of(findings, study), _caption(design, exhibits, sets)
        )
        _write_tables(out, found)
        sections = [Section("Results", f"{study.about} {found.caption}", tables=[found.table])]
        for kind in _PLOTS:
            for stale in out.glob(f"plots/*.{kind}"):
                if stale.stem in NAMES:
                    stale.unlink()
        for file, (title, figure) in plots_of(findings, trains).items():
            sections.append(Section(title, plots=[figure]))
            for kind in _PLOTS:
                replace_file(out / "plots" / f"{file}.{kind}", rendered(figure, kind))
        facts = {
            key: getattr(settings, key)
            for key in ("checkpoint", "data", "preset", "view", "traffic", "features")
        }
        named = any("checkpoint" in study.shared | arm.changes for arm in design.arms)
        facts["preset"] = design.preset
        if not (settings.checkpoint or design.pre_trains or named):
            facts["checkpoint"] = "the bundled planner"
        facts["replays"] = f"{design.featured.factor}: {design.featured.label}"
        write_report(out, f"Study: {name}", facts | study.shared, sections, exhibits)
    return found


def _write_tables(out: Path, found: Ablation) -> None:
    texts = {
        "csv": csv_of(found.rows),
        "md": f"{found.table.markdown()}\n\n{as_markdown(found.caption)}\n",
        "tex": f"% {' '.join(found.caption.split())}\n{found.table.latex()}\n",
    }
    for kind, text in texts.items():
        replace_file(out / f"table.{kind}", text.encode())


def _caption(design: Design, exhibits: list[Exhibit], sets: list[str]) -> str:
    first, *others = (
        f"{each.sides[-1].summary['clips']} clips of {each.title}" for each in exhibits
    )
    seeds = design.seeds
    notes = [
        f"On {first}; any EP is on {others[-1]}." if others else f"On {first}.",
        "They are the validation clips, which chose the weights." * (sets == ["val"]),
        f"Means of seeds {seeds[0]} to {seeds[-1]}; intervals cover both scenes and seeds."
        if len(seeds) > 1
        else f"Seed {seeds[0]}; intervals cover the scenes.",
        "Δ is the paired change from the factor's reference.",
        "Seeds share each pre-trained generator."
        * (design.study.command == "train" and len(seeds) > 1),
        "The checkpoint serves only arms with its generator; the others were pre-trained here."
        * bool(design.settings.checkpoint and len(design.generators) > 1),
        "Privileged arms read the logged future." * any(arm.privileged for arm in design.arms),
    ]
    return " ".join(filter(None, notes))
