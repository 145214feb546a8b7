import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rad.discriminator.config import GrpoSettings
from rad.discriminator.grpo import adapt_entropy, group_advantages, grpo_terms


def test_advantages_and_the_filter_by_hand():
    advantages, kept = group_advantages(
        np.array([[1.0, 1, 3, 3], [0.5] * 4, [0, 0, 0, 0.01]]), 0.02
    )
    assert advantages.tolist() == [[-1, -1, 1, 1], [0] * 4, [0] * 4]
    assert kept.tolist() == [True, False, False]


@given(arrays(float, (5, 4), elements=st.floats(-3, 3)))
def test_advantages_are_standardised_even_with_the_filter_off(rewards):
    advantages, kept = group_advantages(rewards, 0.0)
    np.testing.assert_allclose(advantages.mean(axis=1), 0, atol=1e-5)
    np.testing.assert_allclose(advantages.std(axis=1), kept, atol=1e-5)


def test_the_clipped_objective_by_hand():
    logits = torch.tensor([[0.75, 0.25]] * 4).log().requires_grad_()
    # The ratios are 1.5, 1.5, 0.5 and 0.5.
    chosen = torch.tensor([0, 0, 1, 1])
    old = torch.full((4,), 0.5).log()
    advantage = torch.tensor([1.0, -1, 1, -1])
    terms = grpo_terms(logits, chosen, old, advantage, 0.2, 0.0)
    assert terms["loss"].item() == pytest.approx(-(1.2 - 1.5 + 0.5 - 0.8) / 4)
    assert terms["clip_fraction"] == 1
    terms["loss"].backward()
    assert (logits.grad.abs().sum(1) > 0).tolist() == [False, True, True, False]

    entropy = -(0.75 * math.log2(0.75) + 0.25 * math.log2(0.25))
    with_bonus = grpo_terms(logits, chosen, old, advantage, 0.2, 0.1)["loss"]
    assert (terms["loss"] - with_bonus).item() == pytest.approx(0.1 * entropy)


def test_saturated_scores_give_a_finite_gradient():
    logits = torch.tensor([[1e4, -1e4, 0.0]] * 2, requires_grad=True)
    grpo_terms(
        logits, torch.tensor([0, 1]), torch.tensor([0.0, -3]), torch.tensor([1.0, -1]), 0.2, 0.1
    )["loss"].backward()
    assert logits.grad.isfinite().all()


def test_the_entropy_bonus_applies_and_adapts_only_under_its_target():
    settings = GrpoSettings(target_entropy=0.4, entropy_rate=0.5)
    assert adapt_entropy(-2.0, 0.5, settings) == (0.0, -2.0)
    assert adapt_entropy(-2.0, 0.2, settings) == pytest.approx((math.exp(-2), -1.9))
