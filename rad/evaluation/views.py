"""How results under the warp compare with those under the exact view."""

import itertools

from rad.evaluation.intervals import contrast, described
from rad.evaluation.metrics import Rows, Summary, subset

_BLIND = 0, 1e-9, 0.02, 0.1, 0.3, 1.01  # the edges of the bins


def compare_views(views: dict[str, Rows]) -> Summary:
    """`views` has "warp", and "exact" if the features can be drawn again."""
    blind = views["warp"]["blind_share"]
    bins = [
        {"from": low, "to": min(high, 1)}
        | {view: described(subset(rows, inside)) for view, rows in views.items()}
        for low, high in itertools.pairwise(_BLIND)
        if (inside := (low <= blind) & (blind < high)).any()
    ]
    paired = {"exact_to_warp": contrast(views["exact"], views["warp"])} if "exact" in views else {}
    return {**paired, "by_blind_share": bins}
