"""Times as the site's own clock shows them."""

from zoneinfo import ZoneInfo

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.units import DAY_S


def local_seconds(times: Floats | Ints, zone: ZoneInfo | None) -> Ints:
    """Epoch seconds, moved by the zone's offset at each."""
    seconds = times.astype(np.int64)
    return Calendar(zone).wall(seconds) if len(seconds) else seconds


def weekday(local: Ints) -> Ints:
    """Monday is 0."""
    return (local // DAY_S + 3) % 7


def is_weekend(local: Ints) -> Bools:
    return weekday(local) >= 5
