import numpy as np
import pytest
import torch

from rad.bevwarp.pdms import pdms
from rad.bevwarp.state import logged_state
from rad.discriminator.rankers import (
    Ranking,
    Selection,
    Selector,
    margin_rank,
    ranker_terms,
    selector_terms,
)
from rad.perception.config import EncoderSettings
from tests.worlds import observer


def test_the_margin_rank_loss_by_hand():
    """Of the five pairs that differ, two are the wrong way round and one is too close."""
    true, predicted = torch.tensor([[[0.9, 0.5, 0.5, 0.1]], [[0.6, 0.58, 0.2, 0.65]]])
    found = margin_rank(predicted, true)
    assert found.item() == pytest.approx((0.03 + 0 + 0.10 + 0.12 + 0.50) / 5)
    assert margin_rank(predicted, torch.ones(1, 4)) == 0


def test_the_rankers_losses_by_hand():
    errors, logged = torch.zeros(1, 2, 8, 2), torch.arange(8)[None] < 7
    errors[0, 1, 0, 0], errors[0, 0, 7] = np.sqrt(np.log(3)), 50  # a target of 3/4 and 1/4
    ranking = Ranking(None, torch.full((1, 2, 5), np.log(4)), torch.tensor([[0.9, 0.1]]).log())
    terms = ranker_terms(ranking, torch.ones(1, 2, 5), errors, logged)
    assert terms["likeness"].item() == pytest.approx(-0.75 * np.log(0.9) - 0.25 * np.log(0.1))
    assert terms["subscores"].item() == pytest.approx(-5 * np.log(0.8))


def test_the_selectors_fine_stage_is_judged_on_its_shortlist():
    true = torch.tensor([0.0, 1, 0])[None, :, None].expand(1, 3, 5)
    fine = torch.tensor([np.log(4), -np.log(4)]).float()[None, :, None].expand(1, 2, 5)
    terms = selector_terms(
        Selection(None, torch.zeros(1, 3, 5), torch.tensor([[1, 2]]), fine), true
    )
    expected = {"coarse": 5 * np.log(2), "coarse_rank": 0.05, "fine": -5 * np.log(0.8)}
    assert {name: each.item() for name, each in terms.items()} == pytest.approx(
        {**expected, "fine_rank": 0, "loss": sum(expected.values())}
    )


def test_the_selector_chooses_among_the_coarse_stages_best(hazards):
    torch.manual_seed(0)
    selector = Selector(EncoderSettings())
    selector.fine.bias.data -= 50  # however little it thinks of them
    seen = observer(hazards).observe(logged_state(hazards, np.arange(3)))
    found = selector(
        selector.encoder.perceive(seen), 9 * torch.randn(3, 50, 8, 2), torch.zeros(3, 50)
    )
    best = pdms(found.coarse.sigmoid()).topk(32).indices
    assert torch.equal(found.logits.topk(32).indices.sort().values, best.sort().values)
