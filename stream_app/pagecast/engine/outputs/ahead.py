"""The minutes that are at hand but not closed yet. Outputs look here only to say when to stop."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from pagecast.engine.messages import NEVER, Tally
from pagecast_models.core.sorting import run_starts
from pagecast_models.core.units import WINDOW_S


def next_multiple(time: int, every_s: int) -> int:
    """The first after `time`."""
    return (time // every_s + 1) * every_s


@dataclass
class Ahead:
    time: int  # the start of the first minute that is still open
    is_read: bool  # see `backlog.py`
    counted: list[int]  # the starts of the minutes that have a count, and NEVER
    viewed: list[int]  # the same for those that have a view
    views_before: list[int]  # each of those
    busiest: dict[int, int]  # the views of each one's busiest page

    @classmethod
    def of(cls, tally: Tally) -> "Ahead":
        ahead = cls(0, True, [*tally.counts.events, NEVER], [NEVER], [0], {})
        if tally.windows is not None:
            views = tally.windows.tally.views
            firsts = run_starts(tally.windows.tally.start)
            ahead.viewed[:0] = starts = tally.windows.tally.start[firsts].tolist()
            ahead.views_before += np.add.reduceat(views, firsts).cumsum().tolist()
            busiest = np.maximum.reduceat(views, firsts).tolist()
            ahead.busiest = dict(zip(starts, busiest, strict=True))
        return ahead

    def next_counted(self, time: int) -> int:
        """The first minute from `time` on that has a count."""
        return self.counted[bisect_left(self.counted, time)]

    def next_viewed(self) -> int:
        return self.viewed[bisect_left(self.viewed, self.time)]

    def after_views(self, views: int) -> int:
        """The end of the minute by which so many more views will have come."""
        if views <= 0:
            return self.time + WINDOW_S
        wanted = self.views_before[bisect_left(self.viewed, self.time)] + views
        return self.viewed[bisect_left(self.views_before, wanted) - 1] + WINDOW_S
