"""The minutes that are at hand but not closed yet. Outputs look here only to say where to stop."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator

import numpy as np

from pagecast.engine.messages import NEVER, Amendment, Tally
from pagecast_models.core.sorting import run_starts
from pagecast_models.core.units import WINDOW_S


def next_multiple(time: int, every_s: int) -> int:
    """The first after `time`."""
    return (time // every_s + 1) * every_s


class Ahead:
    """The rest of one tally."""

    def __init__(self, tally: Tally) -> None:
        self.time = 0  # the start of the first minute that is still open
        self.is_read = True  # see `stages/backlog.py`
        self.uploads, self.amendments = deque(tally.announced), deque(tally.amendments)
        self.busiest: dict[int, int] = {}  # the views of each minute's busiest page
        self._counted = [*tally.counts.events, NEVER]  # the minutes that have a count
        self._viewed, self._views_before = [NEVER], [0]  # those that have a view
        if tally.windows is not None:
            views = tally.windows.tally.views
            firsts = run_starts(tally.windows.tally.start)
            self._viewed[:0] = starts = tally.windows.tally.start[firsts].tolist()
            self._views_before += np.add.reduceat(views, firsts).cumsum().tolist()
            busiest = np.maximum.reduceat(views, firsts).tolist()
            self.busiest = dict(zip(starts, busiest, strict=True))

    def next_news(self) -> int:
        """The first minute in which a page is uploaded, or late events are due."""
        upload = int(self.uploads[0][0] // WINDOW_S * WINDOW_S) if self.uploads else NEVER
        return min(upload, self.amendments[0].due if self.amendments else NEVER)

    def take_uploads(self, before: int) -> Iterator[str]:
        while self.uploads and self.uploads[0][0] < before:
            yield self.uploads.popleft()[1]

    def take_amendments(self, due_by: int) -> Iterator[Amendment]:
        while self.amendments and self.amendments[0].due <= due_by:
            yield self.amendments.popleft()

    def next_counted(self, time: int) -> int:
        """The first minute from `time` on that has a count."""
        return self._counted[bisect_left(self._counted, time)]

    def next_viewed(self) -> int:
        return self._viewed[bisect_left(self._viewed, self.time)]

    def after_views(self, views: int) -> int:
        """The end of the minute by which so many more views will have come."""
        if views <= 0:
            return self.time + WINDOW_S
        wanted = self._views_before[bisect_left(self._viewed, self.time)] + views
        return self._viewed[bisect_left(self._views_before, wanted) - 1] + WINDOW_S
