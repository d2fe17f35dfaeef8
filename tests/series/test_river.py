import numpy as np
import pytest
from river import evaluate, linear_model, metrics, time_series

from pagecast_models.series.forecaster import SeriesForecaster
from tests.series.driving import MONDAY, poisson, run, wave


@pytest.mark.parametrize(("step_s", "days"), [(300, 2.5), (3600, 10)])
def test_river_evaluates_it_and_it_beats_smoothing(step_s, days):
    per_day = 86_400 // step_s
    dataset = [({}, count) for count in poisson(wave(10, 500, per_day))[: int(days * per_day)]]
    ours, smoothing = (
        np.mean(evaluate.evaluate(dataset, model, metrics.MAE(), 12).get())
        for model in (SeriesForecaster(step_s, MONDAY).clone(), time_series.HoltWinters(0.5))
    )
    assert ours < 0.8 * smoothing


def test_gaps_no_data_and_bad_input():
    model = SeriesForecaster()
    assert model.forecast(2) == [0, 0]
    for count in [100] * 30 + [np.nan] * 5 + [100]:
        model.learn_one(count)
    assert model.forecast(3) == pytest.approx([100] * 3, rel=0.05)
    with pytest.raises(ValueError, match="not negative"):
        model.learn_one(-1)
    with pytest.raises(ValueError, match="horizon"):
        model.forecast(25)
    with pytest.raises(ValueError, match="step_s"):
        SeriesForecaster(step_s=60)


def test_one_river_model_learns_all_the_spike_examples(monkeypatch):
    learners, learn_one = [], linear_model.LogisticRegression.learn_one
    monkeypatch.setattr(
        linear_model.LogisticRegression,
        "learn_one",
        lambda self, x, y: learners.append(self) or learn_one(self, x, y),
    )
    run(poisson(wave(9)), series={"spike_above": 150})
    assert len(learners) > 20
    assert len(set(map(id, learners))) == 1
