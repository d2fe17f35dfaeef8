"""Documents that fill the fields which an ordinary day leaves empty. `make.py` saves them."""

from dataclasses import replace

import numpy as np

from pagecast.agents.prometheus import PrometheusPosition
from pagecast.cluster.envelopes import Chunk
from pagecast.demo.simulate import REFERRERS, NewsSite
from pagecast.engine.messages import Arrival, Stream
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.tracker import Tracker
from pagecast.events import Batch, Event, Events, Kind
from pagecast.ingest.feeds.news import Memory
from pagecast.ingest.feeds.poller import FeedState
from pagecast.ingest.files.positions import Mark, Positions
from pagecast.ingest.homes import Homes
from pagecast.settings import Settings, changed
from pagecast.state import planned
from pagecast.state.archive import Archive
from pagecast.state.regroup import regroup
from pagecast.state.version import seal
from tests.engine.drive import NOON, view

SETTINGS = Settings(input={"max_sites": 4}, forecast={"max_pages": 200})
STEP_S = 15


def deliveries():
    """Two servers' logs, out of order. One stalls and catches up, and later both fall silent."""
    random = np.random.default_rng(0)
    events = NewsSite(NOON, 1, 8, 30, surge_at=NOON + 1500, surge_referrers=REFERRERS).until(
        NOON + 4200
    )
    events = events[(events.time < NOON + 3000) | (events.time > NOON + 3900)]
    events.source[:] = np.where(random.random(len(events)) < 0.5, "web1", "web2")
    events.kind[np.flatnonzero(events.kind == Kind.VIEW)[::41]] = Kind.PREFETCH
    events.kind[np.flatnonzero(events.kind == Kind.NOISE)[::29]] = Kind.ERROR
    events.cache[:], events.id[::50] = (
        random.integers(1, 3, len(events)),
        1 + np.arange(len(events))[::50],
    )
    stalled = (events.source == "web2") & (abs(events.time - NOON - 1200) < 240)
    sent_at = np.where(stalled, NOON + 1465, events.time + random.uniform(0, 9, len(events)))
    order = sent_at.argsort(kind="stable")
    events, sent_at = events[order], sent_at[order]
    for now in range(NOON + STEP_S, NOON + 4200, STEP_S):
        yield now, events[(now - STEP_S <= sent_at) & (sent_at < now)]


def rarities(now):
    """Invented hosts, a shipper with a fast clock, an update, and a quiet site."""
    events = [Event(now + 90, Kind.NOISE, source="edge#0", position=now, site="quiet")]
    events += [Event(now, Kind.UPDATE, page="/"), Event(now, Kind.NOISE, site=f"{now}.example")]
    return Events.of(
        events * (now % 300 == 0) + [Event(now + 9999, Kind.NOISE)] * (now == NOON + 60)
    )


def cluster():
    """The second tracker is two minutes behind the first, so that tallies wait in the merger."""
    router, trackers, forecaster = Router(b"k" * 32, 0, 2), [Tracker(0), Tracker(1)], Forecaster(2)
    waiting = [[]] * 8
    for now, events in deliveries():
        batch = Batch.of(Events.concat([events, rarities(now)]))
        batch.unreadable["web1"] = 1
        batches = router.handle(Arrival(batch, now, caught_up=True), SETTINGS)
        yield from (router, *batches)
        first, second = (t.handle(b, SETTINGS) for t, b in zip(trackers, batches, strict=True))
        yield from (*trackers, *first, *second)
        for tally in [*first, *waiting.pop(0)]:
            forecaster.handle(tally, SETTINGS)
        waiting.append(second)
        yield forecaster


def one_process():
    """A backlog with a long silence and a jump that is held, then a template, then an export."""
    pipeline = Pipeline(Router(b"k" * 32))
    seconds = [*range(0, 3000, 200), *range(15_000, 18_000, 200), *range(18_100, 18_400, 10)]
    views = [view(second, f"/item/{second}", f"{second % 3}") for second in seconds]
    for events in views[:20], views[20:], [view(90_000)]:
        (routed,) = pipeline.router.handle(Arrival(Batch.of(events)), SETTINGS)
        yield (routed := replace(routed, backlog_s=600))
        for tally in pipeline.tracker.handle(routed, SETTINGS):
            yield tally
            pipeline.forecaster.handle(tally, SETTINGS)
            yield pipeline
    regroup(pipeline, changed(SETTINGS, "input", templates=("/item/{id}",)))
    pipeline.router.counted_through[Stream("default", "requests")] = NOON
    yield replace(
        Archive.of(pipeline),
        input="events",
        offsets=[7],
        notes={"a": b"b"},
        unsent=[b'{"type":"summary"}'],
    )


def two_routers():
    """A wide site, whose second partition comes in batches, then late, then far too late."""
    settings = Settings(forecast={"emit": ["next_page"]})
    routers, tracker = [Router(b"k" * 32, number, 1) for number in range(2)], Tracker(0, 2)
    forecaster = Forecaster()
    wide = [
        view(n / 9, f"/{n % 150}", f"{n % 70}", referrer="/", origin="a.example")
        for n in range(400)
    ]
    polls = [(0, 50, wide), (0, 200, []), (1, 200, [view(40), view(41)]), (0, 500, [])]
    polls += [(1, 500, []), (1, 510, [view(45), view(46)]), (0, 600, []), (1, 600, [])]
    polls += [(1, 610, [view(47), view(48)]), (0, 200_000, [view(199_990), view(199_991)])]
    polls += [(0, 200_100, []), (1, 200_100, []), (1, 200_110, [view(700, source="old")])]
    for number, second, events in [*polls, (1, 200_120, None)]:
        batch = Batch.of(events or ())
        batch.lines.skip("asset")
        arrival = Arrival(batch, NOON + second, caught_up=True, ended=events is None)
        (routed,) = routers[number].handle(arrival, settings)
        yield from (
            routers[number],
            routed,
            *(tallies := tracker.handle(routed, settings)),
            tracker,
        )
        for tally in tallies:
            forecaster.handle(tally, settings)
        yield forecaster


def notes():
    yield Chunk((1, 2, 3), previous=2, index=1, count=2, data=b"part of an envelope")
    yield Positions([Mark(1, header="date time")], homes=Homes(main="a"), has_seen_prefetch=True)
    index = Memory(
        "a", modified="Tue, 10 Mar 2026 12:00:00 GMT", sitemaps=["/a.xml"], retry_at=NOON
    )
    yield FeedState({"digest": index})
    yield PrometheusPosition(NOON)


def documents():
    """Sealed, as each is at that moment."""
    for scenario in cluster, one_process, two_routers, notes:
        yield from map(seal, scenario())
    yield planned.sealed(
        [planned.PostedEvent(kind="launch", time="2026-03-11T09:00:00Z", factor=3)]
    )
