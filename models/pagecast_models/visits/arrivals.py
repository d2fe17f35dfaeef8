"""New sessions: a level for the site that moves quickly, times shares that move slowly."""

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.stats.half_lives import DAY, QUARTER
from pagecast_models.visits.drift import Drift, excess, surprise

LEVEL_ROUNDS = 2
OUT_OF_STEP = 3.0  # standard deviations


class Arrivals:
    """`per_s` is the rate of sessions that begin on each page."""

    def __init__(self, entries: Floats, exposure_s: Floats, faded: Floats) -> None:
        """`entries` is [scale, page] as of the last view; `faded` is what silence has left."""
        usual = entries[DAY] * (faded[DAY] / exposure_s[DAY])
        entries, expected = entries * faded[:, None], np.outer(exposure_s, usual)

        # A page with a surge of its own must not lift the others, so it has little say.
        counted, due = entries.sum(1), expected.sum(1)
        for _ in range(LEVEL_ROUNDS):
            off = surprise(entries[QUARTER], expected[QUARTER] * _ratio(counted, due)[QUARTER])
            off = np.maximum(off, surprise(entries[-1], expected[-1] * _ratio(counted, due)[-1]))
            say = 1 / (1 + np.square(np.square(np.square(off / OUT_OF_STEP))))
            counted, due = entries @ say, expected @ say
        levels = _ratio(counted, due)

        self.drift = Drift.of(entries, expected * levels[:, None])
        at_level = due * levels[QUARTER]
        turn = Drift.of(
            np.where(np.arange(len(due)) > QUARTER, counted, at_level)[:, None], at_level[:, None]
        )
        level = levels[QUARTER] * turn.gain[0]
        self.per_s: Floats = usual * self.drift.gain * level
        # [scale]: the excess of each memory's level over the one in use, unless the site has turned
        steady = turn.trust[DAY].min(initial=1)
        self.residual = steady * np.minimum(excess(counted, due * level), 1)


def _ratio(counted: Floats, due: Floats) -> Floats:
    return (counted + 0.5) / (due + 0.5)
