"""A forecast of the coming steps, and its revision while the first is under way."""

from dataclasses import dataclass, replace

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.series.spread import NORMAL_SCORE, TINY, chance_above, interval


@dataclass(frozen=True)
class Outlook:
    """An entry for each step. `usual` is the trend and seasons; `spike` is part of `mean`."""

    mean: Floats
    variance: Floats
    low: Floats
    high: Floats
    spike_probability: Floats
    usual: Floats
    spike: Floats
    trend: float
    threshold: float

    def revised(self, so_far: float, elapsed: float) -> "Outlook":
        """The first step alone, with `so_far` counted when a share `elapsed` is usually in.

        Half of the variance beyond Poisson's is taken as doubt about the step's rate, which the
        count so far lessens. The rest is clumping, which says nothing about what is to come.
        """
        mean, variance, left = self.mean[:1] + TINY, self.variance[:1], 1 - elapsed
        doubt = np.maximum(variance - mean, 0) / 2
        clumping = variance - doubt
        gain = doubt / (elapsed * doubt + clumping)
        rate = mean + gain * (so_far - elapsed * mean)
        coming = left * rate
        spread = coming * clumping / mean + left**2 * doubt * (1 - elapsed * gain) + TINY
        low, high = interval(coming, spread, np.full((1, 2), NORMAL_SCORE))
        return replace(
            self,
            mean=so_far + coming,
            variance=spread,
            low=so_far + low,
            high=so_far + high,
            spike_probability=chance_above(self.threshold - so_far, coming, spread),
            usual=self.usual[:1],
            spike=left * self.spike[:1],
        )
