"""Which pages may be shown to others: several visitors got them, or an upload announced them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Ids
from pagecast_models.core.sorting import order_by, run_starts
from pagecast_models.core.store import LAST, Store
from pagecast_models.core.table import Table
from pagecast_models.core.units import HOUR_S
from pagecast_models.stats.trails import page_id

WITNESS_S = 86_400  # one person with a new address every day is not several visitors


@dataclass
class Witnesses(Table):
    """Distinct visitors of each page in a window, sorted: all, or enough to make it public."""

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
class PublicPages:
    """A page stays public until it is taken for dead. Past a limit, the longest unseen go."""

    names: dict[int, str] = field(default_factory=dict)
    seen: Store = field(default_factory=lambda: Store.of((0,)))  # when each of those was
    pending: dict[int, dict[int, int]] = field(default_factory=dict)  # page: visitor: when
    pruned_at: int = 0

    def __contains__(self, page: object) -> bool:
        return page in self.names

    def is_public(self, page: str) -> bool:
        return page_id(page) in self.names

    def announce(self, pages: Iterable[str], limit: int) -> None:
        self._publish({page_id(page): page for page in pages}, limit)

    def observe(
        self, time: int, witnesses: Witnesses, names: dict[int, str], needed: int, limit: int
    ) -> None:
        self.seen.clock.advance(time)
        firsts = run_starts(witnesses.page)
        pages, bounds = witnesses.page[firsts], [*firsts.tolist(), len(witnesses)]
        public = {}
        for page, low, high in zip(pages.tolist(), bounds, bounds[1:], strict=False):
            if page not in self.names:
                earlier = self.pending.pop(page, {})  # it moves to the end
                seen = {who: when for who, when in earlier.items() if time - when < WITNESS_S}
                seen |= dict.fromkeys(witnesses.visitor[low:high].tolist(), time)
                if len(seen) < needed:
                    self.pending[page] = seen
                    continue
            public[page] = names[page]
        self._publish(public, limit)

        expired = takewhile(
            lambda seen: time - max(seen.values()) >= WITNESS_S, self.pending.values()
        )
        for page in list(islice(self.pending, max(len(list(expired)), len(self.pending) - limit))):
            del self.pending[page]

    def _publish(self, names: dict[int, str], limit: int) -> None:
        self.names.update(names)
        self.seen.admit(np.fromiter(names, np.uint64, len(names)))
        now = self.seen.clock.total_s
        if len(self.names) > limit or now - self.pruned_at >= HOUR_S:
            self.pruned_at = now
            for page in self.seen.prune(self.seen.used_at[:, LAST] + 1, limit).tolist():
                del self.names[page]
