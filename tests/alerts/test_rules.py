"""When alerts fire, on simulated traffic."""

import numpy as np
import pytest

from pagecast.engine.alerts.ledger import Ledger
from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch, Event, Kind
from pagecast.settings import Settings
from tests.alerts.ledgers import judge
from tests.engine.drive import NOON, replay, view

HOUR, DAY = 3600, 86_400
MONDAY = 1_773_014_400


def alerts(events, site="default", **settings):
    return replay(
        events, Settings(forecast={"emit": ["alert"]}, input={"site": site}, alerts=settings)
    )[0]


def views(minutes, rates):
    """`rates(minute)` gives each page's views; each view is a new visitor."""
    events = [
        view(60 * minute + 60 * n / count, page, f"{page} {minute} {n}")
        for minute in range(minutes)
        for page, rate in rates(minute).items()
        for count in [round(rate)]
        for n in range(count)
    ]
    return sorted(events)


def requests(counts):
    return [Event(MONDAY + 60 * n, Kind.TRAFFIC, int(count)) for n, count in enumerate(counts)]


def daily(days, peak=600):
    minute = np.arange(days * 1440)
    return np.random.default_rng(0).poisson(
        peak * (0.55 - 0.45 * np.cos(2 * np.pi * minute / 1440))
    )


def test_flapping_gives_one_firing_and_one_resolution():
    ledger, found = Ledger(), []
    for n, forecast in enumerate([101, 99, 102, 98, 70]):
        found += [(n, a.status, a.since) for a in judge(ledger, 60 * n, forecast)]
    assert [(n, status) for n, status, _ in found] == [(0, "firing"), (4, "resolved")]
    assert found[0][2] == found[1][2]


@pytest.mark.parametrize(("usual", "few"), [(0, 3), (2, 2), (3, 3), (5, 5)])
def test_a_page_that_grows_is_predicted_within_five_minutes(usual, few):
    def rates(minute):
        growing = 60 <= minute < 68
        return {"/": 10, "/a": 5, "/hot": few * 1.45 ** (minute - 60) if growing else usual}

    firing, resolved = alerts(views(100, rates), traffic={"floor": 500})
    assert (firing.subject, firing.page, firing.status) == ("page", "/hot", "firing")
    assert 0 < firing.time.timestamp() - NOON - HOUR <= 300
    assert firing.phase == "predicted"
    assert firing.expected_at > firing.time
    assert firing.forecast > 2 * firing.usual
    assert firing.high > 3 * firing.usual
    assert firing.sources[0].page is None
    assert (resolved.status, resolved.since) == ("resolved", firing.since)


def test_a_rise_under_the_floor_is_no_spike():
    assert alerts(views(90, lambda minute: {"/": 10, "/a": 7 if minute >= 60 else 0})) == []


def test_a_surge_of_the_whole_site_is_one_alert():
    def rates(minute):
        return {f"/{n}": 4 * (8 if 90 <= minute < 105 else 1) for n in range(10)}

    found = [(alert.subject, alert.status) for alert in alerts(views(150, rates))]
    assert found == [("traffic", "firing"), ("traffic", "resolved")]


def test_a_rate_that_would_be_no_spike_at_noon_is_one_at_night():
    counts = daily(5)
    counts[4 * 1440 + 60 : 4 * 1440 + 90] = 900  # under twice the daily peak
    firing, _ = (a for a in alerts(requests(counts)) if a.time.timestamp() > MONDAY + DAY)
    assert 0 < firing.time.timestamp() - (MONDAY + 4 * DAY + HOUR) <= 180


def test_one_wild_minute_is_no_spike():
    counts = np.full(300, 200)
    counts[200] = 1500
    assert alerts(requests(counts)) == []


def test_a_capacity_is_warned_of_before_the_daily_rise_reaches_it():
    found = alerts(requests(daily(5)), traffic={"capacity": 500})
    firing = next(a for a in found if a.time.timestamp() > MONDAY + 4 * DAY)
    reached = MONDAY + 4 * DAY + DAY * np.arccos((0.55 - 500 / 600) / 0.45) / (2 * np.pi)
    assert firing.phase == "predicted"
    assert 1200 < reached - firing.time.timestamp() < 2 * HOUR


def test_a_dead_feed_is_the_only_alert_around_an_outage():
    counts = np.full(900, 300)
    counts[300:600] = 0
    found = [(a.subject, a.status, a.time.timestamp() - MONDAY) for a in alerts(requests(counts))]
    assert found == [("feed", "firing", 310 * 60), ("feed", "resolved", 601 * 60)]


def test_monday_is_no_upload_spike_but_a_flood_is():
    hours = np.arange(5 * 168)
    counts = np.where((hours // 24 % 7 < 5) & (hours % 24 >= 9) & (hours % 24 < 17), 60, 0)
    flood = 4 * 168 + 2 * 24 + 12
    counts[flood] = 600
    events = [Event(MONDAY + HOUR * n + 600, Kind.UPLOAD, int(c)) for n, c in enumerate(counts)]
    found = [a for a in alerts(events) if a.time.timestamp() >= MONDAY + 14 * DAY]
    assert [(a.subject, a.status) for a in found] == [
        ("uploads", "firing"),
        ("uploads", "resolved"),
    ]
    assert found[0].time.timestamp() == MONDAY + HOUR * flood + 660


def test_the_first_morning_is_no_spike():
    assert alerts(requests(daily(1))) == []


def test_a_host_that_a_scanner_made_up_has_no_feed_alert():
    burst = [event._replace(site="203.0.113.7") for event in requests([300] * 15 + [0] * 60)]
    assert alerts(burst) == []
    assert [alert.subject for alert in alerts(burst, site="203.0.113.7")] == ["feed"]


@pytest.mark.parametrize(
    "change", [{"alerts": {"traffic": {"floor": 1e6}}}, {"forecast": {"emit": ["visits"]}}]
)
def test_an_open_alert_is_resolved_whatever_settings_change(change):
    events, pipeline = requests([200] * 120 + [3000] * 60), Pipeline()
    pipeline.handle(Arrival(Batch.of(events[:135])), Settings())
    ledger = pipeline.forecaster.requests["default"].alerts
    (firing,) = ledger.firing
    pipeline.handle(Arrival(Batch.of(events[135:])), Settings(**change))
    assert (ledger.firing, [alert.since for alert in ledger.resolved]) == ([], [firing.since])
