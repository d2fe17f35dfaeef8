"""New sessions: a level for the site that moves quickly, times shares that move slowly.

The level is a robust ratio of counted to expected sessions, by iteratively reweighted sums.
"""

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.stats.half_lives import DAY, QUARTER
from pagecast_models.visits.drift import Drift, excess, surprise

LEVEL_ROUNDS = 2  # of reweighting
OUTLIER_FROM = 3.0  # standard deviations, at which a page has half its weight in the level
LEVEL_PRIOR = 0.5  # sessions, with which a level leans towards 1


class ArrivalRates:
    """`per_s` is the rate of sessions that begin on each page."""

    def __init__(self, entries: Floats, exposure_s: Floats, faded: Floats) -> None:
        """`entries` is [half-life, page] as of the last view; `faded` is their decay since."""
        usual = entries[DAY] * (faded[DAY] / exposure_s[DAY])
        entries, expected = entries * faded[:, None], np.outer(exposure_s, usual)

        # A page with a surge of its own must not lift the others, so it has little weight.
        counted, due = entries.sum(1), expected.sum(1)
        for _ in range(LEVEL_ROUNDS):
            off = surprise(entries[QUARTER], expected[QUARTER] * _ratio(counted, due)[QUARTER])
            off = np.maximum(off, surprise(entries[-1], expected[-1] * _ratio(counted, due)[-1]))
            weight = 1 / (1 + np.square(np.square(np.square(off / OUTLIER_FROM))))
            counted, due = entries @ weight, expected @ weight
        levels = _ratio(counted, due)

        self.drift = Drift.of(entries, expected * levels[:, None])
        # The level is that of the last quarter of an hour, unless a shorter memory contradicts it.
        turn = Drift.of_level(counted, due * levels[QUARTER])
        level = levels[QUARTER] * turn.gain[0]
        self.per_s: Floats = usual * self.drift.gain * level
        # By half-life: the excess of its level over the one in use, or 0 after such a change.
        steady = turn.trust[DAY].min(initial=1)
        self.residual = steady * np.minimum(excess(counted, due * level), 1)


def _ratio(counted: Floats, due: Floats) -> Floats:
    return (counted + LEVEL_PRIOR) / (due + LEVEL_PRIOR)
