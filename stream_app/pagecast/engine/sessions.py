"""The open sessions of one site, as a table sorted by visitor."""

from dataclasses import dataclass, field

import numpy as np

from pagecast.engine.packed import PackedTrails
from pagecast_models.arrays import Bools, Floats, Ids, Ints
from pagecast_models.trails import TRAIL_LENGTH, Trails


@dataclass
class Sessions:
    """`latest` holds the trail of each visitor's latest view."""

    latest: PackedTrails = field(default_factory=lambda: PackedTrails.of(Trails.empty()))
    started: int = 0

    @property
    def open(self) -> Trails:
        """All of them, unpacked."""
        return self.latest.trails(np.arange(len(self.latest)))

    def advance(
        self, time: Floats, visitor: Ids, page: Ids, end: int, timeout_s: int, cap: int
    ) -> Trails:
        """Take the views of the window that ends at `end`, which is no longer than the timeout.

        Returns the trail of each view.
        """
        order = _by_visitor(time, visitor, page)
        time, visitor, page = time[order], visitor[order], page[order]
        first = np.ones(len(time), bool)
        first[1:] = visitor[1:] != visitor[:-1]
        heads = first.nonzero()[0]
        views = np.diff(heads, append=len(time))

        old = self.latest
        at = np.searchsorted(old.visitor, visitor[heads])
        resumed = at < len(old)
        near, views_near = at[resumed], heads[resumed]
        resumed[resumed] = (old.visitor[near] == visitor[views_near]) & (
            time[views_near] - old.time[near] <= timeout_s
        )
        viewed = _trails(time, visitor, page, views, resumed, old.trails(at[resumed]))
        self.started += len(heads) - int(resumed.sum())

        kept = old.time >= end - timeout_s
        kept[at[resumed]] = False
        old.splice(kept, PackedTrails.of(viewed[heads + views - 1]), at)
        if len(old) > cap:
            self._forget(len(old) - cap)
        return viewed

    def _forget(self, count: int) -> None:
        """Under a flood of visitors, forget those with one view first, and the oldest of them."""
        kept = np.ones(len(self.latest), bool)
        kept[np.lexsort((self.latest.time, self.latest.depth > 1))[:count]] = False
        self.latest.splice(kept, PackedTrails.of(Trails.empty()), np.zeros(0, np.int64))


def _by_visitor(time: Floats, visitor: Ids, page: Ids) -> Ints:
    """Each visitor's views in order of time. Ties go by page: arrival differs with partitioning."""
    order = np.argsort(time)
    moment = np.empty(len(time), np.int64)
    moment[order] = np.cumsum(np.diff(time[order], prepend=-np.inf) > 0)
    order = np.argsort(visitor)
    sorted_visitor = visitor[order]
    key = moment[order]
    key[1:] += np.cumsum(sorted_visitor[1:] != sorted_visitor[:-1]) * (len(time) + 1)
    # One integer sort, then pages for the few ties, is several times faster than a lexsort.
    within = np.argsort(key)
    order, key = order[within], key[within]
    repeats = (key[1:] == key[:-1]).nonzero()[0]
    if len(repeats):
        tied = np.union1d(repeats, repeats + 1)
        order[tied] = order[tied][np.lexsort((page[order[tied]], key[tied]))]
    return order


def _trails(
    time: Floats, visitor: Ids, page: Ids, views: Ints, resumed: Bools, before: Trails
) -> Trails:
    """The trail of each view. Visitor i has `views[i]` of them, after `before` if `resumed[i]`."""
    # Lay every visitor's older trail and new views on one tape: a trail is then a slice of it.
    heads = np.cumsum(views) - views
    owner = np.repeat(np.arange(len(views)), views)
    place = np.arange(len(time)) + (owner + 1) * TRAIL_LENGTH
    older = place[heads[resumed], None] - 1 - np.arange(TRAIL_LENGTH)
    trail = place[:, None] - np.arange(TRAIL_LENGTH)

    previous = np.concatenate([time[:1], time[:-1]])
    previous[heads] = time[heads]
    previous[heads[resumed]] = before.time
    length = len(time) + len(views) * TRAIL_LENGTH
    pages, waits_s = np.zeros(length, np.uint64), np.zeros(length, np.float32)
    pages[place], pages[older] = page, before.pages
    waits_s[place], waits_s[older] = time - previous, before.waits_s

    entry, offset = page[heads], 1 - heads
    entry[resumed] = before.entry
    offset[resumed] += before.depth
    depth, copies = np.arange(len(time)) + offset[owner], np.ones(len(time), np.int64)
    return Trails(visitor, time, depth, entry[owner], pages[trail], waits_s[trail], copies)
