"""A short memory of what happened and what was forecast, for the dashboard and the API."""

from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

import numpy as np

from pagecast.engine.messages import NEVER, Amendment
from pagecast.engine.outputs.ahead import Ahead
from pagecast.engine.outputs.protocol import Span
from pagecast.records import Alert, Record, UploadsRevision, Visits
from pagecast.records.series import SeriesRecord
from pagecast.settings import Settings
from pagecast_models.core.arrays import Ids, Ints, Shared
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.origins import Origins
from pagecast_models.stats.recent import summed_by_page
from pagecast_models.stats.tally import NO_VIEWS

T = TypeVar("T")
Band: TypeAlias = tuple[float, float, float]  # mean, low, high

VIEWS_SPAN_S = 2 * 3600
SERIES_STEPS = 144  # half a day of traffic, six days of uploads
LONGEST_SPAN_S = 14 * 86_400
TRIMS_A_SPAN = 4  # so a chart holds at most a quarter more than it shows
PAGES = 100  # kept of each window
ALERTS = 200


@dataclass
class WindowViews:
    """One window's views, with those of its busiest pages."""

    total: int
    pages: Ids
    views: Ints
    others_at_most: int  # the views of any one page that is not listed

    @classmethod
    def of(cls, pages: Ids, views: Ints) -> "WindowViews":
        if len(pages) <= PAGES:
            return cls(int(views.sum()), pages.copy(), views.copy(), 0)  # not the whole tally
        others_at_most = int(np.partition(views, -PAGES - 1)[-PAGES - 1])
        busy = views > others_at_most
        return cls(int(views.sum()), pages[busy], views[busy], others_at_most)

    def plus(self, pages: Ids, change: Ints) -> "WindowViews":
        """With late views. A page that was not listed is credited with those alone."""
        new = WindowViews.of(*summed_by_page(self.pages, self.views, pages, change))
        others_at_most = self.others_at_most + new.others_at_most
        return WindowViews(self.total + int(change.sum()), new.pages, new.views, others_at_most)


@dataclass
class History:
    """Of one stream. Dicts are keyed by the start of a window or step; an absent count is 0.

    It holds the span up to now and the span up to the last event, so that a dead feed or an
    old log still has something to show.
    """

    began_at: int = 0
    heard_until: int = 0  # the end of the last window with an event
    trimmed_at: int = 0
    series_span_s: int = LONGEST_SPAN_S
    counts: dict[int, int] = field(default_factory=dict)  # requests or uploads
    views: dict[int, Shared[WindowViews]] = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins)  # may run ahead of the last closed window
    outages: dict[int, int] = field(default_factory=dict)  # end: start
    series_bands: dict[int, Band] = field(default_factory=dict)
    visit_bands: dict[int, dict[int, Band]] = field(default_factory=dict)  # by horizon
    visits: list[Visits] = field(default_factory=list)  # the latest of each horizon
    revision: UploadsRevision | None = None
    alerts: list[Alert] = field(default_factory=list)

    @property
    def totals(self) -> dict[int, int]:
        """The views of each window."""
        return {start: window.total for start, window in self.views.items()}

    def page_views(self, page: int) -> dict[int, int]:
        """In each window in which it was among the busiest."""
        key = np.uint64(page)
        return {start: int(one.views[one.pages == key].sum()) for start, one in self.views.items()}

    def is_needed(self, settings: Settings) -> bool:
        return True

    def due_at(self, ahead: Ahead, settings: Settings) -> int:
        return NEVER

    def observe(self, span: Span) -> None:
        """Note what happened in the span. Doing so twice changes nothing."""
        for start, count in span.counts.events.items():
            self.began_at = self.began_at or start
            if count:
                self.counts[start], self.heard_until = count, start + WINDOW_S
        if span.windows and int(span.windows.tally.start[-1]) not in self.views:
            for start, pages, views in span.windows.tally.by_window(
                self.heard_until - VIEWS_SPAN_S
            ):
                self.views[start] = WindowViews.of(pages, views)

    def advance(self, span: Span, settings: Settings) -> list[Record]:
        """Note the span and its records. It writes none of its own."""
        self.observe(span)
        end = span.end
        if span.in_outage:
            self.outages[end] = self.outages.pop(end - WINDOW_S, self.heard_until)
        for record in span.records:
            self._note(record)
        shortest_s = VIEWS_SPAN_S if self.views or self.origins else self.series_span_s
        if end - self.trimmed_at >= shortest_s / TRIMS_A_SPAN:
            self._trim(end)
        return []

    def amend(self, amendment: Amendment) -> None:
        self.origins.add(amendment.counts.origins.capped())
        for start, count in amendment.counts.events.items():
            self.began_at = min(self.began_at or start, start)
            self.counts[start] = self.counts.get(start, 0) + count
            self.heard_until = max(self.heard_until, start + WINDOW_S)
        for windows, sign in amendment.changes:
            for start, pages, views in windows.tally.by_window(self.heard_until - VIEWS_SPAN_S):
                old = self.views.get(start) or WindowViews.of(NO_VIEWS.pages, NO_VIEWS.views)
                self.views[start] = old.plus(pages, sign * views)

    def _note(self, record: Record) -> None:
        if isinstance(record, Visits):
            self.visits = [*(old for old in self.visits if old.time == record.time), record]
            total, bands = record.total, self.visit_bands.setdefault(record.horizon_s, {})
            bands[int(record.time.timestamp())] = total.mean, total.low, total.high
        elif isinstance(record, SeriesRecord):
            step = record.steps[0]
            self.series_bands[int(record.time.timestamp())] = step.mean, step.low, step.high
            self.series_span_s = min(SERIES_STEPS * record.step_s, LONGEST_SPAN_S)
            self.revision = None
        elif isinstance(record, UploadsRevision):
            self.revision = record
        elif isinstance(record, Alert):
            self.alerts = [*self.alerts[1 - ALERTS :], record]

    def _trim(self, end: int) -> None:
        def kept(values: dict[int, T], span_s: int) -> dict[int, T]:
            recent, first, last = end - span_s, self.heard_until - span_s, self.heard_until
            return {t: value for t, value in values.items() if t >= recent or first <= t <= last}

        self.trimmed_at = end
        self.origins.pop_before(min(end, self.heard_until) - VIEWS_SPAN_S)
        self.counts = kept(self.counts, self.series_span_s)
        self.series_bands = kept(self.series_bands, self.series_span_s)
        self.outages = kept(self.outages, self.series_span_s)
        self.views = kept(self.views, VIEWS_SPAN_S)
        self.visit_bands = {h: kept(bands, VIEWS_SPAN_S) for h, bands in self.visit_bands.items()}
