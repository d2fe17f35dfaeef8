"""The three stages in one object, for programs that need no broker."""

import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pagecast.engine.messages import Arrival
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import Tracker
from pagecast.events import DEFAULT_SITE, Batch
from pagecast.records import Record, Summary
from pagecast.records.base import header
from pagecast.settings import Settings


@dataclass
class Pipeline:
    router: Router = field(default_factory=lambda: Router(secrets.token_bytes(32)))
    tracker: Tracker = field(default_factory=Tracker)
    forecaster: Forecaster = field(default_factory=Forecaster)

    def handle(self, arrival: Arrival, settings: Settings) -> list[Record]:
        return [record for records in self._by_stream(arrival, settings) for record in records]

    def replay(self, batches: Iterable[Batch], settings: Settings) -> Iterator[list[Record]]:
        """The records of a whole history, to the end of its last window."""
        for batch in batches:
            yield from self._by_stream(Arrival(batch), settings)
        yield from self._by_stream(Arrival(Batch.of(), ended=True), settings)

    def _by_stream(self, arrival: Arrival, settings: Settings) -> Iterator[list[Record]]:
        (routed,) = self.router.handle(arrival, settings)
        for tally in self.tracker.handle(routed, settings):
            yield self.forecaster.handle(tally, settings)

    def summary(self) -> Summary:
        """What became of the input so far. Events count once their window has closed."""
        lines, streams = self.router.lines, self.tracker.streams
        sites = {stream.site for stream in streams} or {DEFAULT_SITE}
        time = max((tracker.through for tracker in streams.values()), default=0)
        return Summary(
            **header("summary", sites.pop() if len(sites) == 1 else "*", time),
            lines=lines.read,
            accepted=lines.accepted,
            views=sum(tracker.views for tracker in streams.values()),
            sessions=sum(tracker.sessions.started for tracker in streams.values()),
            uploads=sum(t.events for stream, t in streams.items() if stream.kind == "uploads"),
            updates=sum(tracker.updates for tracker in streams.values()),
            overdue=sum(tracker.late for tracker in streams.values()),
            skipped=dict(sorted(lines.skipped.items())),
        )
