"""Scorers that predict PDMS in open loop: ResAD's ranker, and DiffusionDriveV2's selector."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from rad.bevwarp.pdms import PDMS_SCORES, Score, pdms
from rad.discriminator.trunk import Trunk
from rad.perception.config import EncoderSettings
from rad.perception.layers import CrossAttention, Readout, mlp
from rad.perception.percept import Percept

SHORTLIST = 32

_LIKENESS = 0.02  # ours: the weight of the ranker's imitation head in its choice
_MARGIN = 0.05
_FLOOR = 1e-4

Subscores = Float[Tensor, "batch plan 5"]


class Ranking(NamedTuple):
    logits: Float[Tensor, "batch plan"]
    subscores: Subscores
    """The log-odds of each."""
    likeness: Float[Tensor, "batch plan"]
    """The log-probability that it is the nearest to the expert's plan."""


class Selection(NamedTuple):
    logits: Float[Tensor, "batch plan"]
    coarse: Subscores
    shortlist: Int[Tensor, "batch kept"]
    fine: Float[Tensor, "batch kept 5"]


def _log_pdms(subscores: Subscores) -> Float[Tensor, "batch plan"]:
    return (pdms(subscores.sigmoid()) + _FLOOR).log()


class Ranker(Trunk):
    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__(settings)
        self.head = Readout(settings.width, PDMS_SCORES + 1)

    def forward(self, percept: Percept, plans: Tensor, confidence: Tensor) -> Ranking:
        out = self.head(self.describe(percept, plans, confidence))
        subscores, likeness = out[..., 1:], out[..., 0].log_softmax(1)
        return Ranking(_log_pdms(subscores) + _LIKENESS * likeness, subscores, likeness)


class Selector(Trunk):
    """The fine stage lets the best of the coarse stage attend to one another."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__(settings)
        width = settings.width
        self.coarse, self.fine = Readout(width, PDMS_SCORES), Readout(width, PDMS_SCORES)
        self.rivals, self.norm = CrossAttention(width, settings.heads), nn.LayerNorm(width)
        self.refine = mlp(width, 2 * width, width)

    def forward(self, percept: Percept, plans: Tensor, confidence: Tensor) -> Selection:
        described = self.describe(percept, plans, confidence)
        coarse = self.coarse(described)
        logits = _log_pdms(coarse)
        shortlist = logits.topk(min(SHORTLIST, logits.shape[1])).indices
        kept = described.take_along_dim(shortlist[..., None], dim=1)
        kept = self.norm(kept + self.rivals(kept, self.rivals.remember(kept)))
        fine = self.fine(kept + self.refine(kept))
        behind = logits + _log_pdms(torch.full_like(coarse, -torch.inf)) - 1
        return Selection(behind.scatter(1, shortlist, _log_pdms(fine)), coarse, shortlist, fine)


def _subscore_loss(predicted: Subscores, true: Subscores) -> Tensor:
    return PDMS_SCORES * F.binary_cross_entropy_with_logits(predicted, true)


def margin_rank(
    predicted: Float[Tensor, "batch plan"], true: Float[Tensor, "batch plan"]
) -> Tensor:
    """The mean hinge over the pairs that truly differ."""
    better = true[:, :, None] > true[:, None]
    hinge = (_MARGIN - (predicted[:, :, None] - predicted[:, None])).relu()
    return (hinge * better).sum() / better.sum().clamp(min=1)


def ranker_terms(
    ranking: Ranking,
    true: Subscores,
    errors: Float[Tensor, "batch plan 8 2"],
    logged: Bool[Tensor, "batch 8"],
) -> dict[str, Tensor]:
    """BCE on the sub-scores, and cross-entropy to softmax(-|expert - plan|^2)."""
    target = (-(errors.square().sum(-1) * logged[:, None]).sum(-1)).softmax(1)
    subscores, likeness = _subscore_loss(ranking.subscores, true), -(target * ranking.likeness)
    terms = {"subscores": subscores, "likeness": likeness.sum(1).mean()}
    return {"loss": terms["subscores"] + terms["likeness"], **terms}


def selector_terms(selection: Selection, true: Subscores) -> dict[str, Tensor]:
    """In each stage, BCE on the sub-scores and a margin-rank loss on progress."""
    kept, terms = true.take_along_dim(selection.shortlist[..., None], dim=1), {}
    for stage, predicted, wanted in (
        ("coarse", selection.coarse, true),
        ("fine", selection.fine, kept),
    ):
        terms[stage] = _subscore_loss(predicted, wanted)
        progress = predicted[..., Score.PROGRESS].sigmoid(), wanted[..., Score.PROGRESS]
        terms[f"{stage}_rank"] = margin_rank(*progress)
    return {"loss": torch.stack([*terms.values()]).sum(), **terms}
