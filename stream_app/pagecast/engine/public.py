"""Which pages may be shown to others: several visitors got them, or an upload announced them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

import numpy as np

from pagecast_models.arrays import Ids
from pagecast_models.sorting import order_by, run_starts
from pagecast_models.table import Table
from pagecast_models.trails import page_id

MAX_WITNESSES = 20  # the highest `warming.min_visitors`
WITNESS_S = 86_400  # one person with a new address every day is not several visitors


@dataclass
class Witnesses(Table):
    """Distinct visitors of each page in a window, sorted, and at most MAX_WITNESSES a page.

    Which ones are kept depends on the visitor key, but how many does not.
    """

    page: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    visitor: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))

    @classmethod
    def of(cls, page: Ids, visitor: Ids) -> Self:
        order = order_by(page, visitor)
        distinct = order[run_starts(page[order], visitor[order])]
        page, visitor = page[distinct], visitor[distinct]
        kept = np.ones(len(page), bool)
        kept[MAX_WITNESSES:] = page[MAX_WITNESSES:] != page[:-MAX_WITNESSES]
        return cls(page[kept], visitor[kept])

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        joined = cls.concat(parts)
        return cls.of(joined.page, joined.visitor)


@dataclass
class PublicPages:
    """Both tables are in order of the latest view, and forget their oldest past a limit."""

    names: dict[int, str] = field(default_factory=dict)
    pending: dict[int, dict[int, int]] = field(default_factory=dict)  # page: visitor: when

    def __contains__(self, page: object) -> bool:
        return page in self.names

    def is_public(self, page: str) -> bool:
        return page_id(page) in self.names

    def announce(self, pages: Iterable[str], limit: int) -> None:
        for page in pages:
            self.names[page_id(page)] = page
        _trim(self.names, limit)

    def observe(
        self, time: int, witnesses: Witnesses, names: dict[int, str], needed: int, limit: int
    ) -> None:
        firsts = run_starts(witnesses.page)
        pages, bounds = witnesses.page[firsts], [*firsts.tolist(), len(witnesses)]
        for page, low, high in zip(pages.tolist(), bounds, bounds[1:], strict=False):
            if self.names.pop(page, None) is None:
                earlier = self.pending.pop(page, {})
                seen = {who: when for who, when in earlier.items() if time - when < WITNESS_S}
                seen |= dict.fromkeys(witnesses.visitor[low:high].tolist(), time)
                if len(seen) < needed:
                    self.pending[page] = seen
                    continue
            self.names[page] = names[page]
        _trim(self.names, limit)
        _trim(self.pending, limit)


def _trim(table: dict[int, Any], limit: int) -> None:
    for page in list(islice(table, max(len(table) - limit, 0))):
        del table[page]
