"""Where requests came from, by the minute: the hosts that referred views, and bots by name."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Ids, Ints
from pagecast_models.core.sorting import distinct, run_starts
from pagecast_models.core.table import Table
from pagecast_models.stats.trails import NO_PAGE

ROWS_A_MINUTE = 200  # that `Origins.capped` keeps with their page, and as many without


@dataclass
class OriginRows(Table):
    start: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # of the minute
    page: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))  # NO_PAGE for a bot
    origin: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    count: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def summed(self) -> Self:
        """The canonical form of rows that may repeat."""
        rows = self[np.lexsort((self.page ^ self.origin, self.start))]
        heads = run_starts(rows.start, rows.page, rows.origin)
        summed = rows[heads]
        summed.count = np.add.reduceat(rows.count, heads)
        return summed

    def lesser(self) -> Bools:
        """The rows that are not among the largest of their minute. They must be summed."""
        order, lesser = np.lexsort((-self.count, self.start)), np.zeros(len(self), bool)
        lesser[order] = np.arange(len(self)) - self.start.searchsorted(self.start) >= ROWS_A_MINUTE
        return lesser


_NO_ROWS = OriginRows()


@dataclass
class Origins:
    """Integer counts, so they add in any order."""

    rows: OriginRows = field(default_factory=lambda: _NO_ROWS)
    names: dict[int, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.names)

    @classmethod
    def of(cls, rows: OriginRows, names: dict[int, str]) -> Self:
        return cls(rows, {origin: names[origin] for origin in distinct(rows.origin)})

    def add(self, other: "Origins") -> None:
        if other:
            self.rows = OriginRows.concat([self.rows, other.rows])
            self.names |= other.names

    def pop_before(self, end: int) -> "Origins":
        """Remove and return the minutes that start before `end`."""
        if not self or not (due := self.rows.start < end).any():
            return Origins()
        popped, kept = (Origins.of(self.rows[rows], self.names) for rows in (due, ~due))
        self.rows, self.names = kept.rows, kept.names
        return popped

    def at(self, start: int) -> "Origins":
        return Origins.of(self.rows[self.rows.start == start], self.names) if self else Origins()

    def capped(self) -> "Origins":
        """Of whole minutes. Small rows still count for the site, but no longer for their page."""
        if not self:
            return self
        rows = self.rows.summed()
        if (lesser := rows.lesser()).any():
            rest = rows[lesser]
            rest.page = np.full(len(rest), NO_PAGE, np.uint64)
            rest = rest.summed()
            rows = OriginRows.concat([rows[~lesser], rest[~rest.lesser()]])
        return Origins.of(rows, self.names)

    def totals(self, start: int, end: int, page: int | None = None) -> dict[str, float]:
        """By name, for one page or for the whole site."""
        chosen = (start <= self.rows.start) & (self.rows.start < end)
        rows = self.rows[chosen if page is None else chosen & (self.rows.page == np.uint64(page))]
        origins, index = np.unique(rows.origin, return_inverse=True)
        names = map(self.names.__getitem__, origins.tolist())
        return dict(zip(names, np.bincount(index, rows.count).tolist(), strict=True))
