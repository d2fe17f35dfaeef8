from math import log

import numpy as np
import pytest
from scipy.linalg import expm

from pagecast_models.baselines.huang import Chain, Clicks, Huang, Views, error_rate, leave_rate

# The paper's Table 2, a column a source page: int(P x N), and what happened.
PREDICTED = "7027003100 2100421200 0502010100 0000000100 1000000000 0000000000"
ACTUAL = "6013103102 2010211310 0601000010 0010012101 0000000000 0021000000"


def views(*rows):
    time, visitor, page = zip(*rows, strict=True)
    return Views(np.array(time, float), np.array(visitor, np.uint64), np.array(page, np.uint64))


def wandering(seed, count=600):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.integers(0, 20, count))
    return views(*zip(times, rng.integers(0, 9, count), rng.integers(1, 7, count), strict=True))


def test_table_2_gives_the_papers_error_rate():
    predicted, actual = (np.array([*row.replace(" ", "")], int) for row in (PREDICTED, ACTUAL))
    assert (predicted.sum(), actual.sum()) == (43, 45)
    assert error_rate(predicted, actual) == pytest.approx(0.344, abs=0.0005)


def test_a_repeated_page_or_a_long_gap_starts_a_session():
    clicks = Clicks.of(
        views((0, 1, 7), (5, 2, 9), (10, 1, 7), (14, 1, 8), (1814, 1, 9), (3615, 1, 7))
    )
    moves = zip(clicks.source, clicks.target, clicks.dwell_s, strict=True)
    assert list(moves) == [(7, 8, 4), (8, 9, 1800)]


def test_the_leave_rate_is_the_mean_over_all_stays_but_the_longest():
    expected = (-log(3 / 4) / 10 - log(1 / 4) / 20) / 2
    assert leave_rate(np.array([20, 10, 90, 20.0])) == pytest.approx(expected)
    stays = np.random.default_rng(0).exponential(50, 20_000)
    assert leave_rate(stays) == pytest.approx(1 / 50, rel=0.05)
    assert leave_rate(np.zeros(3)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_power_approaches_the_matrix_exponential(seed):
    chain = Chain.fit(Clicks.of(wandering(seed)))
    assert chain.rates.sum(axis=1) == pytest.approx(0)
    for t_s in (10, 600):
        assert chain.probabilities(t_s) == pytest.approx(expm(chain.rates * t_s), abs=2e-3)


def test_counts_are_rounded_down_for_each_source():
    # Five visitors go from page 1 to page 2, and the rate is 0.1 a second.
    model = Huang()
    model.learn(views(*((time, v, page) for v in range(5) for time, page in ((0, 1), (10, 2)))))
    pages = np.array([1, 2, 3], np.uint64)
    assert model.forecast(pages, 10).tolist() == [0, 3, 0]  # 5 (1 - 1/e) is 3.16
    assert model.chain.next_page(1) == (2, 3)
    model.learn(views((20, 9, 1)))
    assert model.forecast(pages, 10, live=True) == pytest.approx([0, 0.632, 0], abs=0.002)
