"""Learn a history, and forecast once from its end."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from itertools import groupby

import numpy as np

from pagecast.engine.outputs import series_records
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.backlog import unread
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.errors import PagecastError
from pagecast.events import Batch, Event, Events, Kind, Lines, is_upload
from pagecast.records import Summary, Traffic, Uploads, Visits
from pagecast.records.series import TrafficOutlook
from pagecast.settings import Settings, changed
from pagecast_models.core.units import WINDOW_S


@dataclass(frozen=True)
class Day:
    """One date on the site's clock. The first and last of a week are not whole."""

    date: date
    first_hour: int
    requests: list[float]  # expected in each hour
    busiest_hour: datetime
    peak: float  # the top of the 90% range for its busiest minute


@dataclass
class SiteForecast:
    site: str
    visits: list[Visits] = field(default_factory=list)  # by horizon
    traffic: Traffic | None = None
    traffic_outlook: TrafficOutlook | None = None
    days: list[Day] = field(default_factory=list)
    uploads: Uploads | None = None


def learn(batches: Iterable[Batch], settings: Settings) -> tuple[list[SiteForecast], Summary]:
    """Each site's forecast, the busiest first."""
    # The page model has to learn, but nobody reads what it would write on the way.
    silent = unread(
        changed(settings, "forecast", emit=frozenset({"visits"}), learn_next_page=False)
    )
    pipeline = Pipeline()
    for _ in pipeline.replay(batches, silent):
        pass
    events: dict[str, int] = {}
    for stream, tracker in pipeline.tracker.streams.items():
        events[stream.site] = events.get(stream.site, 0) + tracker.events
    sites = sorted(filter(events.get, events), key=lambda site: -events[site])
    if not sites:
        raise PagecastError(
            "too little history: a forecast needs a whole minute of requests, or some uploads; "
            "`pagecast parse` shows what is read"
        )
    return [_forecast(site, pipeline.forecaster, settings) for site in sites], pipeline.summary()


def whole_minutes(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Without a log's last minute, which is still being written and would look like a drop."""
    held, minute = Events.of([]), -np.inf
    for batch in batches:
        events = Events.concat([held, batch.events])
        logged = ~is_upload(events.kind) & (events.kind != Kind.TRAFFIC)
        if logged.any():
            minute = events.time[logged][-1] // WINDOW_S * WINDOW_S
        last = logged & (events.time >= minute)
        held = events[last]
        yield Batch(events[~last], batch.lines)
    ends = [Event(minute - 1, Kind.TRAFFIC, 0, site) for site in sorted(set(held.site.tolist()))]
    yield Batch(Events.of(ends), Lines())


def _forecast(site: str, forecaster: Forecaster, settings: Settings) -> SiteForecast:
    made = SiteForecast(site)
    if requests := forecaster.requests.get(site):
        span = Span(site, requests.time, in_outage=requests.outage.ongoing)
        if len(requests.stats.pages):
            wanted = settings.forecast
            made.visits = requests.visits.records(site, wanted.horizons_s, wanted.top)
        made.traffic = series_records.traffic(requests.traffic, span, settings)
        made.traffic_outlook = series_records.traffic_outlook(requests.traffic, span, settings)
        made.days = _days(made.traffic_outlook, settings) if made.traffic_outlook else []
    if uploads := forecaster.uploads.get(site):
        made.uploads = series_records.uploads(uploads.series, Span(site, uploads.time), settings)
    return made


def _days(week: TrafficOutlook, settings: Settings) -> list[Day]:
    hours = [
        ((week.time + timedelta(hours=number)).astimezone(settings.timezone or UTC), step)
        for number, step in enumerate(week.steps)
    ]
    days = []
    for day, found in groupby(hours, key=lambda hour: hour[0].date()):
        own = list(found)
        busiest, _ = max(own, key=lambda hour: hour[1].mean)
        peak = max(step.peak or 0 for _, step in own)
        days.append(Day(day, own[0][0].hour, [step.mean for _, step in own], busiest, peak))
    return days
