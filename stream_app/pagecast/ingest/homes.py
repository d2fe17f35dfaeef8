"""The site for rows of tables and entries of feeds that name none."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pagecast.events import DEFAULT_SITE, Events, Kind, grouped
from pagecast.ingest.files.merge import PendingLines
from pagecast.settings.input import InputSettings
from pagecast_models.core.sorting import run_starts

PREVIEW_LINES = 1000
MAX_SITES = 1000
MAIN_SHARE = 0.9  # of the views; some are always scanners', who ask for any host


@dataclass
class Homes:
    """The views of each site so far. Its choices depend on the order of events, not on batches."""

    views: dict[str, int] = field(default_factory=dict)  # by site
    main: str = ""  # once it is chosen it stays, so that no series is split

    def preview(self, log: PendingLines) -> None:
        """Learn from the start of a log, for the uploads that are older than all of it."""
        while log.more and log.waiting < PREVIEW_LINES:
            log.fill()
        self._count(log.peek(PREVIEW_LINES))

    def place(self, events: Events, settings: InputSettings) -> None:
        """Give a site to each event that has none. Its `referrer` holds the site of its link."""
        done = 0
        rows = np.flatnonzero(events.kind != Kind.VIEW)
        rows = rows[events.site[rows] == ""]
        views_before = np.cumsum(events.kind == Kind.VIEW)[rows]
        # The choice changes only with views, so it is made once for the rows between two.
        for between in np.split(rows, run_starts(views_before)[1:]) if len(rows) else ():
            self._count(events[done : between[0]])
            done = between[0]
            for linked, own in grouped(events.referrer[between]):
                events.site[between[own]] = self.site_of(linked, settings)
        events.referrer[rows] = ""
        self._count(events[done:])

    def site_of(self, linked: str, settings: InputSettings) -> str:
        """`linked` is the site that a link's host stands for, or empty."""
        bare = linked.removeprefix("www.")
        for site in (linked, bare, f"www.{bare}"):
            if site in self.views:
                return site
        if settings.site != DEFAULT_SITE:
            return settings.site
        if not self.main and (views := Counter(self.views)):
            ((busiest, most),) = views.most_common(1)
            self.main = busiest if most >= MAIN_SHARE * views.total() else DEFAULT_SITE
        return self.main or DEFAULT_SITE

    def rename(self, site: Mapping[str, str]) -> None:
        """Follow hosts that the settings now count as another site."""
        views = Counter[str]()
        for name, count in self.views.items():
            views[site[name]] += count
        self.views = dict(views)
        self.main = site[self.main] if self.main not in ("", DEFAULT_SITE) else self.main

    def _count(self, events: Events) -> None:
        for site, views in Counter(events.site[events.kind == Kind.VIEW].tolist()).items():
            if site in self.views or len(self.views) < MAX_SITES:
                self.views[site] = self.views.get(site, 0) + views
