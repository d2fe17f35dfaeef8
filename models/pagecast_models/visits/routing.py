"""Where a click leads: the jump matrix, shrunk towards the section and the site."""

import numpy as np
from scipy.sparse import csr_array

from pagecast_models.arrays import Floats, Ints
from pagecast_models.visits.counts import Counts
from pagecast_models.visits.keys import pack, unpack
from pagecast_models.visits.links import FIRST_PAGE, SITE
from pagecast_models.visits.memory import DAY, QUARTER, TINY, Drift

PRIOR_CLICKS = 3.0  # how much a page leans on its section, and a section on the site
RECENT_PRIOR_CLICKS = 0.5  # how much a short memory leans on the longest
MOST_RESCALING = 3.0


class Routing:
    """Call it with the clicks made on each page to get the clicks that reach each page.

    Shrinkage would make the matrix dense. So a page hands a share of its clicks to its section
    and to the site, which are sources like any other, and the matrix stays sparse.
    """

    def __init__(self, counts: Counts) -> None:
        pages, keys = counts.pages, counts.links.keys
        self._counts, self._section = counts, pages.section
        in_section = pages.by_section(pages.departures)
        made = np.hstack([in_section, in_section.sum(1)[:, None], pages.departures]) + TINY
        self._own = made[DAY] / (made[DAY] + PRIOR_CLICKS)
        self._lent = 1 - self._own

        source = unpack(keys)[1]
        shares = counts.links.faded(counts.windows, DAY) / made[DAY][source]
        starts = keys.searchsorted(pack(np.arange(len(pages) + 1), np.zeros(1, np.int64)))
        self._into = csr_array((shares, source, starts), (len(pages), FIRST_PAGE + len(pages)))
        self._cap_sources()

        reached = np.maximum(pages.views - pages.entries, 0)
        expected = np.array([self(row) for row in pages.departures])
        self.drift = Drift.of(reached, expected)
        if len(self.drift.moved):
            self._follow_drift(made)
            self._cap_sources()
            gain = (self(pages.departures[QUARTER]) + TINY) / (expected[QUARTER] + TINY)
            self.drift = self.drift.given(gain, reached, expected)

    def __call__(self, clicks: Floats) -> Floats:
        handed = np.empty(len(self._own))
        handed[FIRST_PAGE:] = clicks
        handed[:SITE] = np.bincount(self._section, clicks * self._lent[FIRST_PAGE:], SITE)
        handed[SITE] = handed[:SITE] @ self._lent[:SITE]
        handed *= self._own
        return self._into @ handed  # type: ignore[no-any-return]

    def into(self, page: int) -> Floats:
        """The chance that a click on each page leads to this one."""
        shares = self._into[[page]].toarray()[0] * self._own
        by_section = shares[:SITE] + self._lent[:SITE] * shares[SITE]
        return shares[FIRST_PAGE:] + self._lent[FIRST_PAGE:] * by_section[self._section]  # type: ignore[no-any-return]

    def _follow_drift(self, made: Floats) -> None:
        """Take the links to rising and falling pages from shorter memories."""
        matrix, drift = self._into, self.drift
        starts = matrix.indptr[drift.moved]
        sizes = matrix.indptr[drift.moved + 1] - starts
        links = np.arange(sizes.sum()) + np.repeat(starts - sizes.cumsum() + sizes, sizes)
        source, before = matrix.indices[links], matrix.data[links]
        recent = self._counts.links.at(links, self._counts.windows).T
        recent += RECENT_PRIOR_CLICKS * before
        recent /= made.take(source, 1) + RECENT_PRIOR_CLICKS
        after = (recent * np.repeat(drift.trust, sizes, 1)).sum(0)

        # What those pages gain, the other targets of the same source lose.
        matrix.data[links] = 0
        others = self._by_source(matrix.indices, matrix.data) + TINY
        gained = self._by_source(source, after - before)
        matrix.data *= np.clip(1 - gained / others, 0, MOST_RESCALING)[matrix.indices]
        matrix.data[links] = after

    def _cap_sources(self) -> None:
        """Shares may sum to less than 1, when targets were evicted, but never to more."""
        matrix = self._into
        matrix.data /= np.maximum(self._by_source(matrix.indices, matrix.data), 1)[matrix.indices]

    def _by_source(self, source: Ints, shares: Floats) -> Floats:
        return np.bincount(source, shares, len(self._own)).astype(float, copy=False)
