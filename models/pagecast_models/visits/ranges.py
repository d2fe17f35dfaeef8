"""The distribution of forecast views: counting noise, and the doubt about a surge's course."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.distributions import central_interval
from pagecast_models.visits.curves import Z_95


@dataclass
class PredictedViews:
    """Negative binomial counts as [horizon, row], widened in quadrature where there is a surge."""

    mean: Floats
    variance: Floats
    offsets: Floats | None = None  # along a first axis: the mean's three quantiles, less the mean

    def lowered(self, share: Floats) -> "PredictedViews":
        """With the share of each mean that fits within the traffic forecast.

        A page shows a surge before the site's requests do, so the traffic forecast may be the one
        that is wrong. Every range still reaches up to the mean that gave way, and a surge keeps
        its median too.
        """
        given, offsets = (1 - share) * self.mean, np.zeros((3, *self.mean.shape))
        if self.offsets is not None:
            offsets[:] = self.offsets
            offsets[0] *= share
            offsets[1] += given * self.offsets.any(0)
        offsets[2] += given
        return PredictedViews(self.mean * share, self.variance * share, offsets)

    def interval(self) -> tuple[Ints, Ints]:
        """The central 90% of each count."""
        low, high = central_interval(self.mean, self.variance)
        if self.offsets is not None:
            mean, down, up = self.mean, self.offsets[0], self.offsets[2]
            lower = np.maximum(np.rint(mean - np.hypot(mean - low, down)), 0)
            np.copyto(low, lower, "unsafe", down < 0)
            np.copyto(high, np.rint(mean + np.hypot(high - mean, up)), "unsafe", up > 0)
        return low, high

    def chance_above(self, views: float) -> Floats:
        """By a two-piece lognormal through each count's median and the ends of its interval."""
        median = self.mean if self.offsets is None else np.maximum(self.mean + self.offsets[1], 0)
        (low, high, median), level = np.log1p([*self.interval(), median]), np.log1p(views)
        reach = np.maximum(np.where(level > median, high - median, median - low), 1e-3)
        return ndtr(Z_95 * (median - level) / reach)  # type: ignore[no-any-return]
