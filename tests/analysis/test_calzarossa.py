import numpy as np
import pytest
from scipy import signal
from statsmodels.tsa.statespace.sarimax import SARIMAX

from pagecast_models.baselines.calzarossa import spikes
from pagecast_models.baselines.calzarossa.arma import SeasonalArma
from pagecast_models.baselines.calzarossa.model import Fit
from pagecast_models.baselines.calzarossa.trigonometric import Trigonometric
from tests.analysis.histories import newsroom


def test_arma_recovers_its_coefficients_and_forecasts_as_statsmodels_does():
    ar = np.convolve([1, -0.7], [1, 0, 0, 0, 0, 0, -0.5])
    values = signal.lfilter([1, 0.3, 0.2], ar, np.random.default_rng(0).normal(size=4000))
    model = SeasonalArma.fit(values, 6)
    found = [model.ar, *model.ma, model.seasonal_ar]
    assert found == pytest.approx([0.7, 0.3, 0.2, 0.5], abs=0.05)

    peer = SARIMAX(values[:300], order=(1, 0, 2), seasonal_order=(1, 0, 0, 6)).filter([*found, 1])
    assert model.forecast(values, np.array([300]), 15)[0] == pytest.approx(peer.forecast(15))


def test_the_simplest_polynomial_has_the_planted_degree():
    angle = 2 * np.pi * np.arange(260) / 24
    values = 5 + np.sin(angle) + np.cos(3 * angle)
    fit = Trigonometric.simplest(values[:240], 24)
    assert fit.degree == 3
    assert fit(np.arange(240, 260)) == pytest.approx(values[240:])


def test_spikes_are_shaped_and_interpolated():
    counts = np.array([1, 9, 3, 9, 7, 6, 1, 6, 7, 9, 1, 9, 6, 9, 1.0])
    assert spikes.shapes(counts, counts > 5) == dict.fromkeys(spikes.SHAPES, 1)
    assert spikes.interpolate(counts, counts > 5)[:7].tolist() == [1, 2, 3, 2.5, 2, 1.5, 1]


def test_the_logistic_model_learns_that_a_rise_leads_to_a_spike():
    rng = np.random.default_rng(1)
    counts = rng.poisson(100, 2400).astype(float)
    starts = rng.choice(np.arange(10, 2390, 5), 60, replace=False)
    counts[starts - 1] += 30
    counts[starts] += 200
    model = spikes.SpikeModel.fit(counts, counts > 200, 24)
    calm, rising = model.probability(np.array([5, 5]), np.array([100, 135]), np.array([100, 100]))
    assert rising > 1.5 * calm


def test_no_forecast_sees_the_future():
    counts, origins = newsroom(weeks=3), np.array([400])
    fit = Fit.of(counts[:336], 24)
    changed = np.concatenate([counts[:400], counts[400:] + 1000])
    assert np.array_equal(fit.forecast(counts, origins, 24), fit.forecast(changed, origins, 24))
