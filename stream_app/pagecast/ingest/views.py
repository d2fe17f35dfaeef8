"""Every view in a log, in the order of its lines, for `parse`. None is dropped as late."""

from collections import Counter
from dataclasses import replace
from math import inf

import numpy as np

from pagecast.engine.stages.prefetch import KEPT_S, MAX_PREFETCHES
from pagecast.events import DEFAULT_SITE, Batch, Events, Kind, Lines
from pagecast.records import Summary
from pagecast.records.base import header
from pagecast_models.core.units import WINDOW_S


class ViewFinder:
    """It keeps 16 bytes a view, because sessions can only be counted in time order."""

    def __init__(self) -> None:
        self._lines, self._latest = Lines(), -inf
        self._sites: set[str] = set()
        self._amounts: Counter[int] = Counter()
        self._times, self._visitors = [np.zeros(0)], [np.zeros(0, np.int64)]
        self._unopened: dict[tuple[str, str, str], float] = {}  # by site, visitor and page

    def find(self, batch: Batch) -> Events:
        events = batch.events
        self._lines.add(batch.lines)
        self._latest = events.time.max(initial=self._latest)
        if len(self._sites) < 2:
            self._sites.update(events.site.tolist())
        for kind in (Kind.UPLOAD, Kind.UPDATE):
            self._amounts[kind] += int(events.amount[events.kind == kind].sum())
        views = self._with_opened(events[events.kind <= Kind.PREFETCH])
        visitors = zip(views.site.tolist(), views.visitor.tolist(), strict=True)
        self._times.append(views.time)
        self._visitors.append(np.fromiter(map(hash, visitors), np.int64))
        return views

    def _with_opened(self, events: Events) -> Events:
        """The views, and one for each opened prefetch, just before the request that names it."""
        copies = (events.kind == Kind.VIEW).astype(np.int64)
        if not self._unopened and copies.all():
            return events
        opened = np.zeros(len(events), bool)
        columns = events.time, events.site, events.visitor, events.page, events.referrer
        for row, (time, site, visitor, page, referrer) in enumerate(zip(*columns, strict=True)):
            opened[row] = time - self._unopened.pop((site, visitor, referrer), -inf) <= KEPT_S
            self._unopened.pop((site, visitor, page), None)
            if not copies[row] and page != referrer:
                self._unopened[site, visitor, page] = time
                if len(self._unopened) > MAX_PREFETCHES:
                    del self._unopened[next(iter(self._unopened))]
        copies += opened
        views = events[np.repeat(np.arange(len(events)), copies)]
        inferred = (copies.cumsum() - copies)[opened]
        views.page[inferred], views.referrer[inferred] = views.referrer[inferred], ""
        return replace(views, kind=np.full(len(views), Kind.VIEW))

    def summary(self, session_timeout_s: int) -> Summary:
        times, visitors = np.concatenate(self._times), np.concatenate(self._visitors)
        order = np.lexsort((times, visitors))
        goes_on = (np.diff(visitors[order]) == 0) & (np.diff(times[order]) <= session_timeout_s)
        site = "*" if len(self._sites) > 1 else min(self._sites, default=DEFAULT_SITE)
        end = (self._latest // WINDOW_S + 1) * WINDOW_S if self._sites else 0
        return Summary(
            **header("summary", site, end),
            lines=self._lines.read,
            accepted=self._lines.accepted,
            views=len(times),
            sessions=len(times) - int(goes_on.sum()),
            uploads=self._amounts[Kind.UPLOAD],
            updates=self._amounts[Kind.UPDATE],
            overdue=0,
            skipped=dict(sorted(self._lines.skipped.items())),
        )
