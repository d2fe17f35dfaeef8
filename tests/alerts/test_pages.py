"""Page alerts, on simulated sites."""

import pytest

from benchmarks.pages import DAY, HOUR, START, page_alerts, surge
from pagecast.demo.scenarios import SURGES, FrontPageSite, without_feed
from pagecast.records import Alert, Visits
from pagecast.settings import Settings
from tests.alerts.test_rules import views
from tests.engine.drive import NOON, replay


def of_pages(events, **page):
    settings = Settings(forecast={"emit": ["alert"]}, alerts={"page": page})
    records, pipeline = replay(events, settings)
    firing = pipeline.forecaster.requests["default"].alerts.firing
    return [a for a in records if a.page], [a for a in firing if a.page]


def minute(alert):
    return (alert.time.timestamp() - NOON) // 60


def test_the_front_page_is_ordinary_but_a_surge_is_not():
    site = FrontPageSite(seed=7, sessions_per_minute=50, surge_at=START + DAY, surge_size=3)
    *ordinary, real = page_alerts(without_feed(site.until(START + DAY + 900)))
    assert len(ordinary) <= 3
    assert real.page == site.surge_page
    assert real.time.timestamp() - site.surge_at <= 540  # it peaks after 720 s


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SURGES, 1)))
def test_a_surge_is_one_early_alert_with_the_numbers_of_the_visits_record(seed, shape):
    site, events = surge(shape, size=10, seed=seed, quiet_s=HOUR)
    records, _ = replay(events, Settings(forecast={"emit": ["alert", "visits"]}))
    (alert,) = (r for r in records if isinstance(r, Alert) and r.page and r.status == "firing")
    assert alert.time.timestamp() - site.surge_at <= (420 if shape == "S-curve" else 120)
    (count,) = (
        row
        for r in records
        if isinstance(r, Visits) and (r.time, r.horizon_s) == (alert.time, alert.window_s)
        for row in r.pages
        if row.page == alert.page == site.surge_page
    )
    assert (alert.forecast, alert.low, alert.high) == (count.mean, count.low, count.high)


def test_a_surge_raises_the_usual_neither_of_its_own_alert_nor_of_the_next():
    def rates(at):
        return {"/": 10, "/a": 150 if 60 <= at < 100 else 40 if 160 <= at < 170 else 2}

    found, _ = of_pages(views(185, rates))
    assert [alert.status for alert in found] == ["firing", "resolved"] * 2
    assert [minute(alert) for alert in found[::2]] == [62, 162]
    assert found[0].usual == found[1].usual
    assert [alert.usual for alert in found] == [pytest.approx(10, rel=0.25)] * 4


def test_a_page_that_stays_up_becomes_usual():
    found, firing = of_pages(views(480, lambda at: {"/": 5, "/a": 14 if at >= 60 else 1}))
    assert [alert.status for alert in found] == ["firing", "resolved"]
    assert 420 < minute(found[1]) < 440
    assert not firing


def test_one_wild_minute_of_a_page_is_no_spike():
    assert of_pages(views(80, lambda at: {"/": 10, "/a": 300 if at == 60 else 1})) == ([], [])


def test_a_capacity_overrides_what_is_ordinary():
    events = views(70, lambda at: {"/": 150, "/a": 20 if at >= 60 else 0})
    assert of_pages(events)[0] == []
    assert "/a" in [alert.page for alert in of_pages(events, capacity=15)[0]]


def test_a_site_whose_pages_never_rise_has_a_lower_bar():
    def alerted(day):
        rises = range(day * 1440 + 60, day * 1440 + 70)
        events = views(
            rises.stop, lambda at: {"/": 60 * (at > rises[0] - 90) + 1, "/a": 12 * (at in rises)}
        )
        return any(alert.page == "/a" for alert in of_pages(events)[0])

    assert (alerted(day=0), alerted(day=2)) == (False, True)
