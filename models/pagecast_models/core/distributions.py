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
    """The 5% and 95% quantiles: a skew-corrected normal guess, put right by the exact CDF."""
    mean = np.maximum(mean, 1e-9)
    ratio = np.maximum(variance / mean, LEAST[0])
    size, spread = mean / (ratio - 1), np.sqrt(mean * ratio)
    skew = (2 * ratio - 1) / spread
    root = np.maximum(1 + skew * ndtri(BOUNDS) / 6 - skew**2 / 36, 0)
    cube = root * root * root  # Wilson and Hilferty
    bounds = np.maximum(np.round(mean + 2 * spread / skew * (cube - 1)), 0)

    side, at = np.indices(bounds.shape).reshape(2, -1)
    for _ in range(CORRECTIONS):
        count, level, sizes, chance = bounds[side, at], BOUNDS[side, 0], size[at], 1 / ratio[at]
        step = (betainc(sizes, count + 1, chance) < level).astype(float)
        doubt = (count > 0) & (step == 0)
        step[doubt] -= betainc(sizes[doubt], count[doubt], chance[doubt]) >= level[doubt]
        bounds[side, at] += step
        side, at = side[step != 0], at[step != 0]
        if not len(at):
            break
    low, high = bounds.astype(np.int64)
    return low, high


def chance_above(level: Floats | float, mean: Floats, variance: Floats) -> Floats:
    """P(count > level). A variance below the mean is taken for nearly Poisson's."""
    mean = np.maximum(mean, 1e-9)
    odds = np.maximum(variance / mean, LEAST[0]) - 1
    tail = betainc(np.floor(np.maximum(level, 0)) + 1, mean / odds, odds / (1 + odds))
    return np.where(np.less(level, 0), 1.0, tail)
