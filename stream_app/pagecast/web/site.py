"""One site's published forecasters, read at one moment: how fresh they are, and what they say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias, TypeVar

import msgspec
from fastapi import HTTPException

from pagecast.engine.outputs import series_records
from pagecast.engine.outputs.next_page import NextPages, Question
from pagecast.engine.outputs.planned import Plan
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.series import Series
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.engine.stages.uploads import UploadForecaster
from pagecast.events import DEFAULT_SITE
from pagecast.host import Host, Published
from pagecast.records import Accuracy, Alert, NextPage, Record, Visits, Warm
from pagecast.records.base import State, header, moment
from pagecast.records.series import StepsRecord, TrafficOutlook
from pagecast_models.core.units import WINDOW_S
from pagecast_models.series.traffic.levels import STEP_S

R = TypeVar("R", bound=Record)
Forecaster: TypeAlias = RequestForecaster | UploadForecaster
FeedState: TypeAlias = State | Literal["lagging"]

# How far a stream may trail the clock, beyond its usual wait for late events:
OVERDUE_AFTER_S = 100  # by then a minute has closed, even if input comes only once a minute
STALE_AFTER_S = 300


class Feed(msgspec.Struct, frozen=True):
    """A site's requests or its uploads. `lagging` is stale, but working through a backlog."""

    state: FeedState
    through: datetime  # everything before it has been learned
    last_event: datetime | None  # the end of its minute
    overdue: bool = False  # a minute should have closed since `through`; this comes before `stale`
    maintenance_until: datetime | None = None
    silent_sources: dict[str, datetime] = {}  # since when; the counts lack their requests


def visitors(stream: RequestForecaster) -> float:
    """How many are expected to click again."""
    return float(stream.visits.model.estimates.readers.sum())


def series_of(stream: Forecaster) -> Series:
    """Its traffic, or its uploads."""
    return stream.traffic if isinstance(stream, RequestForecaster) else stream.series


def last_minute(stream: Forecaster) -> int:
    """The end of the last closed minute, from which every forecast looks ahead."""
    return stream.time // WINDOW_S * WINDOW_S


