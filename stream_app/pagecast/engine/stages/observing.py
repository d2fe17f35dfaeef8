"""Add a tally of requests to what has been observed of a site, a span at a time."""

from bisect import bisect_left
from typing import TYPE_CHECKING

from pagecast.engine.messages import Tally
from pagecast.engine.outputs.ahead import Ahead, next_multiple
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.series_table import SERIES
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.site import SWEEP_EVERY_S
from pagecast_models.stats.tally import NO_VIEWS

if TYPE_CHECKING:
    from pagecast.engine.stages.requests import RequestForecaster

_COUNTS = [row.count for row in SERIES.values() if row.stream == "requests"]


class Observer:
    def __init__(
        self, site: "RequestForecaster", tally: Tally, ahead: Ahead, settings: Settings
    ) -> None:
        self._site, self._tally, self._ahead, self._settings = site, tally, ahead, settings
        self._sources = tally.counts.sources.items()
        # Where the statistics must stop. They can say so only up to the last of these.
        self._stops: list[int] = []

    def amend(self) -> None:
        """Count the late views that were waiting for this minute."""
        while self._site.late:
            for past, sign in self._site.late.pop(0).changes:
                self._site.stats.amend(past.tally, past.names, sign)
            self._stops = []

    def due_at(self, span: Span) -> int:
        """Where a span that has just begun must end, at the latest."""
        stats, start, windows = self._site.stats, span.start, self._tally.windows
        if span.in_outage or span.announced or len(stats.cold_start.followed):
            return start + WINDOW_S
        if not self._stops or self._stops[-1] <= start:
            self._stops = [until := min(self._ahead.next_news(), self._tally.through)]
            if windows and len((views := windows.tally.between(start, until)).pages):
                stops = stats.stops(views, self._settings.forecast.max_pages)
                self._stops[:0] = (stops + WINDOW_S).tolist()
        stop = self._stops[bisect_left(self._stops, start + 1)]
        maintenance = self._site.plan(self._settings).next_maintenance(start + WINDOW_S)
        return min(stop, next_multiple(start, SWEEP_EVERY_S), maintenance)

    def observe(self, span: Span, until: int) -> None:
        """Lengthen an empty span up to `until`, or to a minute that needs a look, and count it."""
        self._count_requests(span, until)
        self._count_views(span)
        self._site.history.observe(span)

    def _count_requests(self, span: Span, until: int) -> None:
        site, settings, counts = self._site, self._settings, self._tally.counts
        outage, coverage, counted = site.outage, site.coverage, counts["requests"]
        named = [(counts[name], span.counts.by_name.setdefault(name, {})) for name in _COUNTS]
        in_maintenance = site.plan(settings).in_maintenance(span.start)
        watching = site.alerts.is_needed(settings)
        while (start := span.end) < until:
            requests = counted.get(start, 0)
            by_source = {name: totals[start] for name, totals in self._sources if start in totals}
            # What is true of a span is true of all its minutes, so a doubtful one stands alone.
            alone = in_maintenance or (outage.ongoing if requests else outage.is_doubtful)
            if (alone := alone or coverage.is_doubtful(by_source)) and start > span.start:
                return
            if not alone and outage.is_at_rest and start not in counted:
                span.end = min(until, self._ahead.next_counted(start))
                outage.rested += (span.end - start) // WINDOW_S
                continue
            span.end, span.busiest = start + WINDOW_S, self._ahead.busiest.get(start, 0)
            for totals, own in named:
                if start in totals:
                    own[start] = totals[start]
            if requests:
                site.heard_at, site.history.counts[start] = start, requests
            if not in_maintenance:
                outage.observe(start, requests)
            if alone:
                self._judge(span, by_source, in_maintenance)
                return
            coverage.observe(start, by_source)
            if requests and watching and site.alerts.is_near(span, settings):
                return

    def _judge(self, span: Span, by_source: dict[str, int], in_maintenance: bool) -> None:
        """Say whether a doubtful minute is in an outage, or is incomplete."""
        site, coverage = self._site, self._site.coverage
        for source in by_source.keys() & coverage.estimated.by_name:  # it is back
            site.traffic.amend(coverage.withdraw(source))
        span.missing = coverage.observe(span.start, by_source)
        span.incomplete = bool(coverage.silent)
        span.in_outage = site.outage.ongoing or in_maintenance  # nothing is learned from either
        span.counts["requests"].setdefault(span.start, 0)

    def _count_views(self, span: Span) -> None:
        stats, settings, windows = self._site.stats, self._settings, self._tally.windows
        windows = span.windows = windows and windows.between(span.start, span.end)
        max_pages = settings.forecast.max_pages
        if span.in_outage or span.announced:
            self._stops = []
        if span.in_outage:
            stats.skip(span.end)
        else:
            tally, names = (windows.tally, windows.names) if windows else (NO_VIEWS, {})
            limits = max_pages, settings.forecast.session_timeout_s
            stats.observe(span.start, span.end, tally, names, span.announced, *limits)
        if windows:
            stats.count_visitors(windows.visitors, settings.warming.min_visitors, max_pages)
