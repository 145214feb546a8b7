"""`rad eval`: score a policy, and report on it."""

from rad.evaluation.config import EvalSettings
from rad.evaluation.evaluate import Evaluation
from rad.evaluation.metrics import Summary
from rad.report.exhibits import BASELINE, Exhibit, shown_in
from rad.rollout.workers import start_workers
from rad.storage import require_unused

_FACTS = "checkpoint", "suite", "candidates", "latch", "view", "traffic", "features", "seed"


def evaluate(settings: EvalSettings) -> Summary:
    if out := settings.out:
        require_unused(out)
    evaluation = Evaluation.of(settings)
    with start_workers(settings) as workers:
        summary = evaluation.score(workers, out)
        if not (out and settings.report):
            return summary
        if settings.policy == "trained":
            baseline = Evaluation.of(settings.model_copy(update={"policy": "imitation"}))
            baseline.score(workers, out / BASELINE)

    from rad.report.page import write_report  # Matplotlib takes half a second to import
    from rad.report.sections import sections_of

    exhibit = Exhibit.of(*shown_in(out)[0], features=settings.features)
    facts = {key: summary[key] for key in _FACTS}
    if settings.checkpoint is None:
        facts["checkpoint"] = facts["checkpoint"] and "the bundled planner"
    title = f"Evaluation: {exhibit.sides[-1].label}"
    write_report(out, title, facts, sections_of(exhibit), [exhibit])
    return summary
