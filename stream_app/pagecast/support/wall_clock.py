"""Times as the site's own clock shows them."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.units import DAY_S

QUARTER_S = 900  # clocks change on a quarter of an hour


def local_seconds(times: Floats | Ints, zone: ZoneInfo | None) -> Ints:
    """Epoch seconds, moved by the zone's offset at each."""
    seconds = times.astype(np.int64)
    if zone is None:
        return seconds
    quarters, index = np.unique(seconds // QUARTER_S * QUARTER_S, return_inverse=True)
    offsets = [datetime.fromtimestamp(quarter, zone).utcoffset() for quarter in quarters.tolist()]
    local: Ints = seconds + np.array(offsets, "timedelta64[s]").astype(np.int64)[index]
    return local


def weekday(local: Ints) -> Ints:
    """Monday is 0."""
    return (local // DAY_S + 3) % 7


def is_weekend(local: Ints) -> Bools:
    return weekday(local) >= 5
