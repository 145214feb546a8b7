"""The report of a training run."""

from pathlib import Path
from typing import Any

from rad.report.curves import read_curves
from rad.report.exhibits import Exhibit, shown_in
from rad.report.page import Section, write_report
from rad.report.plots import Chart, plotted
from rad.report.sections import sections_of
from rad.report.summaries import headline_table

_GRADIENT, _ENVIRONMENT = "gradient steps", "environment steps"
_CHARTS = (
    ("Pre-training loss", _GRADIENT, "pretrain/", "loss"),
    ("Pre-training: validation CR", _GRADIENT, "pretrain_validation/", "collision_rate"),
    ("Pre-training: validation reward", _GRADIENT, "pretrain_validation/", "reward"),
    ("Control: validation CR", _GRADIENT, "control_validation/", "collision_rate"),
    ("Control: validation reward", _GRADIENT, "control_validation/", "reward"),
    ("Refining: reward of chains", _GRADIENT, "refine/", "reward"),
    ("Refining: validation CR", _GRADIENT, "refine_validation/", "collision_rate"),
    ("Ranking: PDMS of the choice", _GRADIENT, "ranking/", "pdms"),
    ("Ranking: validation CR", _GRADIENT, "ranking_validation/", "collision_rate"),
    ("RL: validation score, 2·Safety@1 + EP@1.0", _ENVIRONMENT, "rl_validation/", "score"),
    ("RL: validation CR", _ENVIRONMENT, "rl_validation/", "collision_rate"),
    ("RL: validation reward", _ENVIRONMENT, "rl_validation/", "reward"),
    ("Reward of rollouts", _ENVIRONMENT, "rollouts/", "reward"),
    ("Entropy of the choice", _ENVIRONMENT, "rollouts/", "entropy"),
    ("Share of clips filtered", _ENVIRONMENT, "rollouts/", "clips_filtered"),
)


def report_training(out: Path, facts: dict[str, Any], on_validation: bool) -> None:
    exhibits = [Exhibit.of(*sides, features=facts["features"]) for sides in shown_in(out)]
    curves = read_curves(out)
    charts = [
        Chart(title, unit, series)
        for title, unit, start, end in _CHARTS
        if (
            series := {
                tag.split("/")[1]: curve
                for tag, curve in curves.items()
                if tag.startswith(start) and tag.endswith(f"/{end}")
            }
        )
    ]
    summaries = {
        f"{each.title}: {side.label}": side.summary for each in exhibits for side in each.sides
    }
    note = "These are the validation clips, which chose the weights." * on_validation
    sections = [
        Section("Headline", note, tables=[headline_table(summaries)]),
        *([Section("Training", plots=[plotted(charts)])] if charts else []),
        *(section for each in exhibits for section in sections_of(each)),
    ]
    write_report(out, f"Training run {out.absolute().name}", facts, sections, exhibits)
