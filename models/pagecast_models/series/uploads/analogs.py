"""Forecasts from earlier days that, up to this time of day, went like today.

They catch what a linear remainder cannot: an unlisted holiday goes on like a weekend, and a day
in a busy season like the days of the last one.
"""

from functools import cache

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.ridge import Ridge
from pagecast_models.series.uploads.hours import DAYS, Hours, PastDays

LEAD = 24  # steps before now that are compared
BEFORE = np.arange(-LEAD, 0)
NEAR = 6  # steps
MIN_DAYS = 6
KRIGING_DAYS = 96
QUARTER_DAYS = 91


def _fading(*half_lives: float) -> Floats:
    weights = decay(np.arange(LEAD)[::-1, None], np.array(half_lives))
    return np.asarray(weights / weights.sum(0))


LIKENESS = _fading(10)[:, 0]
YESTERDAY = np.eye(LEAD)[0]  # the step a day before the next
LEVELS = np.column_stack((_fading(0.5, 3, 12), YESTERDAY))
LEVEL_FLOORS = np.array([3, 2, 1, 20])
SLOPE_PRIOR = np.array([0.3, 0.3, 0, 0.05])
SUMMARY = np.column_stack((_fading(0.2, 2, 6, 20), YESTERDAY)) * [1.7, 1, 1.4, 0.5, 0.15]


def analog_forecasts(history: Hours, past: PastDays, profile: Floats) -> Floats:
    """Four forecasts (rows) of the coming steps; each is `profile` while days are too few."""
    rows = (past.seen[:, 0] & (past.index[:, 0] >= LEAD)).nonzero()[0]
    if len(rows) < MIN_DAYS:
        return profile * np.ones((4, 1))
    origins = np.concatenate(((len(history),), past.index[rows, 0]))
    leads = history.clean.take(origins[:, None] + BEFORE)  # today's comes first
    weights = np.zeros((2, len(past.age)))
    weights[0, rows] = _neighbours(past, rows, leads)
    weights[1, rows] = _kriging(past, rows, leads, profile[0])

    # What followed then suits the next steps. Further on, today may be another kind of day.
    then = np.maximum(weights @ (past.clean * past.seen), 0)
    expected = np.maximum(weights @ (past.profile * past.seen), 0.2 * profile)
    in_proportion = (profile + 1) * (then + 1) / (expected + 1) - 1
    then[:, NEAR:] = profile[NEAR:]
    return np.concatenate((then, in_proportion))


def _neighbours(past: PastDays, rows: Ints, leads: Floats) -> Floats:
    """Weights of the most alike days, scaled by a local regression on how today differs."""
    roots = np.sqrt(leads + 1)
    distance = (roots[1:] - roots[0]) ** 2 @ LIKENESS
    weights = np.exp(-1.5 * distance / (np.partition(distance, 3)[3] + 1e-3))
    weights *= (1 + 3 * past.same_weekday[rows, 0]) * (0.1 + past.same_kind[rows, 0])
    weights /= 5 + past.age[rows]
    weights /= weights.sum()

    levels = np.log(leads @ LEVELS + LEVEL_FLOORS)
    levels -= weights @ levels[1:]
    today, days = levels[0], levels[1:]
    counts = past.clean[rows, 0]
    mean = weights @ counts
    unexplained = (counts - mean) / (mean + 3) - days @ SLOPE_PRIOR
    weighted = days.T * weights
    slopes = Ridge(weighted @ days, weighted @ unexplained).solve(0.02)
    scaled: Floats = weights * np.exp(min(max(today @ (SLOPE_PRIOR + slopes), -2), 1))
    return scaled


def _kriging(past: PastDays, rows: Ints, leads: Floats, profile: float) -> Floats:
    """Weights from a Gaussian process over days of today's kind, near in shape or in date."""
    weights = np.zeros(len(rows))
    chosen = past.same_kind[rows, 0].nonzero()[0][:KRIGING_DAYS]
    if len(chosen) < 2:
        chosen = np.arange(len(rows))[:KRIGING_DAYS]
    days, size = rows[chosen], len(chosen)
    ages = np.concatenate(((0,), past.age[days]))
    points = np.empty((size + 1, SUMMARY.shape[1] + 1))  # today's comes first
    points[:, :-1] = _evened(leads[np.concatenate(((0,), chosen + 1))]) @ SUMMARY
    points[:, -1] = 0.3 * _evened(np.concatenate(((profile,), past.profile[days, 0])))
    points -= points[1:].sum(0) / size
    points /= np.sqrt(np.vdot(points[1:], points[1:]) / size + 0.1)

    products = points @ points.T
    norms = products.diagonal()
    distances = np.sqrt(np.abs(norms + norms[:, None] - 2 * products), dtype=np.float32)
    covariance = _by_date().take(np.abs(ages - ages[:, None]))
    covariance += 0.4 * products
    covariance += np.exp(distances / -6)
    found = Ridge(covariance[1:, 1:], covariance[0, 1:]).solve(0.15 + 0.0015 * ages[1:])
    weights[chosen] = found + (1 - found.sum()) / size
    return weights


def _evened(counts: Floats) -> Floats:
    """The power 3/4, which evens out the variance a little."""
    roots = np.sqrt(counts + 1)
    return roots * np.sqrt(roots)


@cache
def _by_date() -> Floats:
    """The covariance of two days by their distance: neighbours, weeks and business quarters."""
    days = np.arange(2 * DAYS)
    off_quarter = np.abs((days + QUARTER_DAYS // 2) % QUARTER_DAYS - QUARTER_DAYS // 2)
    alike = np.exp(-days / 8) + (days % 7 == 0) + np.exp(-off_quarter / 5)
    return np.asarray(1 + 0.04 * alike)
