"""Integer counts of what visitors did in one window or one tick. They add in any order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.sorting import order_by, ranked, run_starts
from pagecast_models.core.table import Table
from pagecast_models.stats.trails import Trails

SLOT_S = 10  # how finely the time of a visitor's latest view is known
WAIT_BINS = 24  # up to an hour or so; the last takes all longer waits
WAIT_BINS_PER_DOUBLING = 2
WAIT_EDGES_S = np.exp2(np.arange(WAIT_BINS + 1) / WAIT_BINS_PER_DOUBLING) - 1

AnyInts: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]  # as narrow as will do


@dataclass
class Pairs(Table):
    """A count for each pair of a page and a key: sorted, and never zero."""

    page: Ids
    key: AnyInts
    count: AnyInts

    @classmethod
    def counted(cls, ids: Ids, page: Ints, key: AnyInts, subtracted: int = 0) -> Self:
        """`page` indexes the sorted `ids`, and no key is negative. The last rows may count -1."""
        bits = int(key.max(initial=0)).bit_length()
        codes = (page << bits | key) << 1
        codes[len(codes) - subtracted :] |= 1
        codes.sort()
        heads = run_starts(codes >> 1)
        count = np.add.reduceat(1 - 2 * (codes & 1), heads, dtype=np.int32)
        pairs = codes[heads[count != 0]] >> 1
        return cls(ids[pairs >> bits], (pairs & 2**bits - 1).astype(key.dtype), count[count != 0])

    def summed(self) -> Self:
        """The canonical form of rows that may repeat."""
        if not len(self.page):
            return self
        order = order_by(self.page, self.key)
        page, key = self.page[order], self.key[order]
        heads = run_starts(page, key)
        count = np.add.reduceat(self.count[order], heads, dtype=np.int32)
        heads = heads[count != 0]
        return type(self)(page[heads], key[heads], count[count != 0])


@dataclass
class ViewTally:
    """Only what changed: its size follows the window's views, not the open sessions."""

    pages: Ids  # sorted: the pages viewed in the window
    views: Ints  # how often each was
    clicks: Pairs  # page left, id of the page reached; the other views began a session
    waits: Pairs  # page left, bin of the time spent on it
    presence: Pairs  # page, slots before the window's last: the change in sessions resting there

    @classmethod
    def count(cls, end: int, viewed: Trails) -> Self:
        """Count the views of the window that ends at `end`."""
        clicked = (viewed.depth > 1).nonzero()[0]
        ids, numbers = ranked(np.concatenate([viewed.pages[:, 0], viewed.pages[clicked, 1]]))
        page, source = numbers[: len(viewed)], numbers[len(viewed) :]
        views = np.bincount(page, minlength=len(ids))
        clicks = Pairs.counted(ids, source, page[clicked])
        clicks.key = ids[clicks.key]

        wait_s = viewed.waits_s[clicked, 0].astype(float)
        bins = np.minimum(np.log2(wait_s + 1) * WAIT_BINS_PER_DOUBLING, WAIT_BINS - 1)
        # A wait that float32 has rounded up must not move a view at a slot's start out of it.
        before = viewed.time[clicked] - wait_s * (1 - 2**-23)
        times = np.concatenate([viewed.time, before])
        slots = (end // SLOT_S - 1 - np.floor(times).astype(np.int64) // SLOT_S).astype(np.int16)
        return cls(
            ids[views > 0],
            views[views > 0],
            clicks,
            waits=Pairs.counted(ids, source, bins.astype(np.int8)),
            presence=Pairs.counted(ids, numbers, slots, subtracted=len(source)),
        )

    @classmethod
    def merge(cls, tallies: Sequence[Self]) -> Self:
        """The tally of all the visitors together."""
        pages, index = ranked(np.concatenate([t.pages for t in tallies]))
        return cls(
            pages,
            np.bincount(index, np.concatenate([t.views for t in tallies])).astype(np.int64),
            clicks=Pairs.concat([t.clicks for t in tallies]).summed(),
            waits=Pairs.concat([t.waits for t in tallies]).summed(),
            presence=Pairs.concat([t.presence for t in tallies]).summed(),
        )


@dataclass
class TickTally(Table):
    """The views of each page in one tick, in order of page."""

    page: Ids
    views: Ints
    first: Floats  # the time of the earliest of those views
    last: Floats

    @classmethod
    def count(cls, page: Ids, time: Floats) -> Self:
        return cls(page, np.ones(len(page), np.int64), time, time).summed()

    def summed(self) -> Self:
        """The canonical form of rows that may repeat."""
        rows = self[self.page.argsort()]
        heads = run_starts(rows.page)
        return type(self)(
            rows.page[heads],
            np.add.reduceat(rows.views, heads),
            np.minimum.reduceat(rows.first, heads),
            np.maximum.reduceat(rows.last, heads),
        )


@dataclass
class CacheTally(Table):
    """What a cache did with the views of each page in one tick, in order of page."""

    page: Ids
    status: AnyInts  # the highest
    time: Floats  # of the latest view that had it
    renders: Ints  # views that reached the origin

    def summed(self) -> Self:
        """The canonical form of rows that may repeat."""
        rows = self[np.lexsort((self.time, self.status, self.page))]
        heads = run_starts(rows.page)
        highest = rows[np.append(heads[1:], len(rows)) - 1]
        highest.renders = np.add.reduceat(rows.renders, heads)
        return highest


EMPTY_TICK = TickTally.count(np.zeros(0, np.uint64), np.zeros(0))
NO_VIEWS = ViewTally.count(0, Trails.empty())
