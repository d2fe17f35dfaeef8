"""The new ids of pages that were renamed, for as long as open sessions still give the old ones."""

from dataclasses import dataclass, field, replace

import numpy as np

from pagecast.engine.messages import Tally, Window
from pagecast_models.core.arrays import Ids
from pagecast_models.core.sorting import locate
from pagecast_models.stats.public import DistinctVisitors
from pagecast_models.stats.tally import Pairs, ViewTally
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
        def windows(some: list[Window]) -> list[Window]:
            return list(map(self._window, some))

        amendments = [
            replace(one, added=windows(one.added), retracted=windows(one.retracted))
            for one in tally.amendments
        ]
        return replace(tally, windows=windows(tally.windows), amendments=amendments)

    def _window(self, window: Window) -> Window:
        def pairs(old: Pairs) -> Pairs:
            return replace(old, page=self.ids(old.page))

        views, trails, visitors = window.tally, window.trails, window.visitors
        clicks = replace(pairs(views.clicks), key=self.ids(views.clicks.key.view(np.uint64)))
        tally = ViewTally(
            self.ids(views.pages), views.views, clicks, pairs(views.waits), pairs(views.presence)
        )
        named = self.ids(np.array(list(window.names), np.uint64)).tolist()
        return Window(
            window.start,
            {page: self.names.get(page) or window.names[page] for page in named},
            ViewTally.merge([tally]),
            replace(trails, pages=self.ids(trails.pages), entry=self.ids(trails.entry)),
            DistinctVisitors.merge([replace(visitors, page=self.ids(visitors.page))]),
        )
