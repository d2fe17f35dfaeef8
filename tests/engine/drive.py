"""Ways to push events through the engine."""

from dataclasses import replace

import numpy as np

from pagecast.demo.simulate import NewsSite
from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import Tracker
from pagecast.events import Batch, Event
from pagecast.records import TYPES, to_json_lines
from pagecast.settings import Settings
from pagecast.support import codec

NOON = 1_773_144_000  # 2026-03-10T12:00:00Z
EVERYTHING = Settings(forecast={"emit": TYPES})


def view(second, page="/", visitor="a", **fields):
    return Event(NOON + second, visitor=visitor, page=page, **fields)


def simulated(minutes=70, seed=1, disorder_s=25):
    """Traffic with a surge, arriving out of order within the lateness bound."""
    site = NewsSite(NOON, seed, sessions_per_minute=6, uploads_per_hour=20, surge_at=NOON + 1800)
    events = site.until(NOON + 60 * minutes)
    delay_s = np.random.default_rng(seed).uniform(0, disorder_s, len(events))
    return events[np.argsort(events.time + delay_s)]


def replay(events, settings=EVERYTHING, size=100_000, restart=False):
    """The records, and the pipeline that wrote them."""
    events, pipeline, records = Batch.of(events).events, Pipeline(), []
    for start in range(0, len(events), size):
        records += pipeline.handle(Arrival(Batch.of(events[start : start + size])), settings)
        if restart:
            pipeline = codec.decode(codec.encode(pipeline), Pipeline)
    return records + pipeline.handle(Arrival(Batch.of(), ended=True), settings), pipeline


def by_id(records):
    assert len({record.id for record in records}) == len(records)
    return {record.id: to_json_lines([record]) for record in records}


class Cluster:
    """Several routers and trackers, with no broker between them."""

    def __init__(self, sources, parts, settings=EVERYTHING):
        self.routers = [Router(b"key", source, parts) for source in range(sources)]
        self.trackers = [Tracker(part, sources) for part in range(parts)]
        self.forecaster, self.settings, self.records = Forecaster(parts), settings, []
        self.tallies = []

    def arrive(self, source, events=(), read_at=None, caught_up=False):
        arrival = Arrival(Batch.of(events), read_at, caught_up)
        self._deliver(self.routers[source].handle(arrival, self.settings))

    def end(self):
        """Close the windows that are still open, once every router has given up what it holds."""
        for router in self.routers:
            batches = router.handle(Arrival(Batch.of(), ended=True), self.settings)
            self._deliver(replace(one, ended=router is self.routers[-1]) for one in batches)

    def _deliver(self, batches):
        for tracker, batch in zip(self.trackers, batches, strict=True):
            for tally in tracker.handle(batch, self.settings):
                self.tallies.append(tally)
                self.records += self.forecaster.handle(tally, self.settings)

    def idle(self, *times):
        for time in times:
            for source in range(len(self.routers)):
                self.arrive(source, read_at=time, caught_up=True)

    @property
    def views(self):
        return sum(stream.views for tracker in self.trackers for stream in tracker.streams.values())
