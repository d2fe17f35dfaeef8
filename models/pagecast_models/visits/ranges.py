"""The distribution of forecast views: counting noise, and the doubt about a surge's course."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.distributions import central_interval
from pagecast_models.core.table import Table
from pagecast_models.visits.curves import Z_95


@dataclass
class PredictedViews(Table):
    """A negative binomial count for each row, widened in quadrature where there is a surge."""

    mean: Floats
    variance: Floats
    offsets: Floats  # [row, quantile]: the 5%, 50% and 95% quantiles of the mean, less the mean

    def interval(self) -> tuple[Ints, Ints]:
        """The central 90% of each count."""
        low, high = central_interval(self.mean, self.variance)
        if len(at := np.flatnonzero(self.offsets.any(1))):
            mean, (down, _, up) = self.mean[at], self.offsets[at].T
            low[at] = np.maximum(mean - np.hypot(mean - low[at], down), 0).round()
            high[at] = (mean + np.hypot(high[at] - mean, up)).round()
        return low, high

    def chance_above(self, views: float) -> Floats:
        """By a two-piece lognormal through each count's median and the ends of its interval."""
        median = self.mean + self.offsets[:, 1]
        (low, high, median), level = np.log1p([*self.interval(), median]), np.log1p(views)
        reach = np.maximum(np.where(level > median, high - median, median - low), 1e-3)
        return ndtr(Z_95 * (median - level) / reach)  # type: ignore[no-any-return]
