import numpy as np
import pytest

from tests.series.driving import ahead, poisson, rms, run, wave


def test_one_wild_hour_does_not_disturb_the_next_day():
    calm = poisson(wave(17))
    wild = calm.copy()
    wild[14 * 24 + 10] = 50_000
    disturbed, undisturbed = run(wild), run(calm)
    next_day = slice(15 * 24, None)
    for step in (0, 12):
        for field in ("mean", "high"):
            ratio = ahead(disturbed, field, step) / ahead(undisturbed, field, step)
            assert np.abs(ratio[next_day] - 1).max() < 0.1
    assert disturbed[-1].spike_threshold == pytest.approx(undisturbed[-1].spike_threshold, rel=0.05)


@pytest.mark.parametrize(
    ("name", "course"),
    [("tailing", [400, 200, 90]), ("fronting", [200, 400, 0]), ("split", [400, 0, 350])],
)
def test_the_shape_of_spikes_is_learned(name, course):
    rates = np.full(620, 20)
    onsets = np.cumsum(np.random.default_rng(1).integers(27, 45, 16))
    for onset in onsets:
        rates[onset : onset + 3] += course
    records = run(poisson(rates))
    after_onset = records[onsets[-1]]
    assert after_onset.spike_shape == name
    for step, size in zip(after_onset.steps[:2], course[1:], strict=True):
        assert size / 2 <= step.spike <= 1.2 * size + 40  # sixteen spikes do not outweigh all doubt
    assert after_onset.steps[0].usual < 30


def test_a_spike_that_comes_daily_becomes_a_season():
    rates = np.full(24 * 21, 5)
    rates[24 * 14 + 9 :: 24] = 300
    step = run(poisson(rates))[24 * 20 + 8].steps[0]
    assert step.mean > 200
    assert step.spike < 20


def test_a_traffic_surge_is_followed_but_not_called_usual():
    rates = wave(3, per_day=288)
    rates[-12:] *= 10
    step = run(poisson(rates), "traffic")[-1].steps[0]
    assert step.mean > 600
    assert step.usual < 150
    assert step.spike_probability > 0.8


def test_intervals_and_spike_chances_are_calibrated_on_overdispersed_counts():
    random = np.random.default_rng(0)
    rates = wave(70)
    counts = random.poisson(rates * random.gamma(16, 1 / 16, len(rates)))
    records = run(counts, series={"spike_above": 160})
    for step in (0, 23):
        made, actual = records[335 - step : -1 - step], counts[336:]
        covered = (ahead(made, "low", step) <= actual) & (actual <= ahead(made, "high", step))
        assert 0.87 <= covered.mean() <= 0.93
        chance, spiked = ahead(made, "spike_probability", step), actual > 160
        for band in (chance < 0.1, (chance >= 0.1) & (chance < 0.35), chance >= 0.35):
            assert chance[band].mean() == pytest.approx(spiked[band].mean(), abs=0.07)
        assert rms(ahead(made, step=step) - actual) < 1.08 * rms(rates[336:] - actual)


def test_the_fixed_threshold_is_for_uploads_only():
    settings = {"series": {"spike_above": 7}}
    assert run([100] * 3, **settings)[-1].spike_threshold == 7
    assert run([100] * 3, "traffic", **settings)[-1].spike_threshold > 100
