"""Distinct visitors, counted only until there are enough to show that a page is not private."""

from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Ids, Ints
from pagecast_models.core.sorting import order_by, run_starts
from pagecast_models.core.table import Table
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.stats.pages import Pages

COUNTED_FOR_S = DAY_S  # so that one person with a new address every day is not several visitors


@dataclass
class DistinctVisitors(Table):
    """The visitors of each page in each window, sorted: all, or enough to make it public."""

    start: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # of the window
    page: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    visitor: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))

    @classmethod
    def of(cls, start: Ints, page: Ids, visitor: Ids, enough: int) -> Self:
        rows = cls(start, page, visitor)[order_by(start, page, visitor)]
        rows = rows[run_starts(rows.start, rows.page, rows.visitor)]
        kept = np.ones(len(rows), bool)
        kept[enough:] = rows.page[enough:] != rows.page[:-enough]
        kept[enough:] |= rows.start[enough:] != rows.start[:-enough]
        return rows[kept]

    def summed(self) -> Self:
        """The canonical form of rows that may repeat."""
        return self.of(self.start, self.page, self.visitor, enough=len(self) + 1)


@dataclass
class PrivatePages:
    """Who has lately opened each page that is not public yet. The latest viewed page is last."""

    visitors: dict[int, dict[int, int]] = field(default_factory=dict)  # page: visitor: time

    def observe(
        self, end: int, visits: DistinctVisitors, pages: Pages, needed: int, limit: int
    ) -> None:
        """Mark the `pages` that have had `needed` visitors as public. Keep `limit` of the rest."""
        if len(visits):
            visits, published = visits[~pages.are_public(visits.page)], set()
            columns = (visits.start + WINDOW_S).tolist(), visits.page.tolist()
            for time, page, visitor in zip(*columns, visits.visitor.tolist(), strict=True):
                if page not in published:
                    earlier = self.visitors.pop(page, {}).items()
                    seen = {who: when for who, when in earlier if time - when < COUNTED_FOR_S}
                    seen[visitor] = time
                    if len(seen) < needed:
                        self.visitors[page] = seen
                    else:
                        published.add(page)
            if published:
                pages.public[pages.find(np.array(list(published), np.uint64))[0]] = True
        expired = takewhile(
            lambda seen: end - max(seen.values()) >= COUNTED_FOR_S, self.visitors.values()
        )
        dropped = max(len(list(expired)), len(self.visitors) - limit)
        for page in list(islice(self.visitors, dropped)):
            del self.visitors[page]
