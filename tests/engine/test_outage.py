import numpy as np

from pagecast_models.stats.outage import OutageDetector


def in_outage_minutes(counts):
    detector = OutageDetector()
    return [n for n, count in enumerate(counts) if detector.observe(60 * n, int(count))]


def test_a_busy_site_is_in_outage_at_once_and_until_it_is_back():
    assert in_outage_minutes([500] * 60 + [0] * 30 + [500] * 5) == list(range(60, 90))


def test_a_quiet_bursty_site_is_never_in_outage():
    assert in_outage_minutes(20 * np.random.default_rng(0).poisson(0.3, 20_000)) == []


def test_a_nightly_silence_is_learned_after_one_night():
    day = [0] * 540 + [30] * 480 + [0] * 420
    assert max(in_outage_minutes(day * 5)) < 1440 + 540


def test_one_long_outage_does_not_excuse_the_next():
    counts = [50] * 600 + [0] * 4000 + [50] * 900 + [0] * 60
    assert in_outage_minutes(counts)[-60:] == list(range(5500, 5560))
