"""Intervals for overdispersed counts: a negative binomial whose variance is learned."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import betainc, ndtri

from pagecast_models.arrays import Floats, Ints

BOUNDS = np.array([[0.05], [0.95]])
KEEP = 0.5 ** (1 / 300)  # by lesson
PRIOR = np.array([1.3, 0.02])
PRIOR_WEIGHT = np.diag([5.0, 50.0])
LEAST = np.array([1.001, 0.0])
CORRECTIONS = 4


def tamed(error: Floats, variance: Floats) -> Floats:
    """Cut errors to what noise could explain, so that one surge does not teach too much."""
    reach = 3.5 * np.sqrt(variance) + 2
    return np.clip(error, -reach, reach)


@dataclass
class Dispersion:
    """Variance over mean is `a + b * mean`: visitors come in clumps, and the rate is uncertain."""

    terms: Floats = field(default_factory=PRIOR.copy)
    gram: Floats = field(default_factory=lambda: np.zeros((2, 2)))
    moment: Floats = field(default_factory=lambda: np.zeros(2))

    def variance(self, mean: Floats) -> Floats:
        return variance_of(mean, self.terms)

    def learn(self, mean: Floats, actual: Floats) -> None:
        """Weighted least squares on the squared errors."""
        variance = self.variance(mean) + 1e-9
        squared = tamed(actual - mean, variance) ** 2
        parts = np.array([mean, mean**2])
        weighted = parts / (2 * variance**2 + 4 * variance)
        self.gram = self.gram * KEEP + weighted @ parts.T
        self.moment = self.moment * KEEP + weighted @ squared
        gram, moment = self.gram + PRIOR_WEIGHT, self.moment + PRIOR_WEIGHT @ PRIOR
        terms = np.linalg.solve(gram, moment)
        for held, free in ((0, 1), (1, 0)):
            if terms[held] < LEAST[held]:
                terms[held] = LEAST[held]
                terms[free] = (moment[free] - gram[free, held] * LEAST[held]) / gram[free, free]
        self.terms = np.maximum(terms, LEAST)


def variance_of(mean: Floats, terms: Floats) -> Floats:
    return mean * (terms[0] + terms[1] * mean)  # type: ignore[no-any-return]


def central_interval(mean: Floats, variance: Floats) -> tuple[Ints, Ints]:
    """The 5% and 95% quantiles: a skew-corrected normal guess, put right by the exact CDF."""
    mean = np.maximum(mean, 1e-9)
    ratio = np.maximum(variance / mean, LEAST[0])
    size, spread = mean / (ratio - 1), np.sqrt(mean * ratio)
    skew = (2 * ratio - 1) / spread
    cube = np.maximum(1 + skew * ndtri(BOUNDS) / 6 - skew**2 / 36, 0) ** 3  # Wilson and Hilferty
    bounds = np.maximum(np.round(mean + 2 * spread / skew * (cube - 1)), 0)

    side, at = np.indices(bounds.shape).reshape(2, -1)
    for _ in range(CORRECTIONS):
        count, level, chance = bounds[side, at], BOUNDS[side, 0], 1 / ratio[at]
        step = (betainc(size[at], count + 1, chance) < level).astype(float)
        step -= (count > 0) & (betainc(size[at], np.maximum(count, 1), chance) >= level)
        bounds[side, at] += step
        side, at = side[step != 0], at[step != 0]
        if not len(at):
            break
    low, high = bounds.astype(np.int64)
    return low, high
