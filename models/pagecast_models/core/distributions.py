"""Intervals for overdispersed counts: a negative binomial whose variance is learned."""

from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from scipy.special import betainc, ndtri

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.decay import decay

BOUNDS = np.array([[0.05], [0.95]])
KEEP = decay(1, half_life=50)  # of the evidence, for each batch of errors
PRIOR = np.array([1.3, 0.02])  # the terms a and b of `Dispersion`, before any error is seen
PRIOR_WEIGHT = 2.0  # in errors seen
LEAST = np.array([1.001, 1e-5])  # the lowest terms: all but Poisson
WINSORISED_AT = 3  # standard deviations
SMALL_COUNT_MARGIN = 0.6  # added to a standard deviation, since small counts are skewed
CORRECTIONS = 4  # the most steps of one count by which a guessed quantile is moved
# They bound the error of a gamma's quantile, from the counts' being whole and from their skew.
ROUNDING_ERROR, SKEW_ERROR = 0.1, 0.6

_DEVIATIONS, _EITHER_SIDE = ndtri(BOUNDS), np.array([[0.0], [1.0]])

Amount = TypeVar("Amount", float, Floats)


def winsorised(error: Floats, variance: Floats, deviations: float) -> Floats:
    """Clip errors to so many standard deviations, so that one surge cannot dominate a fit."""
    reach = deviations * (np.sqrt(variance) + SMALL_COUNT_MARGIN)
    return np.minimum(np.maximum(error, -reach), reach)


@dataclass
class Dispersion:
    """Variance over mean is `a + b * mean`: visitors come in clumps, and the rate is uncertain."""

    terms: Floats = field(default_factory=PRIOR.copy)
    evidence: Floats = field(default_factory=lambda: np.zeros(2))

    def variance(self, mean: Floats) -> Floats:
        return variance_of(mean, self.terms)

    def learn(self, mean: Floats, actual: Floats) -> None:
        """One multiplicative step: a term grows if errors are too large where it dominates."""
        variance = self.variance(mean) + 1e-9
        over = winsorised(actual - mean, variance, WINSORISED_AT) ** 2 / variance - 1
        # The square of a small count's error is noisier, so it has less weight.
        weight = self.terms[:, None] * np.array([mean, mean**2]) / (variance + 1)
        self.evidence = self.evidence * KEEP + weight.sum(1)
        step = weight @ over / (self.evidence + PRIOR_WEIGHT)
        self.terms = np.maximum(self.terms * np.exp(np.minimum(2 * step, 1)), LEAST)


def variance_of(mean: Amount, terms: Floats) -> Amount:
    return mean * (terms[0] + terms[1] * mean)  # type: ignore[no-any-return]


def central_interval(mean: Floats, variance: Floats) -> tuple[Ints, Ints]:
    """The 5% and 95% quantiles: those of a gamma with the same skew, rounded.

    The exact CDF is slow, so it is asked only where the gamma's error could change the count.
    """
    shape, mean = mean.shape, np.maximum(mean.ravel(), 1e-9)
    ratio = np.maximum(variance.ravel() / mean, LEAST[0])
    size, spread, lean = mean / (ratio - 1), np.sqrt(mean * ratio), ratio - 0.5
    tilt = lean / (3 * spread)  # a sixth of the skewness
    root = np.maximum(1 + tilt * (_DEVIATIONS - tilt), 0)  # Wilson and Hilferty
    guess = np.maximum(mean + spread / (3 * tilt) * (root * root * root - 1), 0)
    positive = ratio**-size < BOUNDS
    bounds = np.maximum(np.rint(guess), 1) * positive
    error = (ROUNDING_ERROR + SKEW_ERROR * tilt * lean * lean) / spread

    side, at = (positive & (np.abs(guess - bounds) + error > 0.5)).nonzero()
    for _ in range(CORRECTIONS):
        if not len(at):
            break
        below, up_to = betainc(size[at], bounds[side, at] + _EITHER_SIDE, 1 / ratio[at])
        level = BOUNDS.take(side)
        step = np.subtract(up_to < level, below >= level, dtype=float)
        bounds[side, at] += step
        side, at = side[step != 0], at[step != 0]
    counts = bounds.astype(np.int64).reshape(2, *shape)
    return counts[0], counts[1]


def chance_above(level: Floats | float, mean: Floats, variance: Floats) -> Floats:
    """P(count > level). A variance below the mean is taken for nearly Poisson's."""
    mean = np.maximum(mean, 1e-9)
    odds = np.maximum(variance / mean, LEAST[0]) - 1
    tail = betainc(np.floor(np.maximum(level, 0)) + 1, mean / odds, odds / (1 + odds))
    return np.where(np.less(level, 0), 1.0, tail)
