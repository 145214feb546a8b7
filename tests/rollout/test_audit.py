import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import rad
from rad import RadError
from rad.bevwarp.state import logged_state
from rad.evaluation.recording import read_recording
from rad.evaluation.suites import open_suite
from rad.generator.diversity import diversity
from rad.rollout.audit import rank_correlation
from rad.rollout.quality import quality


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=20))
def test_rank_correlation_is_spearmans_with_ties(pairs):
    a, b = torch.tensor(pairs, dtype=torch.float32).T
    found = rank_correlation(a[None], b[None]).item()
    if a.std() == 0 or b.std() == 0:
        assert np.isnan(found)
    else:
        assert found == pytest.approx(spearmanr(a, b).statistic, abs=1e-5)


def straight(*ends):
    return np.array(ends, float)[:, None] * np.arange(1, 9)[:, None]


def test_diversity_by_hand():
    sets = [(3, 0), (4, 0), (5, 0)], [(1, 0), (-1, 0), (0, 1)], [(0, 0)] * 3
    found = diversity(np.array([straight(*each) for each in sets]))
    assert found == pytest.approx([(4 / 3) / 4, 1, 0])


def test_choosers_see_the_same_candidates_and_cannot_change_them(tmp_path, hazards):
    firsts = {}
    for chooser in ("discriminator", "confidence", "random", "oracle", "tests.policies:reversing"):
        out = tmp_path / chooser.partition(":")[0]
        rad.evaluate(out=out, suite=hazards, chooser=chooser, report=False)
        firsts[out.name] = episode = read_recording(out)[3]
        assert np.array_equal(episode.chosen, episode.scores.argmax(1))
    assert len({each.candidates[0].tobytes() for each in firsts.values()}) == 1
    assert np.array_equal(firsts["tests.policies"].scores[0], -firsts["confidence"].scores[0])


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"chooser": "tests.policies:one_score"}, r"shape \(24, 32\)"),
        ({"generator": "tests.policies:plans_alone"}, "must return a pair"),
        ({"chooser": "tests.policies:not_a_policy"}, "callable rad.Scorer"),
    ],
)
def test_a_bad_part_is_named(hazards, part, message):
    with pytest.raises(RadError, match=message):
        rad.evaluate(suite=hazards, **part)


def test_candidates_beyond_the_twentieth_change_no_measure_of_quality():
    pack = open_suite("safety-512")
    state = logged_state(pack, np.array([0]), 0)
    plans = np.array([straight(*((x / 4, 0) for x in range(32)))], np.float32)
    first, every = quality(pack, state, plans[:, :20]), quality(pack, state, plans)
    assert first["diversity"] == every["diversity"] != diversity(plans)
    assert (first["ranked"] == every["ranked"]).all()