@dataclass(frozen=True)
class Site:
    name: str
    host: Host
    requests: RequestForecaster | None
    uploads: UploadForecaster | None

    @classmethod
    def every(cls, host: Host, name: str | None = None) -> list["Site"]:
        """The site called `name`, or all of them."""
        sites = host.sites
        if name is not None and name not in sites:
            raise HTTPException(404, f"no site is called {name!r}; /v1/status lists them")
        names = sorted(sites) if name is None else [name]
        return [cls._of(name, host, sites[name]) for name in names]

    @classmethod
    def one(cls, host: Host, name: str | None) -> "Site":
        """The site called `name`, or the only one, which is empty before the first event."""
        site, *others = cls.every(host, name) or [cls._of(DEFAULT_SITE, host, Published())]
        if others:
            raise HTTPException(400, "there are several sites; name one with `site=`")
        return site

    @classmethod
    def _of(cls, name: str, host: Host, published: Published) -> "Site":
        # An upload announces its page to a request forecaster, which may never start.
        requests = published.requests if published.requests and published.requests.time else None
        if requests:
            requests.visits.follow(requests.traffic, host.settings)
        return cls(name, host, requests, published.uploads)

    @property
    def streams(self) -> dict[str, Forecaster]:
        streams = {"requests": self.requests, "uploads": self.uploads}
        return {kind: stream for kind, stream in streams.items() if stream is not None}

    def feed(self, stream: Forecaster) -> Feed:
        state: FeedState
        if self._behind(stream, STALE_AFTER_S):
            status = self.host.status
            state = "lagging" if status.ready and not status.caught_up else "stale"
        elif self.stale(stream):
            state = "stale"
        elif isinstance(stream, RequestForecaster) and stream.stats.windows:
            state = stream.visits.state
        else:  # uploads, or counts of requests with no page views
            state = "ready" if series_of(stream).is_ready else "learning"
        heard = moment(stream.history.heard_until) if stream.history.heard_until else None
        feed = Feed(state, moment(stream.time), heard, self._behind(stream, OVERDUE_AFTER_S))
        if not isinstance(stream, RequestForecaster):
            return feed
        coverage, now = stream.coverage, self.host.now()
        ends = (one.end for one in self.plan.maintenance if one.start <= now < one.end + WINDOW_S)
        return msgspec.structs.replace(
            feed,
            maintenance_until=max(map(moment, ends), default=None),
            silent_sources={
                name: moment(coverage.sources[name].silent_since or stream.time)
                for name in coverage.silent
            },
        )

    @property
    def plan(self) -> Plan:
        return Plan().of(self.name, self.host.settings)

    def visits(self) -> list[Visits]:
        """The latest records. It may make them, so call it through `Context.slowly`."""
        stream, wanted = self.requests, self.host.settings.forecast
        if stream is None or "visits" not in wanted.emit:
            return []
        records = stream.history.visits
        if self._was_put_off(stream, records[0] if records else None, wanted.every_s):
            records = stream.visits.records(self.name, wanted.horizons_s, wanted.top)
        return self._aged(stream, records)

    def written(self, stream: Forecaster | None) -> StepsRecord | None:
        """The record of the step under way. Call it through `Context.slowly`."""
        if stream is None:
            return None
        latest, settings = series_of(stream).latest, self.host.settings
        wanted = stream is self.requests and "traffic" in settings.forecast.emit
        if wanted and self._was_put_off(stream, latest, STEP_S):
            then = series_of(stream).as_the_step_began()
            span = Span(self.name, then.history.end)
            latest = series_of(stream).latest = series_records.traffic(then, span, settings)
        return self._aged(stream, [latest])[0] if latest else None

    def _was_put_off(self, stream: Forecaster, latest: Record | None, every_s: int) -> bool:
        """Whether a record has fallen due since, in a backlog that nobody read."""
        written_at = latest.time.timestamp() if latest else stream.history.began_at
        return written_at < series_of(stream).history.end // every_s * every_s

    def forecast(self, stream: Forecaster | None) -> StepsRecord | None:
        """The last minute's, which its alerts quote. Call it through `Context.slowly`."""
        if stream is None:
            return None
        record = series_records.newest(
            series_of(stream), Span(self.name, stream.time), self.host.settings
        )
        return record and self._aged(stream, [record])[0]

    def week(self) -> TrafficOutlook | None:
        """It may run the model, so call it through `Context.slowly`."""
        if (stream := self.requests) is None:
            return None
        span = Span(self.name, stream.time)
        record = series_records.traffic_outlook(stream.traffic, span, self.host.settings)
        return record and self._aged(stream, [record])[0]

    def rate_to_plan(self) -> float | None:
        """Requests a second; None while stale. Call it through `Context.slowly`."""
        if self.requests is None or self.stale(self.requests):
            return None
        forecast = self.requests.traffic.forecast(settings := self.host.settings)
        return forecast.rate_to_plan(settings.scaling.startup_s) if forecast else None

    def revisions(self) -> list[Record]:
        revision = self.uploads.history.revision if self.uploads else None
        return self._aged(self.uploads, [revision]) if self.uploads and revision else []

    def next_pages(self, questions: Sequence[Question]) -> list[NextPage]:
        if (stream := self.requests) is None:
            return NextPages().ask_many(self.name, self.host.now(), questions)
        stream.next_pages.catch_up(self.host.settings)
        return self._aged(stream, stream.next_pages.ask_many(self.name, stream.time, questions))

    def warm(self) -> Warm | None:
        """The latest list, unless it is too old to act on."""
        stream = self.requests
        if not stream or self.stale(stream) or not (latest := stream.warm.latest):
            return None
        return latest if latest.time >= moment(last_minute(stream)) else None

    def firing(self) -> list[Alert]:
        return [alert for stream in self.streams.values() for alert in stream.alerts.firing]

    def past_alerts(self) -> list[Alert]:
        alerts = [alert for stream in self.streams.values() for alert in stream.history.alerts]
        return sorted(alerts, key=lambda alert: alert.time)

    def accuracy(self) -> Accuracy | None:
        streams = self.streams.values()
        if not (scores := [score for stream in streams for score in stream.scorer.scores()]):
            return None
        time = max(stream.time for stream in streams)
        return Accuracy(**header("accuracy", self.name, time), scores=scores)

    def _behind(self, stream: Forecaster, allowed_s: int) -> bool:
        return self.host.now() - stream.time > allowed_s + stream.trailing_s

    def stale(self, stream: Forecaster) -> bool:
        return self._behind(stream, STALE_AFTER_S) or (
            isinstance(stream, RequestForecaster) and stream.stats.in_outage
        )

    def _aged(self, stream: Forecaster, records: Iterable[R]) -> list[R]:
        """The engine has no clock, so it cannot know that it has fallen behind."""
        if self.stale(stream):
            return [msgspec.structs.replace(record, state="stale") for record in records]
        return list(records)
