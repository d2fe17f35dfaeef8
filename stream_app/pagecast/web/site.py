"""One site's published forecasters, read at one moment: how fresh they are, and what they say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias, TypeVar

import msgspec
from fastapi import HTTPException

from pagecast.engine.next_page import NextPages, Question
from pagecast.engine.requests import RequestForecaster
from pagecast.engine.uploads import UploadForecaster
from pagecast.events import DEFAULT_SITE
from pagecast.host import Host, Published
from pagecast.records import Accuracy, Alert, NextPage, Record, Traffic, Uploads, Visits, Warm
from pagecast.records.base import State, header, moment

R = TypeVar("R", bound=Record)
Forecaster: TypeAlias = RequestForecaster | UploadForecaster
FeedState: TypeAlias = State | Literal["lagging"]

FRESH_FOR_S = 300  # beyond the wait for late events


class Feed(msgspec.Struct, frozen=True):
    """A site's requests or its uploads. `lagging` is stale, but working through a backlog."""

    state: FeedState
    through: datetime  # everything before it has been learned
    last_event: datetime | None  # the end of its minute


def visitors(lane: RequestForecaster) -> float:
    """How many are expected to click again."""
    return float(lane.visits.model.outlook.readers.sum())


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
        return cls(name, host, requests, published.uploads)

    @property
    def lanes(self) -> dict[str, Forecaster]:
        lanes = {"requests": self.requests, "uploads": self.uploads}
        return {stream: lane for stream, lane in lanes.items() if lane is not None}

    def feed(self, lane: Forecaster) -> Feed:
        state: FeedState
        if self._behind(lane):
            status = self.host.status
            state = "lagging" if status.ready and not status.caught_up else "stale"
        elif isinstance(lane, RequestForecaster):
            state = "stale" if lane.outage.dark else lane.visits.state
        else:
            state = lane.series.latest.state if lane.series.latest else "learning"
        heard_until = lane.history.heard_until
        return Feed(state, moment(lane.time), moment(heard_until) if heard_until else None)

    def visits(self) -> list[Visits]:
        return self._aged(self.requests, self.requests.history.visits) if self.requests else []

    def series(self, lane: Forecaster | None) -> Traffic | Uploads | None:
        """The latest forecast of the lane's traffic or uploads."""
        if lane is None:
            return None
        latest = (lane.traffic if isinstance(lane, RequestForecaster) else lane.series).latest
        return self._aged(lane, [latest])[0] if latest else None

    def revisions(self) -> list[Record]:
        revision = self.uploads.history.revision if self.uploads else None
        return self._aged(self.uploads, [revision]) if self.uploads and revision else []

    def next_pages(self, questions: Sequence[Question]) -> list[NextPage]:
        if (lane := self.requests) is None:
            return NextPages().ask_many(self.name, self.host.now(), questions)
        return self._aged(lane, lane.next_pages.ask_many(self.name, lane.time, questions))

    def warm(self) -> Warm | None:
        """The latest list, unless it is too old to act on."""
        return None if not self.requests or self.stale(self.requests) else self.requests.warm.latest

    def firing(self) -> list[Alert]:
        return [alert for lane in self.lanes.values() for alert in lane.alerts.firing]

    def past_alerts(self) -> list[Alert]:
        alerts = [alert for lane in self.lanes.values() for alert in lane.history.alerts]
        return sorted(alerts, key=lambda alert: alert.time)

    def accuracy(self) -> Accuracy | None:
        lanes = self.lanes.values()
        if not (scores := [score for lane in lanes for score in lane.scorer.scores()]):
            return None
        time = max(lane.time for lane in lanes)
        return Accuracy(**header("accuracy", self.name, time), scores=scores)

    def _behind(self, lane: Forecaster) -> bool:
        return self.host.now() - lane.time > FRESH_FOR_S + self.host.settings.forecast.lateness_s

    def stale(self, lane: Forecaster) -> bool:
        return self._behind(lane) or (isinstance(lane, RequestForecaster) and lane.outage.dark)

    def _aged(self, lane: Forecaster, records: Iterable[R]) -> list[R]:
        """The engine has no clock, so it cannot know that it has fallen behind."""
        if self.stale(lane):
            return [msgspec.structs.replace(record, state="stale") for record in records]
        return list(records)
