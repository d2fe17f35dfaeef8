"""When a page, or a link between pages, is taken for dead."""

from dataclasses import dataclass

import numpy as np

from pagecast_models.core.arrays import Bools, Ints
from pagecast_models.core.units import DAY_S, HOUR_S, WEEK_S

LEAST_PATIENCE_S = WEEK_S + DAY_S  # a weekly page, even if it comes a day late
MOST_PATIENCE_S = 5 * WEEK_S + DAY_S  # the same for a page of each month's first Monday


@dataclass
class Uptime:
    """A clock on which a silence counts for an hour at most, so that an outage ages nothing."""

    time: int = 0  # by the site's own clock
    total_s: int = 0

    def advance(self, time: int) -> int:
        """Returns the seconds that count."""
        elapsed_s, self.time = min(time - (self.time or time), HOUR_S), time
        self.total_s += elapsed_s
        return elapsed_s


def abandoned(used_s: Ints, idle_s: Ints) -> Bools:
    """What was in use for longer is waited for longer: yesterday's news goes before an archive."""
    return idle_s > np.minimum(LEAST_PATIENCE_S + used_s, MOST_PATIENCE_S)
