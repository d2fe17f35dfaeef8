"""The distribution of the error: a size that depends on the moment, times a learned shape.

The size is a non-negative regression of the absolute error on signs of doubt, solved by
multiplicative updates (Lee and Seung, "Algorithms for non-negative matrix factorization", 2001).
The shape is a decayed histogram of errors over their sizes, as in normalised conformal prediction.
"""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.ridge import Ridge
from pagecast_models.series.forecast import LEVELS, MEDIAN
from pagecast_models.series.horizons import ANCHORS, OVERLAP
from pagecast_models.series.traffic.doubts import DOUBT_PRIOR

BUSY = np.sqrt(1 + ANCHORS[:, None] / 6) * list(DOUBT_PRIOR.values())
# A quiet site's error is mostly noise, which hardly grows with the horizon.
QUIET = 0.5 * np.sqrt(1 + ANCHORS[:, None] / 48) * list(DOUBT_PRIOR.values())
PRIOR_EXAMPLES = 40
UPDATES = 20  # for each batch
LEAST_WEIGHT = 0.002  # to start them from, so that a weight at 0 can come back
WILD = 10  # sizes; a larger error teaches the size as if it were this

# Bins are 0.025 sizes wide in the middle, and reach to 13 sizes.
BIN = 0.05
SCORES = np.sinh(BIN * np.arange(-80, 81)) / 2
LAPLACE = np.exp(-np.abs(SCORES)) * np.gradient(SCORES) / 2
SHAPE_PRIOR_EXAMPLES = 30
CHANCE_BIAS = 0.15  # sizes: so much of the median error is put down to chance


@dataclass
class ErrorSpread:
    ridge: Ridge = field(default_factory=lambda: Ridge.of(len(DOUBT_PRIOR), ANCHORS.shape))
    learned: Floats | None = None
    histogram: Floats = field(default_factory=lambda: np.zeros((len(ANCHORS), len(SCORES))))

    def weights(self, quiet: float) -> Floats:
        """[anchor, term]. See `Typical.quiet`."""
        return _prior(quiet) if self.learned is None else self.learned

    def learn(
        self, doubts: Floats, errors: Floats, valid: Floats, kept: float, quiet: float
    ) -> None:
        """Arrays are [anchor, example, ...]. `valid` is 1, or 0 for a void example."""
        size = np.vecdot(doubts, self.weights(quiet)[:, None]) + 1e-9
        scores = errors / size
        bins = np.rint(np.arcsinh(2 * scores.clip(SCORES[0], SCORES[-1])) / BIN).astype(int)
        self.histogram *= kept
        np.add.at(
            self.histogram, (np.arange(len(ANCHORS))[:, None], bins + len(SCORES) // 2), valid
        )

        self.ridge.learn(doubts, size * np.minimum(np.abs(scores), WILD), valid / size**2, kept)
        gram, examples = self.ridge.gram, self.histogram.sum(1, keepdims=True) + 1
        typical = gram.diagonal(axis1=1, axis2=2) / examples
        penalty = PRIOR_EXAMPLES * OVERLAP[:, None] * typical + 1e-9
        wanted = self.ridge.moment + penalty * _prior(quiet)
        weights = np.maximum(self.weights(quiet), LEAST_WEIGHT)
        for _ in range(UPDATES):
            weights *= wanted / (np.vecdot(gram, weights[:, None]) + penalty * weights)
        self.learned = weights

    def scores(self) -> Floats:
        """[anchor, level]: the quantiles of an error over its size."""
        counts = self.histogram + SHAPE_PRIOR_EXAMPLES * OVERLAP[:, None] * LAPLACE
        below = (counts.cumsum(1) - counts / 2) / counts.sum(1, keepdims=True)
        scores = np.array([np.interp(LEVELS, row, SCORES) for row in below])
        scores[:, MEDIAN] -= scores[:, MEDIAN].clip(-CHANCE_BIAS, CHANCE_BIAS)
        return np.sort(scores)


def _prior(quiet: float) -> Floats:
    return np.asarray(BUSY + quiet * (QUIET - BUSY))
