"""Where a click leads: the jump matrix, shrunk towards the section and the site."""

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.keys import unpack
from pagecast_models.core.matrices import Matrix, matrix, sums
from pagecast_models.stats.half_lives import DAY, QUARTER, TINY
from pagecast_models.stats.pages import SECTIONS
from pagecast_models.stats.site import SiteStats
from pagecast_models.visits.drift import Drift

PRIOR_CLICKS = 3.0  # how much a page leans on its section, and a section on the site
RECENT_PRIOR_CLICKS = 0.5  # how much a short memory leans on the longest
DENSE_PAGES = 100  # up to here, it pays to multiply the matrix out
MOST_RESCALING = 3.0


class Sources:
    """What a click counts for: its page, its section and the site, numbered in that order.

    A page hands a share of its clicks to the other two, which are its pools.
    """

    def __init__(self, section: Ints, departures: Floats) -> None:
        in_use = np.bincount(section).nonzero()[0]
        self.pages, self._sections = len(section), len(in_use)
        number = np.empty(SECTIONS, np.int64)
        number[in_use] = np.arange(len(in_use))
        self._section = number[section]
        self.made = self.totals(departures) + TINY
        own = self.made / (self.made + PRIOR_CLICKS)
        self.own, kept = own[: self.pages], own[self.pages :][self._section]

        shares, pools = np.empty((self.pages, 2)), np.full((self.pages, 2), self._sections)
        lent, pools[:, 0] = 1 - self.own, self._section
        shares[:, 0], shares[:, 1] = lent * kept, lent * (1 - kept) * own[-1]
        page, shape = np.arange(shares.size) // 2, (self.pages, self._sections + 1)
        self.lending: Matrix = matrix(shares.ravel(), page, pools.ravel(), shape).T  # [pool, page]

    def of(self, pages: Ints) -> Ints:
        """The three sources of each page, as [page, source]."""
        sources = np.full((len(pages), 3), self.pages + self._sections)
        sources[:, 0], sources[:, 1] = pages, self.pages + self._section[pages]
        return sources

    def totals(self, values: Floats) -> Floats:
        """From the pages' values, those of all sources."""
        in_section = sums(self._section, values, self._sections)
        return np.concatenate([values, in_section, in_section.sum(keepdims=True)])

    def of_pools(self, values: Floats) -> Floats:
        """From [..., pool] values, the sum of each page's two."""
        return (values + values[..., -1:]).take(self._section, -1)


class Routing:
    """Call it with the clicks made on each page, as [..., page], to get those that reach each.

    Shrinkage would make the matrix dense. But a pool's links are those of its pages, so the clicks
    that it is handed can be spread over its pages, and one pass over the links routes them all.
    """

    def __init__(self, stats: SiteStats) -> None:
        pages, (target, source) = stats.pages, unpack(stats.transitions.keys)
        counts = stats.transitions.faded(stats.windows, DAY)
        self._sources = sources = Sources(pages.section, pages.departures[DAY])
        self._counts = matrix(counts, target, source, (len(pages), len(pages)))
        self._moved: Ints | None = None

        # Shares may sum to less than 1, when targets were evicted, but never to more.
        linked = sources.totals(sums(source, counts, len(pages)))
        worth = 1 / np.maximum(sources.made, linked)  # the share that one counted click stands for
        self._settle(worth)

        reached = np.maximum(pages.views - pages.entries, 0)
        expected = self(pages.departures)
        self.drift = Drift.of(reached, expected)
        if len(self.drift.moved):
            self._follow_drift(stats, target, counts, worth, linked * worth)
            gain = (self(pages.departures[QUARTER]) + TINY) / (expected[QUARTER] + TINY)
            self.drift.rebase(gain, reached, expected)

    def into(self, page: int) -> Floats:
        """The chance that a click on each page leads to this one."""
        sources, wanted = self._sources, np.arange(self._sources.pages) == page
        if self._moved is not None and page in self._moved:
            shares = wanted[self._moved] @ self._into_moved
        else:
            shares = sources.totals(wanted @ self._counts) * self._worth
        own, pooled = np.split(shares, [sources.pages])
        return own * sources.own + pooled @ sources.lending  # type: ignore[no-any-return]

    def __call__(self, clicks: Floats) -> Floats:
        if self._dense is not None:
            return clicks.dot(self._dense)  # type: ignore[no-any-return]
        sources, worth, pages = self._sources, self._worth, self._sources.pages
        own, pooled = clicks * sources.own, (sources.lending @ clicks.T).T
        spread = own * worth[:pages]
        spread += sources.of_pools(pooled * worth[pages:])
        reached: Floats = self._counts @ spread.T
        if self._moved is not None:
            reached[self._moved] = self._into_moved @ np.concatenate([own, pooled], -1).T
        return np.ascontiguousarray(reached.T)

    def _settle(self, worth: Floats) -> None:
        self._worth = worth
        self._dense: Floats | None = None
        if self._sources.pages <= DENSE_PAGES:
            self._dense = self(np.eye(self._sources.pages))

    def _follow_drift(
        self, stats: SiteStats, target: Ints, counts: Floats, worth: Floats, shared: Floats
    ) -> None:
        """Take the links to rising and falling pages from shorter memories.

        Each of those links then has a share for each source. `shared` is the sum of a source's.
        """
        sources, moved, transitions = self._sources, self.drift.moved, stats.transitions
        starts = target.searchsorted(moved)
        sizes = target.searchsorted(moved + 1) - starts
        row = np.arange(len(moved)).repeat(sizes)
        links = np.arange(len(row)) + (starts - sizes.cumsum() + sizes)[row]
        source = sources.of(unpack(transitions.keys[links])[1])
        before = counts[links, None] * worth[source]

        made = np.array([*map(sources.totals, stats.pages.departures)]).T + RECENT_PRIOR_CLICKS
        weights = (1 / made).take(source, 0)  # [link, source, half-life]
        trust = self.drift.trust.T.take(row, 0)
        recent = trust * transitions.at(links, stats.windows)
        after = np.einsum("lsh,lh->ls", weights, recent)
        after += RECENT_PRIOR_CLICKS * before * np.einsum("lsh,lh->ls", weights, trust)

        # What those pages gain, the other targets of the same source lose.
        had, has = (sums(source.ravel(), one.ravel(), len(worth)) for one in (before, after))
        others = np.maximum(shared - had, 0) + TINY
        rescaling = (1 - (has - had) / others).clip(0, MOST_RESCALING)
        total = np.maximum(others * rescaling + has, 1)
        entries = (after / total[source]).ravel(), row.repeat(3), source.ravel()
        self._moved, self._into_moved = moved, matrix(*entries, (len(moved), len(worth)))
        self._settle(worth * rescaling / total)
