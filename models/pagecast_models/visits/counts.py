"""Everything that has been counted of one site: the chain's sufficient statistics."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.stats.tally import ViewTally
from pagecast_models.visits import dwell
from pagecast_models.visits.links import Links
from pagecast_models.visits.memory import DAY, KEEP, SCALES, TINY
from pagecast_models.visits.pages import Pages
from pagecast_models.visits.presence import Presence

LINKS_PER_PAGE = 12  # of the cap on pages
LEAST_LINKS = 10_000
SWEEP_WINDOWS = 60


@dataclass
class Counts:
    """Silence is only noted until a view ends it, since it may yet prove to be an outage."""

    pages: Pages = field(default_factory=Pages)
    links: Links = field(default_factory=Links)
    presence: Presence = field(default_factory=Presence)
    views: Floats = field(default_factory=lambda: np.zeros(SCALES))  # evicted pages' too
    windows: int = 0  # learned so far
    silent: int = 0  # windows since then
    swept: int = 0

    def admit(self, names: dict[int, str]) -> None:
        self._renumber(self.pages.admit(names))

    def learn(self, tally: ViewTally, end: int) -> None:
        """Count a window, whose pages have been admitted."""
        self._fade(self.silent + 1)
        pages = self.pages
        viewed = pages.ids.searchsorted(tally.pages)
        source, known = pages.find(tally.clicks.page)
        target = tally.pages.searchsorted(tally.clicks.key.view(np.uint64))
        clicks = tally.clicks.count

        self.views += tally.views.sum()
        pages.windows[viewed] += 1
        pages.views[:, viewed] += tally.views
        pages.entries[:, viewed] += tally.views - np.bincount(target, clicks, len(viewed))
        pages.undecided[:, viewed] += tally.views * dwell.OUTLASTS_OWN_WINDOW
        if len(source):
            pages.departures += np.bincount(source, clicks[known], len(pages))
            section = pages.section[source]
            self.links.add(source, section, viewed[target[known]], clicks[known], self.windows)
            left, known = pages.find(tally.waits.page)
            dwell.learn_waits(pages, left, tally.waits.key[known], tally.waits.count[known])
        page, known = pages.find(tally.presence.page)
        self.presence.change(page, tally.presence.key[known], tally.presence.count[known], end)

    def trim(self, max_pages: int, spared: Ids) -> None:
        """Keep within the caps, and now and then forget what has faded."""
        max_links = max(LINKS_PER_PAGE * max_pages, LEAST_LINKS)
        if due := self.windows - self.swept >= SWEEP_WINDOWS:
            self.swept = self.windows
        if due or len(self.pages) > max_pages:
            self._renumber(self.pages.evict(max_pages, spared))
        if due or len(self.links.keys) > max_links:
            self.links.prune(int(0.9 * max_links), self.windows)

    def _fade(self, windows: int) -> None:
        pages, keep = self.pages, KEEP[:, None] ** windows
        self.windows, self.silent = self.windows + windows, 0
        self.views *= keep[:, 0]
        for counts, left in (
            (pages.views, keep),
            (pages.entries, keep),
            (pages.departures, keep),
            (pages.stays, keep[DAY]),
            (pages.undecided, keep[DAY] * dwell.OUTLASTS_WINDOW**windows),
        ):
            counts *= left
            counts += TINY

    def _renumber(self, position: Ints | None) -> None:
        if position is not None:
            self.links.renumber(position)
            self.presence.renumber(position)
