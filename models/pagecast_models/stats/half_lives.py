"""The half-lives at which a site's counts are kept. A count's first axis is its half-life."""

from functools import lru_cache

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.decay import decay
from pagecast_models.core.units import WINDOW_S

HALF_LIVES_S = np.array([86_400, 14_400, 3600, 900, 180, 20])
DAY, HOURS, HOUR, QUARTER, MINUTES, MOMENT = range(SCALES := len(HALF_LIVES_S))
KEEP = decay(WINDOW_S, HALF_LIVES_S)  # what is left of a count after a window
TINY = 1e-30  # counts stop decaying here: ratios stay finite, and subnormal numbers are slow
BUSY_VIEWS = 10  # in one window: enough to estimate a rate from


@lru_cache(maxsize=1024)
def exposure_s(windows: int) -> Floats:
    """The decayed length of so many windows. A count over its exposure is a rate."""
    held_s: Floats = WINDOW_S * (1 - KEEP ** max(windows, 1)) / (1 - KEEP)
    held_s.flags.writeable = False
    return held_s
