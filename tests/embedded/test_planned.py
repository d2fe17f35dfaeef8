"""Planned events, on simulated traffic of 200 requests a minute."""

import json
import time
from datetime import date

import numpy as np
import pytest

from pagecast import Engine, Settings
from tests.analysis.histories import MONDAY, stamp
from tests.embedded.process import fetch, started, wait_for
from tests.services.server import free_ports

HOUR, DAY = 60, 1440  # minutes


def event(minute, kind="newsletter", **fields):
    return {"kind": kind, "time": stamp(MONDAY + 60 * minute), **fields}


def rows(counts, first=0, **fields):
    times = range(MONDAY + 60 * first, MONDAY + 60 * (first + len(counts)), 60)
    pairs = zip(times, counts, strict=True)
    return [{"type": "traffic", "time": at, "count": int(n), **fields} for at, n in pairs]


def replay(rates, planned, emit=("traffic", "traffic_outlook", "alert")):
    """The records by type and minute, and the alerts that fired."""
    engine = Engine(Settings(planned=planned, forecast={"emit": emit}))
    records = engine.feed(rows(np.random.default_rng(0).poisson(rates))) + engine.finish()
    found = {(r.type, int(r.time.timestamp() - MONDAY) // 60): r for r in records}
    return found, [r for r in records if r.type == "alert" and r.status == "firing"]


def test_a_given_factor_is_forecast_once_and_then_forgotten():
    rates, start = np.full(DAY + 14 * HOUR, 200), DAY + 10 * HOUR
    rates[start : start + HOUR] *= 3
    found, _ = replay(rates, [event(start, factor=3)])

    before = found["traffic", start - 30].steps
    assert [before[n].mean for n in (5, 6, 17, 18)] == pytest.approx([1000, 3000, 3000, 1000], 0.1)
    assert before[6].low < 3000 < before[6].high
    assert found["traffic", start + 30].steps[0].mean == pytest.approx(3000, rel=0.1)
    assert found["traffic", start + HOUR].steps[0].mean == pytest.approx(1000, rel=0.1)
    hour = found["traffic_outlook", start - 5 * HOUR].steps[5]
    assert hour.mean == pytest.approx(36_000, rel=0.1)
    assert hour.peak > 600


@pytest.mark.parametrize("factor", [5, 0.1])
def test_a_factor_that_does_not_come_true_leaves_no_trace(factor):
    start = 5 * HOUR
    found, fired = replay(np.full(7 * HOUR, 200), [event(start, factor=factor)])
    for minute in range(start + 20, start + 90, 5):
        means = [step.mean for step in found["traffic", minute].steps[:12]]
        assert means == pytest.approx([1000] * 12, rel=0.15)
    assert "drop" not in [alert.subject for alert in fired]


def test_a_daily_event_with_a_factor_is_not_counted_twice():
    starts = [day * DAY + 3 * HOUR for day in range(4)]
    rates = np.full(starts[-1] + HOUR, 200)
    for start in starts:
        rates[start : start + HOUR] *= 3
    found, _ = replay(rates, [event(start, factor=3) for start in starts], ["traffic_outlook"])
    hours = found["traffic_outlook", starts[-1] - HOUR].steps[:3]
    assert [hour.mean for hour in hours] == pytest.approx([12_000, 36_000, 12_000], rel=0.15)


def test_capacity_is_not_given_up_before_an_event_has_ended():
    rates, engine = np.full(6 * HOUR - 6, 200), Engine(Settings(planned=[event(300, factor=5)]))
    rates[300:] *= 5
    engine.feed(rows(rates))
    forecast = engine._site(None).traffic.forecast(engine.settings)
    assert forecast.high[2] / 5 < 300
    assert forecast.rate_to_plan(600) * 60 > 1000


def test_a_planned_dip_is_no_drop_but_a_deeper_one_is():
    def subjects(share):
        rates = np.full(4 * HOUR, 2000.0)
        rates[3 * HOUR :] *= share
        return [one.subject for one in replay(rates, [event(3 * HOUR, factor=0.2)], ["alert"])[1]]

    assert (subjects(0.2), subjects(0.01)) == ([], ["drop"])


@pytest.mark.parametrize("day", [date(2026, 3, 10), "2026-03-10"])
def test_a_date_alone_is_not_taken_for_midnight(day):
    with pytest.raises(ValueError, match="time of day"):
        Settings(planned=[{"kind": "launch", "time": day}])


def test_the_effect_is_learned_from_earlier_events_of_the_kind():
    starts = DAY + 9 * HOUR, 2 * DAY + 15 * HOUR + 20, 3 * DAY + 4 * HOUR
    rates = np.full(starts[-1] + 2 * HOUR, 200.0)
    for start in starts:
        rates[start : start + 2 * HOUR] += 800 * np.exp(-np.arange(2 * HOUR) / 30)
    planned = [event(start) for start in starts]
    truth = rates[starts[-1] :].reshape(-1, 5).sum(1)[:20]

    def foreseen(planned):
        found, _ = replay(rates, planned, ["traffic"])
        return [step.mean for step in found["traffic", starts[-1] - 20].steps[4:]]

    assert foreseen(planned) == pytest.approx(truth, rel=0.25)
    for other in {"kind": "launch"}, {"site": "elsewhere"}:
        assert foreseen([*planned[:2], planned[2] | other])[0] < truth[0] / 2


def test_maintenance_raises_no_alert_and_is_not_learned():
    rates, start = np.full(DAY + 14 * HOUR, 200), DAY + 10 * HOUR
    rates[start : start + 30], rates[start + 30 : start + HOUR] = 5, 0
    found, fired = replay(rates, [event(start, "Maintenance")])
    assert fired == []
    assert found["traffic", start + 20].state == "stale"
    assert found["traffic", start + HOUR + 10].steps[0].mean == pytest.approx(1000, rel=0.1)
    assert replay(rates, [])[1] != []


def test_maintenance_does_not_call_an_open_alert_over():
    engine = Engine(Settings(planned=[event(80, "maintenance")], forecast={"emit": ["alert"]}))
    events = rows([200] * 60) + rows([200] * 100, 60, status=503) + rows([200] * 20, 160)
    fired, resolved = engine.feed(events)
    assert (fired.subject, resolved.status) == ("errors", "resolved")
    assert resolved.time.timestamp() > MONDAY + 60 * 160


def test_a_silence_counts_from_the_end_of_maintenance():
    engine = Engine(Settings(planned=[event(60, "maintenance")], forecast={"emit": ["alert"]}))
    alerts = engine.feed(rows([200] * 40))
    for minute in range(40, 140):
        alerts += engine.feed(rows([200] * (minute < 60), minute), MONDAY + 60 * minute + 1)
        alerts += engine.feed([], MONDAY + 60 * minute + 59)
    assert [(one.subject, one.time.timestamp()) for one in alerts] == [("feed", MONDAY + 60 * 130)]


def test_a_posted_event_reaches_the_forecast_and_survives_a_kill(tmp_path):
    now, (port,) = int(time.time()) // 60 * 60, free_ports(1)
    rows = "".join(f"{minute},200\n" for minute in range(now - 6 * 3600, now - 120, 60))
    (table := tmp_path / "traffic.csv").write_text("time,count\n" + rows)
    (tmp_path / "pagecast.toml").write_text("[web]\ntoken = 'a-long-enough-secret'\n")
    auth = {"Authorization": "Bearer a-long-enough-secret"}
    launch = {"kind": "launch", "time": stamp(now), "factor": 4}

    def planned_rate():
        lines = (fetch(port, "/metrics") or "").splitlines()
        found = [line for line in lines if line.startswith("pagecast_planned_requests")]
        return float(found[0].split()[-1]) if found else 0

    arguments = "run", "--traffic", table, "--port", port
    with started(*arguments, cwd=tmp_path):
        assert wait_for(planned_rate) == pytest.approx(200 / 60, rel=0.2)
        assert fetch(port, "/v1/planned", json.dumps(launch).encode(), auth)
        wait_for(lambda: planned_rate() > 4 * 200 / 60)
    with started(*arguments, cwd=tmp_path):
        wait_for(lambda: planned_rate() > 4 * 200 / 60)
        assert [one["kind"] for one in json.loads(fetch(port, "/v1/planned"))] == ["launch"]
