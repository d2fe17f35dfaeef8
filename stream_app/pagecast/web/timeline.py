"""A stream's history, laid out for charts."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from pagecast.engine.outputs.history import VIEWS_SPAN_S, Band, History
from pagecast.engine.stages.requests import DORMANT_AFTER_S, RequestForecaster
from pagecast.records.series import StepsRecord
from pagecast.records.visits import Count
from pagecast.web.site import Forecaster, last_minute
from pagecast_models.core.arrays import Floats, Ids
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.trails import page_id


class Timeline(msgspec.Struct, frozen=True):
    """Counts over the `period_s` up to each `time`, beside the forecasts made before them.

    Times are epoch seconds. A count is null in an outage and after `until`.
    """

    period_s: int
    until: int
    time: list[int]
    actual: list[int | None]
    forecast: list[Band | None]
    outages: list[tuple[int, int]]


class Minutes(msgspec.Struct, frozen=True):
    """A page's views in each minute up to `until`; null where they are not known."""

    until: int
    views: list[int | None]


def counted(counts: dict[int, int], start: int, end: int) -> int:
    return sum(counts.get(minute, 0) for minute in range(start, end, WINDOW_S))


def shown_until(stream: Forecaster, span_s: int) -> int:
    """Where a chart ends: now, or at the last event if an outage would fill half of it."""
    now, heard_until = last_minute(stream), stream.history.heard_until
    dead = isinstance(stream, RequestForecaster) and (
        stream.outage.ongoing or stream.time - stream.heard_at >= DORMANT_AFTER_S
    )
    return heard_until if dead and now - heard_until > span_s / 2 else now


def views_timeline(stream: RequestForecaster, horizon_s: int, ahead: Count) -> Timeline:
    history, until = stream.history, shown_until(stream, VIEWS_SPAN_S)
    starts = range(until - VIEWS_SPAN_S, until + 1, WINDOW_S)
    bands = history.visit_bands.get(horizon_s, {})
    if not stream.stats.in_outage:
        bands = bands | {last_minute(stream): (ahead.mean, ahead.low, ahead.high)}
    return _timeline(history, history.totals, bands, starts, horizon_s, until)


def series_timeline(stream: Forecaster, forecast: StepsRecord) -> Timeline:
    """The whole steps of the past, the step up to the forecast's time, and the steps ahead."""
    history, step_s, issued = stream.history, forecast.step_s, int(forecast.time.timestamp())
    until = shown_until(stream, history.series_span_s)
    first = (until - history.series_span_s) // step_s * step_s + step_s
    starts, bands = {*range(first, until - step_s + 1, step_s)}, history.series_bands
    if issued <= until:
        ahead = {issued + n * step_s: (s.mean, s.low, s.high) for n, s in enumerate(forecast.steps)}
        starts, bands = starts | {issued - step_s, *ahead}, bands | ahead
    return _timeline(history, history.counts, bands, sorted(starts), step_s, until)


def errors_timeline(stream: RequestForecaster) -> Timeline:
    """Answers with a 5xx status, by the minute. They have no forecast."""
    until = shown_until(stream, VIEWS_SPAN_S)
    starts = range(until - VIEWS_SPAN_S, until, WINDOW_S)
    errors = np.nan_to_num(stream.all_series["errors"].history.counts(starts.start, until))
    counts = dict(zip(starts, map(int, errors), strict=True))
    return _timeline(stream.history, counts, {}, starts, WINDOW_S, until)


def _timeline(
    history: History,
    counts: dict[int, int],
    bands: dict[int, Band],
    starts: Sequence[int],
    period_s: int,
    until: int,
) -> Timeline:
    known = _known(history, until)
    shown = [start for start in starts if start >= history.began_at]
    return Timeline(
        period_s,
        until,
        [start + period_s for start in shown],
        [counted(counts, t, t + period_s) if known(t, t + period_s) else None for t in shown],
        [bands.get(start) for start in shown],
        [(start, end) for end, start in history.outages.items() if end > starts[0]],
    )


def _known(history: History, until: int) -> Callable[[int, int], bool]:
    """Whether the count from one time to another was observed in full."""
    outages = history.outages.items()
    return lambda start, end: (
        history.began_at <= start
        and end <= until
        and not any(start < back and gone < end for back, gone in outages)
    )


def views_by_minute(stream: RequestForecaster, pages: Ids, span_s: int) -> tuple[Floats, Floats]:
    """The least and the most views that `pages` had, as [page, minute]; NaN in an outage.

    The two differ where a page was not among a minute's busiest.
    """
    history, until = stream.history, shown_until(stream, VIEWS_SPAN_S)
    known, starts = _known(history, until), range(until - span_s, until, WINDOW_S)
    least, most = np.zeros((2, len(pages), len(starts)))
    for minute, start in enumerate(starts):
        if not known(start, start + WINDOW_S):
            least[:, minute] = most[:, minute] = np.nan
        elif (window := history.views.get(start)) is not None:
            _, ours, theirs = np.intersect1d(pages, window.pages, True, return_indices=True)
            most[:, minute] = window.others_at_most
            least[ours, minute] = most[ours, minute] = window.views[theirs]
    return least, most


def page_minutes(stream: RequestForecaster, page: str) -> Minutes:
    (least,), (most,) = views_by_minute(stream, np.array([page_id(page)], np.uint64), VIEWS_SPAN_S)
    views = [int(low) if low == high else None for low, high in zip(least, most, strict=True)]
    return Minutes(shown_until(stream, VIEWS_SPAN_S), views)
