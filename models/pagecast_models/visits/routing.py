"""Where a click leads: the jump matrix, shrunk towards the section and the site."""

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.groups import Groups
from pagecast_models.core.keys import unpack
from pagecast_models.core.matrices import matrix, sums
from pagecast_models.stats.half_lives import DAY, QUARTER, TINY
from pagecast_models.stats.site import SiteStats
from pagecast_models.visits.drift import Drift

PRIOR_CLICKS = 3.0  # how much a page leans on its section, and a section on the site
RECENT_PRIOR_CLICKS = 0.5  # how much a short memory leans on the longest
DENSE_PAGES = 100  # up to here, it pays to multiply the matrix out
MOST_RESCALING = 3.0
MOST_KEPT = 5000  # pages and links, of a routing that is kept for the next window


class Sources:
    """What a click counts for: its page, its section and the site, numbered in that order."""

    def __init__(self, sections: Groups) -> None:
        self.sections, self.pages = sections, len(sections.of)

    def of(self, pages: Ints) -> Ints:
        """The three sources of each page, as [page, source]."""
        sources = np.full((len(pages), 3), self.pages + len(self.sections))
        sources[:, 0], sources[:, 1] = pages, self.pages + self.sections.of[pages]
        return sources

    def totals(self, values: Floats) -> Floats:
        """From [..., page] values, those of all sources."""
        in_section = self.sections.sums(values)
        return np.concatenate([values, in_section, in_section.sum(-1, keepdims=True)], -1)

    def split(self, values: Floats) -> tuple[Floats, Floats, float]:
        """The pages' values, the sections' and the site's."""
        return values[: self.pages], values[self.pages : -1], values[-1]


class Routing:
    """Call it with the clicks made on each page, as [..., page], to get those that reach each.

    A page keeps a share of its clicks and lends the rest to its section, which does the same to the
    site. That would make the matrix dense. But a section's links are those of its pages, so what it
    keeps can be spread over its pages, and one pass over the links routes all clicks.
    """

    def __init__(self, stats: SiteStats) -> None:
        pages, (target, source) = stats.pages, unpack(stats.transitions.keys)
        counts = stats.transitions.faded(stats.windows, DAY)
        self._sources = sources = Sources(pages.sections)
        self._counts = matrix(counts, target, source, (len(pages), len(pages)))
        self._moved: Ints | None = None

        made = sources.totals(pages.departures[DAY]) + TINY
        self._kept = made / (made + PRIOR_CLICKS)
        self._page_lends, section_lends, _ = sources.split(1 - self._kept)
        self._section_lends = section_lends[:, None]
        # Shares may sum to less than 1, when targets were evicted, but never to more.
        linked = sources.totals(sums(source, counts, len(pages)))
        worth = 1 / np.maximum(made, linked)  # the share that one counted click stands for
        self._settle(worth)

        reached = np.maximum(pages.views - pages.entries, 0)
        expected = self(pages.departures)
        self.drift = Drift.of(reached, expected)
        if len(self.drift.moved):
            self._follow_drift(stats, target, counts, worth, linked * worth)
            gain = (self(pages.departures[QUARTER]) + TINY) / (expected[QUARTER] + TINY)
            self.drift.rebase(gain, reached, expected)

    def __call__(self, clicks: Floats) -> Floats:
        if self._dense is not None:
            return clicks.dot(self._dense)  # type: ignore[no-any-return]
        sections, (of_page, of_section, of_site) = self._sources.sections, self._spreading
        to_section = sections.sums(clicks * self._page_lends)
        to_site = to_section.dot(self._section_lends)
        spread = (to_section * of_section + to_site * of_site).take(sections.of, -1)
        spread += clicks * of_page
        reached: Floats = self._counts @ spread.T
        if self._moved is not None:
            handed = np.concatenate([clicks, to_section, to_site], -1)
            reached[self._moved] = self._into_moved @ handed.T
        return np.ascontiguousarray(reached.T)

    def into(self, page: int) -> Floats:
        """The chance that a click on each page leads to this one."""
        sources, wanted = self._sources, np.arange(self._sources.pages) == page
        if self._moved is not None and page in self._moved:
            shares = wanted[self._moved] @ self._into_moved
        else:
            shares = sources.totals(wanted @ self._counts) * np.hstack(self._spreading)
        of_page, of_section, of_site = sources.split(shares)
        of_section = of_section + self._section_lends[:, 0] * of_site
        return of_page + self._page_lends * of_section[sources.sections.of]

    def _settle(self, worth: Floats) -> None:
        self._spreading = self._sources.split(self._kept * worth)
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

        made = sources.totals(stats.pages.departures) + RECENT_PRIOR_CLICKS
        weights = np.ascontiguousarray(1 / made.T).take(source, 0)  # [link, source, half-life]
        trust = self.drift.trust.T.take(row, 0)
        recent = trust * transitions.at(links, stats.windows)
        after = np.einsum("lsh,lh->ls", weights, recent)
        after += RECENT_PRIOR_CLICKS * before * np.einsum("lsh,lh->ls", weights, trust)

        # What those pages gain, the other targets of the same source lose.
        had, has = (sums(source.ravel(), one.ravel(), len(worth)) for one in (before, after))
        others = np.maximum(shared - had, 0) + TINY
        rescaling = (1 - (has - had) / others).clip(0, MOST_RESCALING)
        total = np.maximum(others * rescaling + has, 1)
        entries = (after * (self._kept / total)[source]).ravel(), row.repeat(3), source.ravel()
        self._moved, self._into_moved = moved, matrix(*entries, (len(moved), len(worth)))
        self._settle(worth * rescaling / total)


class Routings:
    """A small site's latest routing. It serves until the next view, which may be many windows."""

    def __init__(self) -> None:
        self._latest: tuple[Floats, Ints, Routing] | None = None

    def of(self, stats: SiteStats) -> Routing:
        # The statistics replace these two arrays whenever a count changes or a link is dropped.
        counts, links = stats.pages.faded, stats.transitions.keys
        if self._latest and self._latest[0] is counts and self._latest[1] is links:
            return self._latest[2]
        routing, is_small = Routing(stats), len(stats.pages) + len(links) <= MOST_KEPT
        self._latest = (counts, links, routing) if is_small else None
        return routing
