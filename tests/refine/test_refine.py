import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rad.bevwarp.pdms import Score
from rad.physics.plans import TIMES
from rad.refine.chains import explored, log_probability, reinforce, standardised
from rad.refine.config import RefineSettings
from rad.refine.diver import rewards_of
from rad.refine.v2 import adaptive_imitation, truncated


def test_multiplicative_noise_stretches_a_whole_plan_and_additive_moves_each_point():
    mean = 1 + torch.rand(1, 4000, 8, 2)

    def noisy(**settings):
        return explored(mean, RefineSettings(**settings), torch.Generator())

    factors = noisy() / mean
    assert (factors - factors[:, :, :1]).abs().max() < 1e-5
    np.testing.assert_allclose(np.cov(factors[0, :, 0].T) / 0.04**2, np.eye(2), atol=0.1)
    moves = (noisy(noise="additive") - mean)[0].flatten(1)
    np.testing.assert_allclose(np.cov(moves.T) / 0.04**2, np.eye(16), atol=0.1)


@pytest.mark.parametrize(("spread", "sigma"), [(0.04, 0.1), (0.3, 0.3)])
def test_a_step_is_taken_as_gaussian_and_no_narrower_than_a_tenth(spread, sigma):
    sample, mean = torch.randn(2, 2, 3, 8, 2)
    expected = torch.distributions.Normal(mean, sigma).log_prob(sample).sum((2, 3))
    torch.testing.assert_close(log_probability(sample, mean, spread), expected)


def test_advantages_within_anchors_and_across_them_by_hand():
    rewards = np.array([[0.1, 0.8, 0.5, 0.3, 0.6, 0.5]])  # three anchors, twice over
    assert standardised(rewards, RefineSettings(group=2))[0] == pytest.approx([-1, 1, 0, 1, -1, 0])
    across = standardised(rewards, RefineSettings(group=2, intra_anchor=False))
    assert across == pytest.approx((rewards - rewards.mean()) / rewards.std())


@given(st.integers(0, 1000))
def test_how_good_an_anchor_is_does_not_change_its_advantages(seed):
    rng, settings = np.random.default_rng(seed), RefineSettings()
    rewards, worth = rng.random((3, 4 * 5)), np.tile(rng.random((3, 5)), 4)
    assert standardised(rewards + worth, settings) == pytest.approx(standardised(rewards, settings))


def test_truncation_by_hand():
    advantages, rewards = np.array([[1.5, 0.5, 1.0, -0.7, 1.2]]), np.array([[9, 8, 7, 9, 9]]) / 10
    unsafe = np.array([[False, False, False, False, True]])
    found = truncated(advantages, rewards, np.array([[0.8]]), unsafe)
    assert found.tolist() == [[1.5, 0.5, 0, 0, -1]]


def test_reinforce_discounts_early_steps_and_counts_only_chains_with_an_advantage():
    log_probabilities = torch.randn(2, 3, 2, requires_grad=True)
    reinforce(log_probabilities, np.array([[2.0, 0, -1], [0, 0, 0]]), 0.8).backward()
    # A mean over 2 scenes, 2 steps and, in the first scene, 2 chains.
    expected = [[(-1.6, -2), (0, 0), (0.8, 1)], [(0, 0)] * 3]
    np.testing.assert_allclose(log_probabilities.grad * 8, expected, atol=1e-6)


def test_imitation_counts_a_tenth_where_any_chain_gains():
    errors = torch.tensor([3.0, -5.0])[:, None, None, None].repeat(4, 1, 2, 8, 2)
    errors[..., 6:, :] = 99
    logged = (torch.arange(8) < 6).expand(2, -1)
    found = adaptive_imitation(errors, logged, np.array([[0.3, -1], [0, -1]]))
    assert found.item() == pytest.approx((0.1 * 3 + 5) / 2)


def test_divers_rewards_by_hand():
    def straight(*speeds):
        return np.array([[np.column_stack([speed * TIMES, 0 * TIMES]) for speed in speeds]])

    scores = np.ones((1, 4, len(Score)))
    scores[0, 0, [Score.CLEARANCE, Score.COMFORT, Score.PROGRESS]] = 0.75, 0, 0.8
    rewards = rewards_of(straight(8, 12, 10, 10), scores, straight(10)[0], group=2)
    assert rewards.diversity[0] == pytest.approx([0.4, 0.4, 0, 0])
    assert rewards.consistency[0] == pytest.approx([-0.4, -0.4, 0, 0])
    assert rewards.total[0, [0, 2]] == pytest.approx([0.16 - 0.075 + 0 + 0.08 - 0.04, 0.2 + 0.1])
