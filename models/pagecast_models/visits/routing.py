"""Where a click leads: the jump matrix, shrunk towards the section and the site."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.keys import row_starts, unpack
from pagecast_models.stats.half_lives import DAY, QUARTER, TINY
from pagecast_models.stats.pages import SECTIONS
from pagecast_models.stats.site import SiteStats
from pagecast_models.visits.drift import Drift

# Sources are numbered: the sections, the whole site, then the pages.
SITE = SECTIONS
FIRST_PAGE = SITE + 1
POOLS = 3  # the sources that a click counts for: its section, the site and its page

PRIOR_CLICKS = 3.0  # how much a page leans on its section, and a section on the site
RECENT_PRIOR_CLICKS = 0.5  # how much a short memory leans on the longest
DENSE_PAGES = 150  # up to here, one dense product is quicker than two sparse ones
MOST_RESCALING = 3.0


class Routing:
    """Call it with the clicks made on each page to get the clicks that reach each page.

    Shrinkage would make the matrix dense. So a page hands a share of its clicks to its section
    and to the site, which are sources like any other, and the matrix stays sparse.
    """

    def __init__(self, stats: SiteStats) -> None:
        pages, keys = stats.pages, stats.transitions.keys
        in_section = pages.by_section(pages.departures)
        made = np.concatenate([in_section, in_section.sum(1)[:, None], pages.departures], 1) + TINY
        self._stats, self._handing = stats, _handing(made[DAY], pages.section)
        self._dense: Floats | None = None

        # A transition has an entry for each of its sources. Entries in one cell add up.
        source = self._handing.indices.reshape(-1, POOLS).take(unpack(keys)[1], 0)
        shares = stats.transitions.faded(stats.windows, DAY)[:, None] / made[DAY].take(source)
        entries = shares.ravel(), source.ravel(), POOLS * row_starts(keys, len(pages))
        self._into = csr_array(entries, (len(pages), FIRST_PAGE + len(pages)))
        self._cap_sources()

        reached = np.maximum(pages.views - pages.entries, 0)
        expected = self.each(pages.departures)
        self.drift = Drift.of(reached, expected)
        if len(self.drift.moved):
            self._follow_drift(made)
            self._cap_sources()
            gain = (self(pages.departures[QUARTER]) + TINY) / (expected[QUARTER] + TINY)
            self.drift = self.drift.given(gain, reached, expected)
        if len(pages) <= DENSE_PAGES:
            self._dense = self._into.toarray() @ self._handing

    def __call__(self, clicks: Floats) -> Floats:
        if self._dense is not None:
            return self._dense @ clicks
        return self._into @ (self._handing @ clicks)  # type: ignore[no-any-return]

    def each(self, clicks: Floats) -> Floats:
        """The same for [row, page], in one pass over the links."""
        return np.ascontiguousarray(self(clicks.T).T)

    def into(self, page: int) -> Floats:
        """The chance that a click on each page leads to this one."""
        return self._into[[page]].toarray()[0] @ self._handing  # type: ignore[no-any-return]

    def _follow_drift(self, made: Floats) -> None:
        """Take the links to rising and falling pages from shorter memories."""
        matrix, drift = self._into, self.drift
        starts = matrix.indptr[drift.moved]
        sizes = matrix.indptr[drift.moved + 1] - starts
        links = np.arange(sizes.sum()) + np.repeat(starts - sizes.cumsum() + sizes, sizes)
        source, before = matrix.indices[links], matrix.data[links]
        recent = self._stats.transitions.at(links // POOLS, self._stats.windows).T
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
        return np.bincount(source, shares, self._into.shape[1]).astype(float, copy=False)


def _handing(made: Floats, section: Ints) -> csc_array:
    """[source, page]: the shares of a page's clicks that follow its section, the site, itself."""
    own, pages = made / (made + PRIOR_CLICKS), len(section)
    lent, kept_by_section = 1 - own[FIRST_PAGE:], own[section]
    shares, sources = np.empty((pages, POOLS)), np.empty((pages, POOLS), np.int64)
    shares[:, 0], sources[:, 0] = lent * kept_by_section, section
    shares[:, 1], sources[:, 1] = lent * (1 - kept_by_section) * own[SITE], SITE
    shares[:, 2], sources[:, 2] = own[FIRST_PAGE:], np.arange(FIRST_PAGE, len(own))
    starts = np.arange(0, shares.size + 1, POOLS)
    return csc_array((shares.ravel(), sources.ravel(), starts), (len(own), pages))
