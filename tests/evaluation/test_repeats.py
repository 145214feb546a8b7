import numpy as np
import pytest

from rad.evaluation.repeats import widened


def test_seeds_alone_give_students_interval_and_agreeing_seeds_add_nothing():
    assert widened(2, [2, 2], [1, 2, 3]) == pytest.approx(
        2 + 4.303 / 3**0.5 * np.array([-1, 1]), abs=1e-3
    )
    assert widened(2, [1, 4], [2, 2, 2]) == widened(2, [1, 4], [2]) == [1, 4]
    assert widened(2, None, [1, 3]) is None


@pytest.mark.parametrize("between", [0.0, 0.05, 0.3])
def test_intervals_cover_the_mean_over_scenes_and_seeds(between):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(600):
        values = rng.normal(size=200) + rng.normal(size=(3, 200)) / 2
        values += between * rng.normal(size=(3, 1))
        mean, error = values.mean(), 1.96 * values.mean(0).std() / 200**0.5
        low, high = widened(mean, [mean - error, mean + error], list(values.mean(1)))
        covered += low < 0 < high
    assert 0.88 < covered / 600 < 0.99
