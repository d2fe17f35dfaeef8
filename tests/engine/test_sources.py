"""Several live sources: silent ones, wrong clocks, buffers, and how soon records are out."""

import numpy as np
import pytest

from pagecast.agents.advice import Watchdog
from pagecast.engine.messages import Stream
from pagecast.events import Event, Events, Kind
from pagecast.settings import Settings
from pagecast.state.inspection import Inspection
from tests.engine.drive import NOON, Cluster, replay, view

REQUESTS = Stream("default", "requests")
VISITS = Settings(forecast={"emit": ["visits"], "horizons_s": [60], "learn_next_page": False})
NOTHING = Settings(forecast={"emit": [], "learn_next_page": False})


def log(source, minutes, a_minute=60, seed=0):
    rng = np.random.default_rng([seed, *source.encode()])
    seconds = np.sort(rng.integers(0, 60 * minutes, a_minute * minutes))
    pages = rng.integers(0, 5, len(seconds))
    return Events.of(
        view(int(second), f"/{page}", f"{source}-{n // 3}", source=source)
        for n, (second, page) in enumerate(zip(seconds, pages, strict=True))
    )


class Live(Cluster):
    """Gives each event to a cluster at the second that `delivered_s` has for it."""

    def __init__(self, events, delivered_s, until_s, settings=NOTHING, step_s=5, partitions=1):
        super().__init__(partitions, 1, settings)
        order = np.argsort(delivered_s, kind="stable")
        events, delivered_s, done = events[order], delivered_s[order], 0
        self.closed_after_s, self.incomplete, watchdog = {}, [], Watchdog(NOON)
        for second in np.arange(0, until_s, step_s):
            stop = int(delivered_s.searchsorted(second, "right"))
            self.arrive(0, events[done:stop], NOON + second, caught_up=True)
            for empty in range(1, partitions):
                self.arrive(empty, (), NOON + second // 1, caught_up=True)  # probed each second
            watchdog.check(self.routers, self.trackers, NOON + second)
            done = stop
            if self.forecaster.requests and self.site.time:
                end = (self.site.time - NOON) // 60 * 60
                self.closed_after_s.setdefault(end, second - end)
                self.incomplete += [end] * bool(self.site.coverage.silent)

    @property
    def site(self):
        return self.forecaster.requests["default"]

    def traffic(self, minutes):
        return self.site.traffic.history.counts(NOON, NOON + 60 * minutes)


def by_minute(events, minutes):
    return np.bincount((events.time - NOON).astype(int) // 60, events.amount)[:minutes]


@pytest.mark.parametrize("partitions", [1, 3])
@pytest.mark.parametrize("a_minute", [2, 30, 600])
def test_input_in_order_gives_a_minute_s_records_within_five_seconds(a_minute, partitions):
    events = Events.concat([log("web1", 5, a_minute), log("web2", 5, a_minute)])
    delivered_s = events.time - NOON + np.random.default_rng(0).uniform(0, 1.2, len(events))
    live = Live(events, delivered_s, 250, VISITS, 0.25, partitions)
    assert all(0 < live.closed_after_s[end] <= 5 for end in (60, 120, 180, 240))
    assert live.records[-1].time.timestamp() == NOON + 240


def test_so_does_a_site_with_a_view_every_few_minutes():
    events = Events.of(view(second) for second in (10, 200, 359, 700))
    live = Live(events, events.time - NOON, 900, step_s=1)
    assert max(live.closed_after_s[end] for end in range(60, 900, 60)) <= 5


@pytest.mark.parametrize(("stamp_s", "within_s"), [(59, 25), (0, 85)])
def test_a_count_that_is_reported_after_each_minute_is_waited_for(stamp_s, within_s):
    """As Prometheus gives it, or a table that cron appends to."""
    minutes = np.arange(12)
    events = Events.of(Event(NOON + 60 * n + stamp_s, Kind.TRAFFIC, 500) for n in minutes)
    delivered_s = 60 * minutes + 76 + np.random.default_rng(0).integers(0, 4, 12)
    live = Live(events, delivered_s, 750, step_s=1)
    assert live.trackers[0].streams[REQUESTS].amended == 0
    assert all(live.closed_after_s[end] <= within_s for end in range(60, 720, 60))


def test_a_wait_that_is_set_is_kept():
    events = log("web1", 4)
    live = Live(events, events.time - NOON, 240, Settings(forecast={"lateness_s": 40}), 1)
    assert all(40 <= live.closed_after_s[end] <= 45 for end in (60, 120, 180))


@pytest.mark.parametrize("error_s", [-120, 120])
def test_a_clock_that_is_two_minutes_off_loses_nothing_and_is_named(error_s, caplog):
    right, wrong = log("web1", 15), log("web2", 15)
    delivered_s = np.append(right.time, wrong.time) - NOON
    wrong.time += error_s
    live = Live(Events.concat([right, wrong]), delivered_s, 1200)
    assert live.views == len(delivered_s)
    (message,) = caplog.messages
    how = "ahead of" if error_s > 0 else "behind"
    assert message.startswith(f"web2: its times are 2 minutes {how} this machine's clock")
    # A slow clock is waited for. A fast one hurries nothing.
    assert live.closed_after_s[720] == pytest.approx(max(-error_s, 0), abs=10)


@pytest.mark.parametrize("seed", range(3))
def test_old_websocket_lines_cost_no_view(seed):
    """Such a log is stamped at each request's start, and written at its end."""
    views, sockets = log("web1", 60, 58, seed), log("web1", 60, 42, seed + 10)
    written_s = np.append(views.time, sockets.time) - NOON
    sockets.kind[:] = Kind.NOISE
    sockets.time -= np.random.default_rng(seed).integers(300, 1800, len(sockets))
    events = Events.concat([views, sockets])

    summary = replay(events[np.argsort(written_s, kind="stable")], NOTHING, 500)[1].summary()
    assert (summary.views, summary.skipped) == (len(views), {})
    live = Live(events, written_s, 3700)
    assert live.views == len(views)
    assert live.trackers[0].streams[REQUESTS].events == len(events)
    assert live.closed_after_s[3000] <= 5  # they hold no forecast back


def test_buffers_that_are_flushed_every_five_minutes_are_waited_for():
    events = log("web1", 50, 120)
    phase_s = np.random.default_rng(0).choice([10, 90, 170, 250], len(events))
    flushed_s = (events.time - NOON - phase_s) // 300 * 300 + 300 + phase_s
    early, late = (Live(events, flushed_s, until_s) for until_s in (1200, 3900))
    assert late.views == len(events)
    assert late.traffic(50).tolist() == by_minute(events, 50).tolist()
    amended = [one.trackers[0].streams[REQUESTS].amended for one in (early, late)]
    assert amended[1] - amended[0] < len(events) / 100
    assert 200 < late.site.trailing_s < 600


def test_one_backlog_does_not_lengthen_the_wait():
    events = Events.concat([log("web1", 20), log("web2", 20)])
    second = events.time - NOON
    stalled = (events.source == "web2") & (second >= 600) & (second < 780)
    live = Live(events, np.where(stalled, 780, second), 1200)
    assert max(live.closed_after_s.values()) <= 5


def test_a_silent_source_is_no_drop_and_its_backlog_no_spike():
    events = Events.concat([log("web1", 260, 20), log("web2", 260, 180)])
    second = events.time - NOON
    stalled = (events.source == "web2") & (second >= 200 * 60) & (second < 240 * 60)
    settings = Settings(forecast={"emit": ["alert", "traffic"], "learn_next_page": False})
    live = Live(events, np.where(stalled, 240 * 60, second), 260 * 60, settings, step_s=20)

    assert sorted(set(live.incomplete)) == list(range(201 * 60, 240 * 60, 60))
    assert [record for record in live.records if record.type == "alert"] == []
    forecasts = [r.steps[0].mean for r in live.records if r.time.timestamp() > NOON + 190 * 60]
    assert forecasts == pytest.approx([5 * 200] * len(forecasts), rel=0.15)
    assert live.traffic(259).tolist() == by_minute(events, 259).tolist()


def test_a_server_whose_visitors_go_to_the_others_is_not_missed():
    events = Events.concat([log("web1", 40, 100), log("web2", 40, 100)])
    events.source[events.time >= NOON + 1800] = "web1"
    live = Live(events, events.time - NOON, 2400, step_s=20)
    assert (live.incomplete, list(live.site.coverage.sources)) == ([], ["web1"])
    assert live.traffic(39).tolist() == by_minute(events, 39).tolist()


def test_a_fleet_that_scales_in_as_traffic_falls_is_not_missed():
    pods = [log(f"pod{number}", 30 + 4 * number, 60) for number in range(12)]
    events = Events.concat(pods)
    for number in range(12):  # half of a pod's visitors outlast it
        source = f"pod{number}"
        rest = log(source, 74, 30, seed=1)
        rest = rest[rest.time >= NOON + 60 * (30 + 4 * number)]
        rest.source[:] = "pod11"
        events = Events.concat([events, rest])
    live = Live(events, events.time - NOON, 60 * 70, step_s=20)
    assert live.incomplete == []


def test_a_log_that_comes_ten_minutes_late_is_live():
    events = log("cdn", 60)
    live = Live(events, (events.time - NOON) // 300 * 300 + 900, 3900, step_s=20)
    assert live.trackers[0].streams[REQUESTS].amended == 0
    assert live.tallies[-1].live and 600 <= live.site.trailing_s <= 960
    shown = Inspection(live.routers, live.trackers, live.forecaster).overview()
    ((source,), (stream,)) = shown["sources"], shown["streams"]
    assert (source["source"], source["behind_s"]) == ("cdn", pytest.approx(600, abs=20))
    assert stream["behind_s"] == round(live.site.trailing_s)


def test_a_source_that_is_ahead_is_not_outvoted_by_one_that_is_catching_up():
    behind, ahead = log("web1", 10), log("web2", 10, a_minute=15)
    turn = np.append(behind.time, ahead.time)
    ahead.time += 1200
    events = Events.concat([behind, ahead])[np.argsort(turn, kind="stable")]
    summary = replay(events, NOTHING)[1].summary()
    assert (summary.views, summary.skipped) == (len(events), {})
