"""The mean of a forecast, from its quantiles."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S
from pagecast_models.series.forecast import LEVELS, MEDIAN
from pagecast_models.series.horizons import ANCHORS

# The share of the distribution that each quantile stands for. The outermost are too unsure.
SHARES = np.diff([0, 0, *(LEVELS[1:-2] + LEVELS[2:-1]) / 2, 1, 1])
PRIOR = 5  # of the sums below
MOST_SKEW = 1.5
HALF_LIFE_S = DAY_S


def tail_mean(quantiles: Floats) -> Floats:
    """How far the quantiles put the mean above the median."""
    return np.asarray(np.vecdot(quantiles, SHARES) - quantiles[..., MEDIAN])


@dataclass
class MeanCalibration:
    """A quiet site's mean lies in the upper tail, which a log scale misjudges. This corrects it."""

    # For each anchor, how far above the median the counts were, and the means; over the median.
    sums: Floats = field(default_factory=lambda: np.zeros((2, len(ANCHORS))))

    def learn(
        self, middle: Floats, tail: Floats, counts: Floats, valid: Floats, span_s: int
    ) -> None:
        """`valid` is [anchor, origin], and the other arrays are the other way round."""
        above = known(np.array([counts - middle, tail]) / (middle + 1))
        self.sums = self.sums * decay(span_s, HALF_LIFE_S) + (above * valid.T).sum(1)

    def skew(self) -> Floats:
        """For each anchor, the factor on `tail_mean`."""
        counted, expected = np.maximum(self.sums, 0) + PRIOR
        return np.asarray(np.minimum(counted / expected, MOST_SKEW))
