"""Referrers, which alone show that a prefetched page was opened: opening it makes no request."""

from collections.abc import Mapping

import numpy as np

from pagecast.events import Kind, Texts
from pagecast.ingest.classify.pages import PageClassifier, as_sent, split_url
from pagecast.ingest.classify.visitors import ABSENT
from pagecast.ingest.memo import Memo, pick
from pagecast.ingest.parsed import Parsed, Reason
from pagecast_models.core.arrays import Bools, Ints

# The requests that an open page makes: its images, scripts, polls and forms.
_FROM_PAGES = [Reason.ASSET, Reason.API, Reason.NOT_A_PAGE, Reason.METHOD, Reason.STATUS]


class Referrers:
    def __init__(self, pages: PageClassifier) -> None:
        self._pages = pages
        self._parts = Memo(self._site_and_page)
        # Until then, a log that records no purpose is spared the cost of most referrers.
        self.has_seen_prefetch = False

    def pages(self, urls: list[str], sites: Texts) -> Texts:
        """The page that each URL names, or "" if it is on another site. A site may be unknown."""
        found = map(self._parts.__getitem__, urls)
        pages = [
            page if theirs == site or not (theirs and site) else ""
            for (theirs, page), site in zip(found, sites.tolist(), strict=True)
        ]
        return np.fromiter(pages, object)

    def fill(self, parsed: Parsed, logged: Mapping[str, list[str]], has_host: Bools) -> Ints:
        """Set `parsed.referrer`. Returns the rows of noise that now have one."""
        wanted = (parsed.kind == Kind.VIEW) | (parsed.kind == Kind.PREFETCH)
        if "purpose" in logged or self.has_seen_prefetch:
            wanted |= (parsed.kind == Kind.NOISE) & np.isin(parsed.reason, _FROM_PAGES)
        else:
            wanted &= has_host
        if not len(rows := np.flatnonzero(wanted)) or not any(logged["referrer"]):
            return rows[:0]
        sites = np.where(has_host[rows], parsed.site[rows], "")
        pages = self.pages(pick(logged["referrer"], rows.tolist()), sites)
        if "purpose" not in logged:  # browsers cut another site's referrer down to its root
            pages[(sites == "") & (pages == "/") & (parsed.kind[rows] == Kind.VIEW)] = ""
        parsed.referrer[rows] = pages
        noise: Ints = rows[(parsed.kind[rows] == Kind.NOISE) & (pages != "")]
        return noise

    def _site_and_page(self, url: str) -> tuple[str, str]:
        host, target = split_url(url)
        if host:
            return self._pages.site_of_host[host], self._pages.page[as_sent(target)]
        return "", "" if url in ABSENT else self._pages.page[url]
