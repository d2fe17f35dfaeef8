"""Lateness, wrong clocks, silence and outages."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagecast.engine.messages import Stream
from pagecast.events import Event, Kind
from pagecast.settings import Settings
from tests.engine.drive import NOON, Cluster, by_id, replay, view

YEAR_S = 365 * 86_400
STREAM = Stream("default", "requests")
VISITS = Settings(forecast={"emit": ["visits"]})
NOTHING = Settings(forecast={"emit": []})


def steady(minutes, start=0):
    return [view(start + 5 * n, f"/{n % 3}", f"v{n // 3}") for n in range(12 * minutes)]


def test_unsorted_lines_make_one_session_in_time_order():
    _, pipeline = replay([view(0, "/a"), view(20, "/c"), view(10, "/b")])
    (waits_s,) = pipeline.tracker.streams[STREAM].sessions.open.waits_s
    assert pipeline.summary().sessions == 1
    assert waits_s[:3].tolist() == [10, 10, 0]


def test_a_session_spans_midnight():
    _, pipeline = replay([view(43_190, "/a"), view(43_210, "/b")])
    assert (pipeline.summary().views, pipeline.summary().sessions) == (2, 1)


def test_a_late_view_is_counted_and_rewrites_no_record():
    clean = steady(10)
    records, pipeline = replay([*clean[:100], view(60, "/late"), *clean[100:]], VISITS)
    assert (pipeline.summary().views, pipeline.summary().skipped) == (121, {})
    assert by_id(records[:21]) == by_id(replay(clean, VISITS)[0][:21])


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("position", [0, 1, 2, 50, 119, 120])
@pytest.mark.parametrize("error_s", [-50 * YEAR_S, -3 * 86_400, 3 * 86_400, 70 * YEAR_S])
def test_one_wrong_clock_moves_nothing(position, error_s, size):
    clean = steady(10)
    records, pipeline = replay([*clean[:position], view(error_s), *clean[position:]], VISITS, size)
    assert pipeline.summary().accepted == len(clean)
    assert by_id(records) == by_id(replay(clean, VISITS)[0])


def test_a_clock_a_little_fast_makes_no_other_event_late():
    clean = steady(10)
    _, pipeline = replay([*clean[:20], view(100 + 240), *clean[20:]], NOTHING)
    assert pipeline.summary().skipped == {}


def test_a_quiet_site_loses_nothing():
    _, pipeline = replay([view(7200 * n, visitor=str(n)) for n in range(6)], NOTHING, size=1)
    assert pipeline.summary().views == 6


@pytest.mark.parametrize(("silence_s", "skipped"), [(3 * 86_400, {}), (20 * YEAR_S, {"late": 3})])
def test_a_first_visit_counts_unless_it_is_long_before_the_next(silence_s, skipped):
    visit = [view(10 * n - silence_s, f"/{n}", "first") for n in range(3)]
    assert replay(visit + steady(10), NOTHING)[1].summary().skipped == skipped


@given(
    st.lists(st.integers(-400, 400) | st.integers(-(10**8), 10**8), max_size=25), st.integers(1, 6)
)
def test_each_event_is_a_view_or_skipped_however_it_is_batched(seconds, size):
    events = [view(second) for second in seconds]
    whole, pieces = (replay(events, NOTHING, n)[1].summary() for n in (100, size))
    assert whole == pieces
    assert whole.views + sum(whole.skipped.values()) == len(events)


def test_an_outage_is_stale_and_is_not_learned():
    back = 3 * 3600 + 20 * 3600
    records, _ = replay(steady(180) + steady(30, back), VISITS)
    totals = {r.time.timestamp() - NOON: r for r in records if r.horizon_s == 600}
    assert totals[3 * 3600].state == "ready"
    assert totals[10 * 3600].state == "stale"
    assert totals[back + 600].state == "ready"
    assert totals[back + 600].total.mean == pytest.approx(120, rel=0.25)


def test_years_of_silence_write_days_of_records():
    records, _ = replay(steady(5) + steady(5, 20 * YEAR_S), Settings(forecast={"every_s": 3600}))
    assert len(records) < 3000
    assert records[-1].time.timestamp() > NOON + 20 * YEAR_S


@pytest.mark.parametrize("read_at", [NOON + 6, NOON + YEAR_S], ids=["live", "history"])
def test_an_idle_partition_does_not_hold_the_minute_open(read_at):
    cluster = Cluster(sources=2, parts=2)
    cluster.arrive(0, [view(5)], read_at, caught_up=True)
    cluster.idle(*(read_at + np.arange(1, 100)))
    assert cluster.forecaster.requests["default"].history.counts == {NOON: 1}
    assert {r.time.timestamp() for r in cluster.records if r.type == "visits"} == {NOON + 60}


def test_a_partition_that_is_not_heard_from_holds_it_open():
    cluster = Cluster(sources=2, parts=1)
    for second in range(0, 600, 5):
        cluster.arrive(0, [view(second)], NOON + second, caught_up=True)
    assert cluster.records == []
    cluster.arrive(1, [view(1, visitor="b")], NOON + 600, caught_up=True)
    cluster.idle(NOON + 610, NOON + 700)
    assert cluster.views == 121


def test_a_backfill_may_pause_without_losing_the_rest():
    cluster, events, now = Cluster(1, 1, NOTHING), steady(10), NOON + YEAR_S
    cluster.arrive(0, events[:65], now, caught_up=True)
    cluster.idle(now + 10, now + 3600)
    cluster.arrive(0, events[65:], now + 3601, caught_up=True)
    cluster.idle(now + 3610, now + 3700)
    assert cluster.views == len(events)


def test_a_clock_that_is_steadily_far_ahead_is_corrected():
    cluster = Cluster(1, 1, NOTHING)
    for second in range(0, 300, 10):
        ahead = [view(second + 7200, visitor="b")] * 3 if second > 30 else []
        cluster.arrive(0, [view(second), *ahead], NOON + second, caught_up=True)
    cluster.idle(NOON + 310, NOON + 400)
    assert cluster.routers[0].lines.skipped == {"wrong_clock": 6}  # until it has proved steady
    assert cluster.views == 30 + 3 * 26 - 6


def test_an_upload_reported_after_the_fact_counts_and_stalls_nothing():
    cluster = Cluster(1, 1)
    for second in range(0, 900, 5):
        told = [Event(NOON + second - 600, Kind.UPLOAD)] if second in (100, 700) else []
        cluster.arrive(0, [view(second), *told], NOON + second, caught_up=True)
    assert cluster.trackers[0].streams[Stream("default", "uploads")].events == 2


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("error_s", [3600, 10 * YEAR_S])
@pytest.mark.parametrize("pattern", ["ww", "wgw", "wwwww"])
def test_a_few_wrong_clocks_move_nothing(pattern, error_s, size):
    events = steady(10)
    for offset, letter in enumerate(pattern):
        if letter == "w":
            events.insert(50 + offset, view(error_s))
    summary = replay(events, NOTHING, size)[1].summary()
    assert (summary.views, summary.skipped) == (120, {"wrong_clock": pattern.count("w")})


def test_a_few_views_days_apart_are_all_kept():
    _, pipeline = replay([view(2 * 86_400 * n) for n in range(5)], NOTHING)
    assert pipeline.summary().views == 5


@pytest.mark.parametrize("size", [50, 5000])
def test_time_never_passes_the_wall_clock(size):
    cluster, events = Cluster(1, 1, NOTHING), steady(120)
    for start in range(0, len(events), size):
        cluster.arrive(0, events[start : start + size], NOON + 3600)
    assert cluster.routers[0].lines.accepted == 12 * 65 + 1
    assert cluster.trackers[0].streams[STREAM].through == NOON + 3600 - 15


def live(events, delivered_at, until_s, step_s=10):
    """A cluster that was given each event when `delivered_at(its second)` says."""
    cluster = Cluster(1, 2, Settings(forecast={"emit": ["visits", "alert"]}))
    for second in range(0, until_s, step_s):
        due = [e for e in events if second - step_s < delivered_at(e.time - NOON) <= second]
        cluster.arrive(0, due, NOON + second, caught_up=True)
    return cluster


def test_a_log_that_is_flushed_every_five_minutes_loses_nothing():
    assert live(steady(30), lambda second: (second // 300 + 1) * 300, 2200).views == 360


def test_a_stalled_shipper_raises_an_alert_and_loses_nothing():
    cluster = live(steady(50), lambda second: 2400 if 1200 <= second < 2400 else second, 3100)
    assert cluster.views == 600
    alerts = [(r.subject, r.status) for r in cluster.records if r.type == "alert"]
    assert alerts == [("feed", "firing"), ("feed", "resolved")]


def test_a_dead_feed_gives_the_same_alerts_live_as_in_a_replay():
    events = steady(20) + steady(5, 2400)
    settings = Settings(forecast={"emit": ["alert"]})
    found = [r for r in live(events, lambda second: second, 2800).records if r.type == "alert"]
    assert len(found) == 2
    assert by_id(found) == by_id(replay(events, settings)[0])


def test_a_quiet_site_is_forecast_through_its_silences():
    cluster = live([view(600 * n) for n in range(3)], lambda second: second, 1750)
    assert cluster.records[-1].time.timestamp() == NOON + 1680


def test_uploads_that_come_once_a_day_are_waited_for():
    cluster = Cluster(1, 1, NOTHING)
    for hour in range(24 * 5):
        day = [Event(NOON + 3600 * (hour - ago), Kind.UPLOAD) for ago in range(23, -1, -1)]
        cluster.arrive(0, day if hour % 24 == 0 else [], NOON + 3600 * hour + 60, caught_up=True)
        cluster.idle(NOON + 3600 * hour + 70)
    stream = cluster.trackers[0].streams[Stream("default", "uploads")]
    assert stream.late == 0
    assert 0 < stream.amended < 48  # of the second and third day alone
