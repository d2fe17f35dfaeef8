"""Integer counts of what visitors did in each window or tick. They add in any order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self, TypeAlias

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.sorting import locate, order_by, ranked, run_starts
from pagecast_models.core.table import Table
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.trails import Trails

SLOT_S = 10  # how finely the time of a visitor's latest view is known
WAIT_BINS = 24  # up to an hour or so; the last takes all longer waits
WAIT_BINS_PER_DOUBLING = 2
WAIT_EDGES_S = np.exp2(np.arange(WAIT_BINS + 1) / WAIT_BINS_PER_DOUBLING) - 1

AnyInts: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]  # as narrow as will do


def window_of(time: Floats) -> Ints:
    return np.floor(time).astype(np.int64) // WINDOW_S * WINDOW_S


def rows_between(times: Ints | Floats, start: int, end: int) -> slice:
    """Of rows that are in order of their window. `start` and `end` are those of windows."""
    return slice(times.searchsorted(start), times.searchsorted(end))


@dataclass
class Pairs(Table):
    """A count for each window, page and key: sorted, and never zero."""

    start: Ints  # of the window
    page: Ids
    key: AnyInts
    count: AnyInts

    @classmethod
    def counted(
        cls, cells: tuple[Ints, Ids], cell: Ints, key: AnyInts, subtracted: int = 0
    ) -> Self:
        """`cell` indexes the sorted `cells`, and no key is negative. The last rows may count -1."""
        bits = int(key.max(initial=0)).bit_length()
        codes = (cell << bits | key) << 1
        codes[len(codes) - subtracted :] |= 1
        codes.sort()
        heads = run_starts(codes >> 1)
        count = np.add.reduceat(1 - 2 * (codes & 1), heads, dtype=np.int32)
        pairs = codes[heads[count != 0]] >> 1
        cell, key = pairs >> bits, (pairs & 2**bits - 1).astype(key.dtype)
        return cls(cells[0][cell], cells[1][cell], key, count[count != 0])

    def summed(self) -> Self:
        """The canonical form of rows that may repeat."""
        if not len(self.page):
            return self
        rows = self[order_by(self.start, self.page, self.key)]
        heads = run_starts(rows.start, rows.page, rows.key)
        count = np.add.reduceat(rows.count, heads, dtype=np.int32)
        return replace(rows[heads[count != 0]], count=count[count != 0])

    def between(self, start: int, end: int) -> Self:
        return self[rows_between(self.start, start, end)]


@dataclass
class ViewTally:
    """Of any number of windows. Its size follows their views, not their number or open sessions."""

    start: Ints  # with `pages`, sorted: each window and a page that was viewed in it
    pages: Ids
    views: Ints  # how often it was
    entries: Ints  # of those, the ones that began a session
    clicks: Pairs  # page left, id of the page reached
    waits: Pairs  # page left, bin of the time spent on it
    presence: Pairs  # page, slots before the window's last: the change in sessions resting there

    @classmethod
    def count(cls, viewed: Trails) -> Self:
        clicked, rows = (viewed.depth > 1).nonzero()[0], len(viewed)
        ids, page = ranked(np.concatenate([viewed.pages[:, 0], viewed.pages[clicked, 1]]))
        wait_s = viewed.waits_s[clicked, 0].astype(float)
        bins = np.minimum(np.log2(wait_s + 1) * WAIT_BINS_PER_DOUBLING, WAIT_BINS - 1)
        # A wait that float32 has rounded up must not move a view at a slot's start out of it.
        times = np.concatenate([viewed.time, viewed.time[clicked] - wait_s * (1 - 2**-23)])
        start = window_of(viewed.time)
        start = np.concatenate([start, start[clicked]])
        slots = (start + WINDOW_S) // SLOT_S - 1 - np.floor(times).astype(np.int64) // SLOT_S
        codes, cell = ranked(start // WINDOW_S * len(ids) + page)  # a cell is a window and a page
        window, number = np.divmod(codes, max(len(ids), 1))
        cells, source = (window * WINDOW_S, ids[number]), cell[rows:]
        views, reached = (
            np.bincount(at, minlength=len(codes)) for at in (cell[:rows], cell[clicked])
        )
        clicks = Pairs.counted(cells, source, page[clicked])
        clicks.key, seen = ids[clicks.key], views.nonzero()[0]
        return cls(
            start=cells[0][seen],
            pages=cells[1][seen],
            views=views[seen],
            entries=(views - reached)[seen],
            clicks=clicks,
            waits=Pairs.counted(cells, source, bins.astype(np.int8)),
            presence=Pairs.counted(cells, cell, slots.astype(np.int16), subtracted=len(source)),
        )

    @classmethod
    def concat(cls, tallies: Sequence[Self]) -> Self:
        if len(tallies) == 1:
            return tallies[0]
        columns = zip(*(one._columns for one in tallies), strict=True)
        pairs = zip(*(one._pairs for one in tallies), strict=True)
        joined: list[Any] = [*map(np.concatenate, columns), *map(Pairs.concat, pairs)]
        return cls(*joined)

    def summed(self) -> Self:
        """The canonical form of rows that may repeat."""
        order = order_by(self.start, self.pages)
        heads = run_starts(start := self.start[order], pages := self.pages[order])
        views, entries = (np.add.reduceat(one[order], heads) for one in (self.views, self.entries))
        pairs = map(Pairs.summed, self._pairs)
        return type(self)(start[heads], pages[heads], views, entries, *pairs)

    def between(self, start: int, end: int) -> Self:
        rows = rows_between(self.start, start, end)
        pairs = (one.between(start, end) for one in self._pairs)
        return type(self)(*(column[rows] for column in self._columns), *pairs)

    def by_window(self, since: int = 0) -> Iterator[tuple[int, Ids, Ints]]:
        """The start, the pages and the views of each window from `since` on that had any."""
        first = int(self.start.searchsorted(since))
        bounds = [*(first + run_starts(self.start[first:])).tolist(), len(self.start)]
        for low, high in pairwise(bounds):
            yield int(self.start[low]), self.pages[low:high], self.views[low:high]

    def views_of(self, pages: Ids, start: int, end: int) -> Floats:
        """Of some distinct pages, which are in order, from `start` to `end`."""
        rows = rows_between(self.start, start, end)
        at, known = locate(pages, self.pages[rows])
        return np.bincount(at[known], self.views[rows][known], len(pages)).astype(float)

    @property
    def _columns(self) -> tuple[Any, ...]:
        return self.start, self.pages, self.views, self.entries

    @property
    def _pairs(self) -> tuple[Any, ...]:
        return self.clicks, self.waits, self.presence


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
NO_VIEWS = ViewTally.count(Trails.empty())
