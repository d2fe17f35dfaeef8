"""Decayed counts that cost nothing while time passes.

This is forward decay (Cormode, Shkapenyuk, Srivastava and Xu, 2009). Counts are held as of a
landmark in the past, and a newer event is added with a larger weight. Events are added one by one
and landmarks lie on a fixed grid, so the sums are the same to the last bit however the events are
cut into batches. Times are in windows.
"""

from itertools import pairwise

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.sorting import run_starts
from pagecast_models.stats.half_lives import KEEP, TINY

LANDMARK_EVERY = 240  # any further apart, a weight at the shortest half-life would overflow
OLDEST = 1500  # an event may be up to a day late


def landmark(now: int) -> int:
    return now // LANDMARK_EVERY * LANDMARK_EVERY


class ForwardDecay:
    """For [row, item] counts. `keep` is the share of each row that outlasts a window."""

    def __init__(self, keep: Floats) -> None:
        logs = np.outer(np.log(keep), np.arange(-OLDEST, LANDMARK_EVERY + 1))
        self._weights: Floats = np.exp(np.maximum(-logs, np.log(TINY)))
        self._left: Floats = np.exp(logs[:, OLDEST:])

    def left(self, now: int) -> Floats:
        """The [row, 1] factors that turn held counts into those at `now`."""
        return self._left[:, now % LANDMARK_EVERY, None]

    def add(
        self, held: Floats, then: int, now: int, items: Ints, times: Ints, amounts: Floats | Ints
    ) -> None:
        """Add events in order of time, and move counts that were held for `then` on to `now`.

        `amounts` is [event] or [row, event], and `held` is contiguous.
        """
        mark, cuts = landmark(then), [0, len(times)]
        if mark != landmark(now):
            cuts[:1] = run_starts(times // LANDMARK_EVERY).tolist()
        for low, high in pairwise(cuts) if len(times) else ():
            mark = self._move(held, mark, int(times[low]))
            weights = self._weights.take(times[low:high] + (OLDEST - mark), 1, mode="clip")
            weights *= amounts[..., low:high]
            cells = np.arange(0, held.size, held.shape[1])[:, None] + items[low:high]
            np.add.at(held.reshape(-1), cells.ravel(), weights.ravel())
        self._move(held, mark, now)

    def _move(self, held: Floats, mark: int, now: int) -> int:
        while now >= mark + LANDMARK_EVERY:
            held *= self._left[:, -1:]
            held[np.abs(held) < TINY] = 0
            mark += LANDMARK_EVERY
        return mark


HALF_LIVES = ForwardDecay(KEEP)
