"""The autoscaling backtest, on simulated traffic."""

import numpy as np
import pytest

from pagecast_models.core.measures import OVERLOAD, headroom
from tests.analysis.histories import as_json, write_counts


def test_headroom_is_the_least_factor_that_serves_enough():
    rng = np.random.default_rng(0)
    actual, plan = rng.gamma(5, 20, 500), rng.uniform(50, 150, 500)
    short = np.maximum(actual - headroom(actual, plan) * plan, 0).sum()
    assert short == pytest.approx(OVERLOAD * actual.sum())


def test_a_daily_rush_needs_less_spare_capacity_than_a_reactive_rule(tmp_path):
    hour = np.arange(5 * 1440) // 60 % 24
    counts = np.random.default_rng(0).poisson(np.where((hour >= 9) & (hour < 12), 900, 200))
    path = write_counts(tmp_path / "t.csv", counts, step_s=60)
    found = as_json("backtest", "--traffic", path, "--only", "scaling")
    score = found["scaling"]
    # Each morning, three steps of 4,500 requests meet capacity that was ordered for 1,000 / 0.7.
    assert score["reactive"]["overload"] == pytest.approx(3 * 3071 / 414_000, rel=0.1)
    assert score["pagecast"]["overload"] < score["reactive"]["overload"] / 2
    assert score["pagecast_tuned"]["overload"] == pytest.approx(OVERLOAD)
    assert score["pagecast_tuned"]["spare"] < score["reactive_tuned"]["spare"]
    assert [verdict["part"] for verdict in found["verdicts"]] == ["Autoscaling"]
