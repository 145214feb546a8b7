"""`rad trust`: how far results under the warp can be believed."""

from typing import NamedTuple

import numpy as np

from rad.bevwarp.grid import Grid
from rad.bevwarp.observer import Observer
from rad.evaluation.config import EvalSettings, TrustSettings
from rad.evaluation.equivariance import equivariance
from rad.evaluation.evaluate import Evaluation
from rad.evaluation.metrics import Summary
from rad.evaluation.suites import open_suite
from rad.evaluation.views import compare_views
from rad.hardware import pick_device
from rad.report.exhibits import Exhibit, mark_shown
from rad.report.page import Section, write_report
from rad.report.plots import Chart, Series, plotted
from rad.report.summaries import comparison_tables, estimate, evaluation_tables, formatted
from rad.report.tables import Table
from rad.rollout.fitting import features_for
from rad.rollout.workers import start_workers
from rad.storage import require_unused, write_versioned

VERSION = 1

_ERRORS = {"found": ("found", ".3f"), "metres": ("error, m", ".2f"), "degrees": ("error, °", ".1f")}


class Trust(NamedTuple):
    found: Summary
    """What trust.json holds."""
    sections: list[Section]


def trust(settings: TrustSettings) -> Trust:
    require_unused(out := settings.out)
    device, pack = pick_device(settings.device), open_suite(settings.suite)
    shared = settings.model_dump(include=set(EvalSettings.model_fields))
    source = features_for(EvalSettings(**shared), device)
    source.require(pack, np.arange(len(pack)))
    drives = settings.checkpoint or settings.features == "raster"
    views = (["exact"] * source.redrawn + ["warp"]) if drives else []
    evaluations = {view: Evaluation.of(EvalSettings(**shared | {"view": view})) for view in views}
    snapshot = evaluations["warp"].snapshot if drives else None
    observer = Observer(
        pack, snapshot.settings.encoder.grid if snapshot else Grid(), "warp", device, source
    )
    boxes = equivariance(observer, settings.decoder_steps, settings.seed)
    found: Summary = {"equivariance": boxes}
    sections, exhibits = [_boxes(boxes)], []
    if drives:
        with start_workers(settings) as workers:
            for view, evaluation in evaluations.items():
                evaluation.score(workers, out / view)
        mark_shown(out, [[out / view for view in views]])
        exhibits = [Exhibit.of(*(out / view for view in views), features=settings.features)]
        found |= compare_views({side.summary["view"]: side.rows for side in exhibits[0].sides})
        sections[:0] = _driving(exhibits[0], found)
    write_versioned(out / "trust.json", "trust", VERSION, found)
    keys = "checkpoint", "suite", "features", *(["traffic"] if drives else [])
    facts = {key: getattr(settings, key) for key in keys}
    write_report(out, "Trust in the warp", facts, sections, exhibits)
    return Trust(found, sections)


def _driving(exhibit: Exhibit, found: Summary) -> list[Section]:
    *exact, warp = exhibit.sides
    if exact:
        table = comparison_tables(found["exact_to_warp"], "exact", "warp")[0]
    else:
        table = evaluation_tables(warp.summary)[0]
    note = "" if exact else "Stored features cannot be drawn again, so there is no exact view."
    views = [side.summary["view"] for side in reversed(exhibit.sides)]
    lines = [
        [
            "{from:.0%} to {to:.0%}".format(**each) if each["from"] else "none",
            str(each["warp"]["clips"]),
            *(estimate(each[view], "collision_rate") for view in views),
        ]
        for each in found["by_blind_share"]
    ]
    header = ["cells with no source", "clips", *(f"CR, {view} (95%)" for view in views)]
    why = (
        "Clips are binned by their episode under the warp. Those far from the log differ in more "
        "than blindness, so only a gap between the views is the warp's own."
    )
    return [
        Section(f"Driving on {exhibit.title}", note, tables=[table]),
        Section(
            "Collisions by the share of cells with no source", why, tables=[Table(header, lines)]
        ),
    ]


def _boxes(rows: list[Summary]) -> Section:
    views = [view for view in ("warp", "exact") if view in rows[0]]
    header = ["ahead, left, turn", "boxes", "no source"]
    header += [f"{view}: {title}" for title, _ in _ERRORS.values() for view in views]
    lines = [
        [
            "{ahead:g} m, {left:g} m, {degrees:g}°".format(**row),
            str(row["boxes"]),
            formatted(row["blind_share"]),
            *(
                formatted(row[view][key], form=form)
                for key, (_, form) in _ERRORS.items()
                for view in views
            ),
        ]
        for row in rows
    ]
    turned = sorted(rows, key=lambda row: row["degrees"])
    charts = [
        Chart(
            title.capitalize(),
            "turn from the log, degrees (with the shifts in the table)",
            {
                view: Series(
                    [r["degrees"] for r in turned], np.array([r[view][key] for r in turned], float)
                )
                for view in views
            },
            from_zero=True,
        )
        for key, (title, _) in _ERRORS.items()
    ]
    note = (
        "A head that learned on unwarped features reads warped ones. "
        "A vehicle is found if a box is within 2 m of it."
    )
    return Section(
        "Boxes decoded from warped features",
        note,
        tables=[Table(header, lines)],
        plots=[plotted(charts)],
    )
