"""New sessions: a level for the site that moves quickly, times shares that move slowly.

The level is a robust ratio of counted to expected sessions, by iteratively reweighted sums.
"""

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.stats.half_lives import DAY, MOMENT, QUARTER
from pagecast_models.visits.drift import Drift, excess, surprise, turn

LEVEL_ROUNDS = 2  # of reweighting
OUTLIER_FROM = 3.0  # standard deviations, at which a page has half its weight in the level
CALM_UP_TO = 1.7  # at which it has 99%: with no page beyond, there is nothing to reweight
LEVEL_PRIOR = 0.5  # sessions, with which a level leans towards 1

_WATCHED = slice(QUARTER, None, MOMENT - QUARTER)  # the two memories in which outliers are sought


class ArrivalRates:
    """`per_s` is the rate of sessions that begin on each page."""

    def __init__(self, entries: Floats, exposure_s: Floats, faded: Floats) -> None:
        """`entries` is [half-life, page] as of the last view; `faded` is their decay since."""
        entries = entries * faded[:, None]
        usual = entries[DAY] / exposure_s[DAY]

        # A page with a surge of its own must not lift the others, so it has little weight.
        counted = entries.sum(1)
        due = exposure_s * (counted[DAY] / exposure_s[DAY])
        levels = _ratio(counted, due)
        expected = (exposure_s * levels)[:, None] * usual
        for _ in range(LEVEL_ROUNDS):
            off = surprise(entries[_WATCHED], expected[_WATCHED])
            if off.max(initial=0) <= CALM_UP_TO:
                break
            weight = 1 / (1 + np.square(np.square(np.square(off.max(0) / OUTLIER_FROM))))
            counted, due = entries @ weight, exposure_s * (usual @ weight)
            levels = _ratio(counted, due)
            expected = (exposure_s * levels)[:, None] * usual

        self.drift = Drift.of(entries, expected)
        # The level is that of the last quarter of an hour, unless a shorter memory contradicts it.
        gain, steady = turn(counted, due * levels[QUARTER])
        level = levels[QUARTER] * gain
        self.per_s = self.drift.applied(usual * level)
        # By half-life: the excess of its level over the one in use, or 0 after such a change.
        self.residual = steady * np.minimum(excess(counted, due * level), 1)


def _ratio(counted: Floats, due: Floats) -> Floats:
    return (counted + LEVEL_PRIOR) / (due + LEVEL_PRIOR)
