"""`rad compare`: paired differences between two evaluations of the same clips."""

import numpy as np

from rad.errors import RadError
from rad.evaluation.config import SUITE_NAMES, CompareSettings
from rad.evaluation.intervals import contrast
from rad.evaluation.metrics import Summary
from rad.evaluation.results import read_rows, read_summary
from rad.rollout.config import DrivingSettings

_SETTINGS = "suite", "checkpoint", "policy", "chooser", "generator", *DrivingSettings.model_fields


def compare(settings: CompareSettings) -> Summary:
    a, b = read_rows(settings.a), read_rows(settings.b)
    first, second = read_summary(settings.a), read_summary(settings.b)
    if not np.array_equal(a["clip"], b["clip"]) or source_of(first) != source_of(second):
        raise RadError(
            f"{settings.a} and {settings.b} hold different clips: {first['clips']} of "
            f"{first['suite']}, and {second['clips']} of {second['suite']}. "
            "Evaluate both on one suite."
        )
    how = {key: [first[key], second[key]] for key in (*_SETTINGS, "seed")}
    return {"settings": how, **contrast(a, b)}


def source_of(summary: Summary) -> str:
    """A built-in suite goes by its name, since its last bits may differ between machines."""
    return summary["suite" if summary["suite"] in SUITE_NAMES else "suite_fingerprint"]
