"""What the visit model takes from the traffic forecast: a ceiling, and the daily rhythm."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log1p

import numpy as np

from pagecast_models.core.arrays import Floats

LAG_S = 1300  # how far the level of arrivals, a moving average, trails the present
RHYTHM_OVER_S = 3600


@dataclass(frozen=True)
class TrafficAhead:
    """Requests in equal steps from now. With no steps, there is no ceiling and no rhythm."""

    step_s: int = 300
    mean: Floats = field(default_factory=lambda: np.zeros(0))
    usual: Floats = field(default_factory=lambda: np.zeros(0))

    def requests(self, horizon_s: float) -> float:
        """Those expected within the horizon."""
        if not len(self.mean):
            return np.inf
        whole, part = divmod(horizon_s / self.step_s, 1)
        *steps, last = self.mean[: int(whole) + 1].tolist()
        return float(sum(steps) + part * last)

    def rise(self, horizons_s: Sequence[float]) -> Floats:
        """The log of the usual level within each horizon, over the recent one, as [horizon, 1]."""
        if not len(self.usual):
            return np.zeros((len(horizons_s), 1))
        now, later = self.usual.item(0), self.usual.item(RHYTHM_OVER_S // self.step_s)
        per_s = (log1p(later) - log1p(now)) / RHYTHM_OVER_S
        return np.array([[min(max(per_s * (one / 2 + LAG_S), -1), 1)] for one in horizons_s])
