"""Add a tally's views to a site's statistics, a span at a time."""

from bisect import bisect_left

from pagecast.engine.messages import Amendment, Tally
from pagecast.engine.outputs.ahead import next_multiple
from pagecast.engine.outputs.protocol import Span
from pagecast.settings import Settings
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.site import SWEEP_EVERY_S, SiteStats
from pagecast_models.stats.tally import NO_VIEWS


class Observer:
    def __init__(self, stats: SiteStats, tally: Tally, settings: Settings) -> None:
        self._stats, self._windows, self._settings = stats, tally.windows, settings
        # The statistics say where they must stop, but only up to their next change by other means.
        changes = [one.due for one in tally.amendments if one.added is not None]
        changes += (int(time // WINDOW_S * WINDOW_S) for time, _ in tally.announced)
        self._changes = sorted([*changes, tally.through])
        self._stops: list[int] = []

    def amend(self, late: list[Amendment]) -> None:
        """It empties `late`."""
        while late:
            for past, sign in late.pop(0).changes:
                self._stats.amend(past.tally, past.names, sign)
            self._stops = []

    def due_at(self, span: Span) -> int:
        """Where a span that has just begun must end."""
        stats, start = self._stats, span.start
        if span.in_outage or span.announced or len(stats.cold_start.followed):
            return start + WINDOW_S
        if not self._stops or self._stops[-1] <= start:
            self._stops = [until := self._changes[bisect_left(self._changes, start + 1)]]
            if self._windows and len((tally := self._windows.tally.between(start, until)).pages):
                self._stops[:0] = (stats.stops(tally, self._max_pages) + WINDOW_S).tolist()
        stop = self._stops[bisect_left(self._stops, start + 1)]
        return min(stop, next_multiple(start, SWEEP_EVERY_S))

    def observe(self, span: Span) -> None:
        stats, settings = self._stats, self._settings
        windows = span.windows = self._windows and self._windows.between(span.start, span.end)
        if span.in_outage or span.announced:
            self._stops = []
        if span.in_outage:
            stats.skip(span.end)
        else:
            tally, names = (windows.tally, windows.names) if windows else (NO_VIEWS, {})
            limits = self._max_pages, settings.forecast.session_timeout_s
            stats.observe(span.start, span.end, tally, names, span.announced, *limits)
        if windows:
            stats.count_visitors(windows.visitors, settings.warming.min_visitors, self._max_pages)

    @property
    def _max_pages(self) -> int:
        return self._settings.forecast.max_pages
