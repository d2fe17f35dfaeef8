from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import mean_poisson_deviance

from pagecast_models.baselines.calzarossa.model import Calzarossa
from pagecast_models.baselines.next_page import FirstOrderMarkov, MostPopular
from pagecast_models.baselines.series import Naive, SeasonalNaive
from pagecast_models.baselines.smoothing import HoltWinters, Snarimax
from pagecast_models.baselines.visits import LastWindow, MovingAverages
from pagecast_models.core.measures import Errors, deviance, interval_score
from tests.analysis.histories import newsroom

SEASONAL = {
    "seasonal_naive": lambda: SeasonalNaive(168),
    "holt_winters": lambda: HoltWinters(168),
    "snarimax": lambda: Snarimax(168),
    "calzarossa": lambda: Calzarossa(24, np.arange(2000) % 168 >= 120),
}


def ids(*pages):
    return np.array(pages, np.uint64)


@pytest.mark.parametrize("make", [Naive, *SEASONAL.values()], ids=["naive", *SEASONAL])
@pytest.mark.parametrize("scale", [0, 0.1, 1e7])
def test_series_forecasts_stay_finite_on_wild_counts(make, scale):
    counts = np.floor(np.random.default_rng(0).pareto(1.2, 600) * scale)
    counts[[0, 1, 300, 301, 450]] = np.nan
    model = make()
    for step, count in enumerate(counts.tolist()):
        if step % 50 == 0:
            forecast = model.forecast(24)
            assert forecast.shape == (24,)
            assert np.all((forecast >= 0) & (forecast <= 3 * np.nanmax(counts) + 1))
        model.learn(count)


@pytest.mark.parametrize("name", SEASONAL)
def test_seasonal_models_follow_a_week_into_its_weekend(name):
    counts, model = newsroom(weeks=5), SEASONAL[name]()
    friday_noon = 4 * 168 + 108
    for count in counts[:friday_noon].tolist():
        model.learn(count)
    assert Errors.of(counts[friday_noon:][:24], model.forecast(24)).rmse < 13


def test_last_window_repeats_a_stretch_of_the_same_length():
    model = LastWindow()
    for minute in range(100):
        model.learn(ids(5, 9), np.array([minute, 1]))
    assert model.forecast(ids(9, 7, 5), 120).tolist() == [2, 0, 98 + 99]


def test_moving_averages_start_unbiased_and_halve_on_time():
    model = MovingAverages((300, 600))
    model.learn(ids(5), np.array([8]))
    assert model.forecast(ids(5, 6), 120) == pytest.approx(np.array([[16, 0], [16, 0]]))
    for minute in range(310):
        model.learn(ids(2, 5), np.array([1, 8 * (minute < 300)]))
    assert model.forecast(ids(5), 60)[:, 0] == pytest.approx([2, 4])


def test_a_crawl_does_not_push_out_a_busy_page():
    averages, markov = MovingAverages(max_pages=20), FirstOrderMarkov(max_links=20)
    for page in range(2, 500):
        averages.learn(ids(1, page), np.array([5, 1]))
        markov.learn(0, 1)
        markov.learn(page, page)
    assert len(averages.pages) <= 20 and len(markov.rankings) <= 20
    assert averages.busiest(1).tolist() == [1] and markov.forecast(0) == (1,)


def test_guesses_are_the_commonest_followers():
    rng = np.random.default_rng(1)
    markov, popular, seen = FirstOrderMarkov(), MostPopular(), Counter()
    for page, following in rng.integers(0, 6, (500, 2)).tolist():
        markov.learn(page, following)
        popular.learn(page, following)
        seen.update([(page, following), ("any", following)])
        for model, key in ((markov, page), (popular, "any")):
            best = sorted((n for (source, _), n in seen.items() if source == key), reverse=True)
            assert [seen[key, guess] for guess in model.forecast(page)] == best[:3]


def test_measures():
    actual, mean = np.array([0, 2, 10.0]), np.array([1, 4, 5.0])
    assert deviance(actual, mean, 60).mean() == pytest.approx(mean_poisson_deviance(actual, mean))
    assert interval_score(actual, np.ones(3), np.full(3, 8)) == pytest.approx([27, 7, 47])
    assert Errors.of(actual, mean) == Errors(2 / 3, 8 / 3, 75, 10, 10**0.5)
