"""Distinct visitors, counted only until there are enough to show that a page is not private."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Ids
from pagecast_models.core.sorting import order_by, run_starts
from pagecast_models.core.table import Table
from pagecast_models.core.units import DAY_S
from pagecast_models.stats.pages import Pages

COUNTED_FOR_S = DAY_S  # so that one person with a new address every day is not several visitors


@dataclass
class DistinctVisitors(Table):
    """The visitors of each page in a window, sorted: all, or enough to make it public."""

    page: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    visitor: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))

    @classmethod
    def of(cls, page: Ids, visitor: Ids, enough: int) -> Self:
        order = order_by(page, visitor)
        distinct = order[run_starts(page[order], visitor[order])]
        page, visitor = page[distinct], visitor[distinct]
        kept = np.ones(len(page), bool)
        kept[enough:] = page[enough:] != page[:-enough]
        return cls(page[kept], visitor[kept])

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        joined = cls.concat(parts)
        return cls.of(joined.page, joined.visitor, enough=len(joined) + 1)


@dataclass
class PrivatePages:
    """Who has lately opened each page that is not public yet. The latest viewed page is last."""

    visitors: dict[int, dict[int, int]] = field(default_factory=dict)  # page: visitor: time

    def observe(
        self, time: int, window: DistinctVisitors, pages: Pages, needed: int, limit: int
    ) -> None:
        """Mark the `pages` that have had `needed` visitors as public. Keep `limit` of the rest."""
        if len(window):
            window, published = window[~pages.are_public(window.page)], []
            firsts = run_starts(window.page)
            bounds = [*firsts.tolist(), len(window)]
            for page, low, high in zip(window.page[firsts].tolist(), bounds, bounds[1:]):  # noqa: B905
                earlier = self.visitors.pop(page, {})
                seen = {who: when for who, when in earlier.items() if time - when < COUNTED_FOR_S}
                seen |= dict.fromkeys(window.visitor[low:high].tolist(), time)
                if len(seen) < needed:
                    self.visitors[page] = seen
                else:
                    published.append(page)
            if published:
                pages.public[pages.find(np.array(published, np.uint64))[0]] = True

        expired = takewhile(
            lambda seen: time - max(seen.values()) >= COUNTED_FOR_S, self.visitors.values()
        )
        dropped = max(len(list(expired)), len(self.visitors) - limit)
        for page in list(islice(self.visitors, dropped)):
            del self.visitors[page]
