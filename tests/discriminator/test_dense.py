import math

import pytest
import torch

from rad.bevwarp.counterfactuals import SPANS, Event
from rad.discriminator.config import Costs
from rad.discriminator.dense import Judgement, Labels, dense_terms, utility

COSTS = Costs(contact=1, offroad=0.5, progress=0.01, discount=1, temperature=0.1)


def labels(decisions, plans):
    shape = (decisions, plans, SPANS)
    return Labels(torch.zeros(*shape, len(Event)), torch.zeros(shape), torch.ones(shape))


def undecided(truth):
    parts = truth.off_pace[..., 0], truth.events, truth.off_pace
    return Judgement(*(torch.zeros_like(part).requires_grad_() for part in parts))


def test_utility_by_hand():
    events, off_pace, _ = labels(1, 3)
    events[0, 0, 3:, Event.CONTACT] = events[0, 1, 0, Event.OFFROAD] = 1
    off_pace[0, 2] = 4
    assert utility(events, off_pace, COSTS)[0].tolist() == pytest.approx([-0.4, -0.1, -0.04])
    sooner_counts_more = COSTS.model_copy(update={"discount": 0.5})
    assert utility(events, off_pace, sooner_counts_more)[0, 0] == pytest.approx(-3 / 31)


def test_the_loss_by_hand():
    truth = labels(1, 2)
    truth.events[0, 0, :, Event.CONTACT] = 1
    truth.off_pace[0, 1] = 10
    terms = dense_terms(undecided(truth), truth, COSTS, 2.0)
    assert (terms["regret"].item(), terms["pace"].item()) == pytest.approx((0.45, 1))
    choice = 0.45 - 0.1 * math.log(2)
    assert terms["loss"].item() == pytest.approx(len(Event) * math.log(2) + 1 + 2 * choice)


def test_spans_past_the_log_teach_nothing():
    truth = labels(2, 3)
    truth.logged[0, :, 2:] = truth.logged[1] = 0
    judged = undecided(truth)
    judged.logits.data[:, 0] = 1
    dense_terms(judged, truth, COSTS, 1.0)["loss"].backward()
    assert torch.equal(judged.events.grad.any(-1), truth.logged > 0)
    assert judged.logits.grad.any(-1).tolist() == [True, False]


def test_the_choice_follows_expected_utility_and_not_hindsight():
    """A gamble is best nine times in ten, and crashes the tenth. The cautious plan loses 2 m."""
    truth = labels(10, 2)
    truth.events[0, 0, :, Event.CONTACT] = 1
    truth.off_pace[:, 1] = 2
    logits = torch.zeros(2, requires_grad=True)
    optimiser = torch.optim.SGD([logits], 10.0)
    for _ in range(100):
        optimiser.zero_grad()
        judged = undecided(truth)._replace(logits=logits.expand(10, -1))
        dense_terms(judged, truth, COSTS, 1.0)["loss"].backward()
        optimiser.step()
    assert logits.diff().item() == pytest.approx((0.1 - 0.02) / 0.1, abs=0.01)
