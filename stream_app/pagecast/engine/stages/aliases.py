"""The new ids of pages that were renamed, for as long as open sessions still give the old ones."""

from dataclasses import dataclass, field, replace

import numpy as np

from pagecast.engine.messages import Tally, Windows
from pagecast_models.core.arrays import Ids
from pagecast_models.core.sorting import locate
from pagecast_models.stats.tally import Pairs
from pagecast_models.stats.trails import page_id


@dataclass
class Aliases:
    old: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))  # sorted
    new: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    names: dict[int, str] = field(default_factory=dict)  # of the new ones
    until: int = 0  # in the stream's time

    @classmethod
    def of(cls, renamed: dict[str, str], until: int) -> "Aliases":
        ids = sorted((page_id(old), page_id(new)) for old, new in renamed.items())
        old, new = np.array(ids, np.uint64).reshape(-1, 2).T
        return cls(old, new, {page_id(name): name for name in renamed.values()}, until)

    def ids(self, pages: Ids) -> Ids:
        at, found = locate(self.old, pages.ravel())
        return np.where(found, self.new.take(at, mode="clip"), pages.ravel()).reshape(pages.shape)

    def tally(self, tally: Tally) -> Tally:
        amendments = [
            replace(one, added=self._windows(one.added), retracted=self._windows(one.retracted))
            for one in tally.amendments
        ]
        return replace(tally, windows=self._windows(tally.windows), amendments=amendments)

    def _windows(self, old: Windows | None) -> Windows | None:
        def pairs(old: Pairs) -> Pairs:
            return replace(old, page=self.ids(old.page))

        if old is None:
            return None
        views, trails, visitors = old.tally, old.trails, old.visitors
        tally = replace(
            views,
            pages=self.ids(views.pages),
            clicks=replace(pairs(views.clicks), key=self.ids(views.clicks.key.view(np.uint64))),
            waits=pairs(views.waits),
            presence=pairs(views.presence),
        )
        named = self.ids(np.array(list(old.names), np.uint64)).tolist()
        return Windows(
            {page: self.names.get(page) or old.names[page] for page in named},
            tally.summed(),
            replace(trails, pages=self.ids(trails.pages), entry=self.ids(trails.entry)),
            replace(visitors, page=self.ids(visitors.page)).summed(),
        )
