import numpy as np
import pytest
from scipy.stats import nbinom

from pagecast_models.core.distributions import Dispersion, central_interval


@pytest.mark.parametrize(("clumping", "doubt"), [(1.01, 0), (1.3, 0.02), (3, 0.1), (8, 0)])
def test_bounds_are_the_negative_binomial_quantiles(clumping, doubt):
    mean = np.geomspace(1e-4, 3000, 300)
    ratio = clumping + doubt * mean
    exact = nbinom.ppf([[0.05], [0.95]], mean / (ratio - 1), 1 / ratio)
    assert (np.array(central_interval(mean, mean * ratio)) == exact).all()


def test_no_wrong_guess_is_taken_for_sure():
    rng = np.random.default_rng(0)
    mean, ratio = 10 ** rng.uniform(-2, 4, 20_000), 1 + 10 ** rng.uniform(-2.9, 1, 20_000)
    exact = nbinom.ppf([[0.05], [0.95]], mean / (ratio - 1), 1 / ratio)
    assert (np.array(central_interval(mean, mean * ratio)) == exact).all()


def test_nothing_expected():
    assert np.array(central_interval(np.zeros(1), np.zeros(1))).tolist() == [[0], [0]]


@pytest.mark.parametrize(("clumping", "doubt"), [(1.1, 0), (4, 0.001), (1.5, 0.2)])
def test_the_spread_is_learned(clumping, doubt):
    rng, dispersion, covered = np.random.default_rng(0), Dispersion(), []
    mean = np.geomspace(20, 2000, 40)
    ratio = clumping + doubt * mean
    for _ in range(400):
        actual = rng.negative_binomial(mean / (ratio - 1), 1 / ratio)
        low, high = central_interval(mean, dispersion.variance(mean))
        covered.append((low <= actual) & (actual <= high))
        dispersion.learn(mean, actual)
    assert 0.88 < np.mean(covered[200:]) < 0.93
