"""Minutes are closed many at a time, and a backlog is forecast only at its end. Neither shows."""

from dataclasses import replace

import numpy as np
import pytest

from pagecast.engine.messages import Arrival
from pagecast.engine.outputs.warm import WarmRanker
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.observing import Observer
from pagecast.engine.stages.router import Router
from pagecast.events import Batch, Event, Events, Kind
from pagecast.settings import Settings
from pagecast.support.codec import encode
from tests.engine.drive import NOON, by_id, view

# A minute's sessions, other requests and errors; and for how many minutes that goes on, at most.
SPELLS = [
    (0, 0, 0, 400),
    (0.05, 0.1, 0, 600),
    (0.5, 1, 0.02, 200),
    (1, 30, 0, 150),
    (0.2, 3, 0, 40),
    (14, 20, 0, 12),
    (1, 260, 0, 20),
    (1, 8, 6, 10),
]


def moody_site(seed, site="default"):
    """Silences, trickles and bursts, with a few uploads, and a few events that come late."""
    random, events, start = np.random.default_rng(seed), [], NOON
    for spell in [3, *random.permutation(2 * len(SPELLS)) % len(SPELLS)]:
        *rates, longest = SPELLS[spell]
        span_s, favourite = 60 * int(random.integers(longest // 2, longest)), random.integers(40)
        for kind, rate in zip((Kind.VIEW, Kind.NOISE, Kind.ERROR), rates, strict=True):
            for time in start + random.uniform(0, span_s, random.poisson(rate * span_s / 60)):
                visitor, page, log = str(random.integers(3000)), favourite, str(random.integers(2))
                for _ in range(random.geometric(0.5) if kind == Kind.VIEW else 1):
                    name = f"/{page % 3}/{page}" if kind == Kind.VIEW else ""
                    events.append(Event(time, kind, 1, site, visitor, name, source=log))
                    time, page = time + random.exponential(90), int(60 ** random.random())
        if random.random() < 0.15:
            events.append(Event(start + span_s / 2, Kind.UPLOAD, site=site, page=f"/new/{start}"))
        start += span_s
    table = Events.of(events)
    return table[np.argsort(table.time + 600 * (random.random(len(table)) < 0.001))]


def run(events, settings, size=10**6, read_at=None, is_read=True):
    pipeline, records = Pipeline(Router(b"key")), []
    batches = [events[start : start + size] for start in range(0, len(events), size)]
    for batch in [*batches, events[:0]]:
        arrival = Arrival(Batch.of(batch), read_at, ended=not len(batch))
        (routed,) = pipeline.router.handle(arrival, settings)
        if not is_read:
            left_s = events.time.max() - batch.time.max() if len(batch) else 0
            routed = replace(routed, backlog_s=left_s)
        for tally in pipeline.tracker.handle(routed, settings):
            records += pipeline.forecaster.handle(tally, settings)
    return records, pipeline.forecaster.requests


def learned(site):
    series = [one.history for one in site.all_series.values()]
    visits = site.visits.model
    return {
        "stats": encode(site.stats),
        "counts": encode([site.outage, site.coverage, series]),
        "visits": encode([visits.horizons, visits.calibration]),
    }


@pytest.mark.parametrize("seed", range(6))
def test_long_spans_give_what_single_minutes_do(seed, monkeypatch):
    caps = {"max_pages": 30, "max_sessions": 25} if seed % 3 == 2 else {}
    emit = ["alert", "visits"] if seed % 2 else ["alert", "visits", "traffic", "accuracy"]
    settings = Settings(forecast={"emit": emit, "every_s": 7200, **caps})
    events, read_at = moody_site(seed), NOON + 10**7 if seed % 2 else None
    records, sites = run(events, settings, read_at=read_at)
    monkeypatch.setattr(Observer, "due_at", lambda _, span: span.start + 60)
    expected, expected_sites = run(events, settings, size=700, read_at=read_at)

    assert len({one.subject for one in expected if one.type == "alert"}) >= 2
    assert by_id(records) == by_id(expected)
    ours, theirs = sites["default"], expected_sites["default"]
    assert learned(ours) == learned(theirs)
    assert encode(ours.next_pages.model.tables) == encode(theirs.next_pages.model.tables)


def test_idle_ticks_can_be_passed_over(monkeypatch):
    def maintenance(hour):
        return {"kind": "maintenance", "time": NOON + 3600 * hour, "duration_s": 300}

    events, planned = moody_site(4), list(map(maintenance, range(1, 40)))
    settings = Settings(forecast={"emit": ["warm"]}, planned=planned)
    records, _ = run(events[:6000], settings)
    monkeypatch.setattr(WarmRanker, "wakes_at", lambda _, ahead: ahead.time)
    assert by_id(records) == by_id(run(events[:6000], settings)[0]) != {}


def test_a_forecast_is_not_scored_against_minutes_that_were_passed_over():
    pipeline, settings = Pipeline(), Settings(forecast={"emit": ["visits", "traffic", "accuracy"]})
    for hour, is_read in enumerate([True] * 6 + [False, True]):
        views = [view(3600 * hour + 6 * n, visitor=f"{hour} {n}") for n in range(600)]
        (routed,) = pipeline.router.handle(Arrival(Batch.of(views)), settings)
        for tally in pipeline.tracker.handle(
            replace(routed, backlog_s=None if is_read else 1e6), settings
        ):
            pipeline.forecaster.handle(tally, settings)
    scores = pipeline.forecaster.requests["default"].scorer.scores()
    assert {score.forecast for score in scores} == {"visits", "traffic"}
    assert all(score.coverage == 1 for score in scores)


def test_an_unread_backlog_has_the_same_alerts_and_the_same_end():
    events, settings = moody_site(1), Settings(forecast={"every_s": 300})
    (all_records, read), (few, unread) = (
        run(events, settings, size=3000, is_read=is_read) for is_read in (True, False)
    )
    assert learned(read["default"]) == learned(unread["default"])
    alerts = [by_id([one for one in some if one.type == "alert"]) for some in (all_records, few)]
    assert alerts[0] == alerts[1] != {}
    assert read["default"].history.visits == unread["default"].history.visits != []
    assert (
        read["default"].history.series_bands.items()
        <= unread["default"].history.series_bands.items()
    )
    first = min(one.time.timestamp() for one in few if one.type in ("visits", "traffic"))
    assert events.time.min() + 3600 < first == pytest.approx(events.time.max() - 86_400, abs=600)


def test_the_small_sites_of_an_unread_backlog_get_no_forecast():
    small = [Event(NOON + 70 * n, site=f"{n % 9}", visitor=str(n), page="/") for n in range(900)]
    events = Events.concat([moody_site(1, "large"), Events.of(small)])
    records, sites = run(events[events.time.argsort()], Settings(), is_read=False)
    assert {one.site for one in records if one.type in ("visits", "traffic", "warm")} == {"large"}
    assert sites["0"].traffic.model is None
    assert sites["0"].visits.total(600).mean > 0
