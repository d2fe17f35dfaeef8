import numpy as np
import pytest
from scipy.stats import nbinom

from pagecast_models.core.distributions import chance_above
from pagecast_models.core.ridge import Ridge


def test_ridge_in_batches_is_weighted_least_squares_with_the_past_decayed():
    rng = np.random.default_rng(0)
    x, y, weight = rng.normal(size=(2, 30, 3)), rng.normal(size=(2, 30)), rng.random((2, 30))
    penalty, prior = np.array([1.0, 4, 9]), np.array([0.5, 0, -1])
    ridge = Ridge.of(3, regressions=(2,))
    ridge.learn(x[:, :10], y[:, :10], weight[:, :10])
    ridge.learn(x[:, 10:], y[:, 10:], weight[:, 10:], kept=0.25)
    weight[:, :10] *= 0.25
    for found, rows, targets, root in zip(
        ridge.solve(penalty, prior), x, y, np.sqrt(weight), strict=True
    ):
        design = np.vstack([rows * root[:, None], np.diag(penalty**0.5)])
        wanted = np.linalg.lstsq(design, np.append(targets * root, penalty**0.5 * prior))[0]
        assert found == pytest.approx(wanted)


@pytest.mark.parametrize("level", [-1, 0, 2.5, 40])
def test_the_chance_above_a_level_is_the_negative_binomial_tail(level):
    mean = np.array([0.2, 3, 30])
    variance = mean * np.array([1.5, 4, 10])
    tail = nbinom.sf(level, mean**2 / (variance - mean), mean / variance)
    assert chance_above(level, mean, variance) == pytest.approx(tail)
