"""Forecasts from earlier days that, up to this time of day, went like today.

They catch what a linear remainder cannot: an unlisted holiday goes on like a weekend, and a day
in a busy season like the days of the last one.
"""

from functools import cache

import numpy as np

from pagecast_models.arrays import Floats, Ints
from pagecast_models.series.history import STEPS, History, PastDays

LEAD = 24  # steps before now that are compared
MIN_DAYS = 6
KRIGING_DAYS = 96
QUARTER_DAYS = 91
POWER = 0.75  # evens out the variance a little


def _fading(*half_lives: float) -> Floats:
    weights = 0.5 ** (np.arange(LEAD)[::-1, None] / np.array(half_lives))
    return np.asarray(weights / weights.sum(0))


LIKENESS = _fading(10)[:, 0]
LEVELS = _fading(0.5, 3, 12)
LEVEL_FLOORS = np.array([3, 2, 1])
SLOPE_PRIOR = np.array([0.3, 0.3, 0, 0.05])
SUMMARY = _fading(0.2, 2, 6, 20) * [1.7, 1, 1.4, 0.5]


def analog_forecasts(history: History, past: PastDays, profile: Floats) -> list[Floats]:
    """Four forecasts of the coming steps; each is `profile` while there are too few days."""
    rows = np.flatnonzero(past.seen[:, 0] & (past.index[:, 0] >= LEAD))
    if len(rows) < MIN_DAYS:
        return [profile] * 4
    origins = np.append(len(history), past.index[rows, 0])
    leads = history.clean[origins[:, None] + np.arange(-LEAD, 0)]  # today's comes first
    expected = past.profile[rows] * past.seen[rows]
    followed = past.clean[rows] * past.seen[rows]

    forecasts = []
    for weights in (_neighbours(past, rows, leads), _kriging(past, rows, leads, profile[0])):
        then = np.maximum(weights @ followed, 0)
        ratio = (then + 1) / (np.maximum(weights @ expected, 0.2 * profile) + 1)
        # As it was then, which suits the next steps; and in proportion, for another kind of day.
        forecasts += [np.where(np.arange(STEPS) < 6, then, profile), (profile + 1) * ratio - 1]
    return forecasts


def _neighbours(past: PastDays, rows: Ints, leads: Floats) -> Floats:
    """Weights of the most alike days, scaled by a local regression on how today differs."""
    roots = np.sqrt(leads + 1)
    distance = (roots[1:] - roots[0]) ** 2 @ LIKENESS
    weights = np.exp(-1.5 * distance / (np.partition(distance, 3)[3] + 1e-3))
    weights *= (1 + 3 * past.same_weekday[rows, 0]) * (0.1 + past.same_kind[rows, 0])
    weights /= 5 + past.age[rows]
    weights /= weights.sum()

    levels = np.log(np.column_stack((leads @ LEVELS + LEVEL_FLOORS, leads[:, 0] + 20)))
    levels -= weights @ levels[1:]
    today, days = levels[0], levels[1:]
    counts = past.clean[rows, 0]
    mean = weights @ counts
    unexplained = (counts - mean) / (mean + 3) - days @ SLOPE_PRIOR
    weighted = days.T * weights
    slopes = np.linalg.solve(weighted @ days + 0.02 * np.eye(len(today)), weighted @ unexplained)
    scaled: Floats = weights * np.exp(min(max(today @ (SLOPE_PRIOR + slopes), -2), 1))
    return scaled


def _kriging(past: PastDays, rows: Ints, leads: Floats, profile: float) -> Floats:
    """Weights from a Gaussian process over days of today's kind, near in shape or in date."""
    weights = np.zeros(len(rows))
    chosen = np.flatnonzero(past.same_kind[rows, 0])[:KRIGING_DAYS]
    if len(chosen) < 2:
        chosen = np.arange(len(rows))[:KRIGING_DAYS]
    ages = np.append(0, past.age[rows[chosen]])
    values = (leads[np.append(0, chosen + 1)] + 1) ** POWER
    profiles = (np.append(profile, past.profile[rows[chosen], 0]) + 1) ** POWER
    points = np.column_stack((values @ SUMMARY, 0.15 * values[:, 0], 0.3 * profiles))
    points -= points[1:].mean(0)
    points /= np.sqrt((points[1:] ** 2).sum() / len(chosen) + 0.1)

    products = points @ points.T
    norms = products.diagonal()
    distances = np.sqrt(np.abs(norms + norms[:, None] - 2 * products))
    covariance = 0.4 * products + np.exp(distances / -6) + _by_date().take(ages - ages[:, None])
    covariance.flat[:: len(ages) + 1] += 0.15 * (1 + ages / 100)
    found = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    weights[chosen] = found + (1 - found.sum()) / len(chosen)
    return weights


@cache
def _by_date() -> Floats:
    """The covariance of two days by their distance: neighbours, weeks and business quarters."""
    days = np.abs(np.fft.fftfreq(512, 1 / 512))  # 0, 1, 2, ... 2, 1: negative distances index too
    off_quarter = np.abs((days + QUARTER_DAYS // 2) % QUARTER_DAYS - QUARTER_DAYS // 2)
    alike = np.exp(-days / 8) + (days % 7 == 0) + np.exp(-off_quarter / 5)
    return np.asarray(1 + 0.04 * alike)
