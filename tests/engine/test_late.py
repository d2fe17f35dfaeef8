"""Late is not lost, and what is sent again counts once."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from pagecast import Engine
from pagecast.cluster.shipper import Numbering
from pagecast.engine.messages import Stream
from pagecast.engine.time import repeats
from pagecast.events import Event, Events, Kind
from pagecast.settings import Settings
from pagecast_models.stats.trails import page_id
from tests.engine.drive import NOON, Cluster, by_id, replay, view

DAY_S = 86_400
NOTHING = Settings(forecast={"emit": [], "learn_next_page": False})
REQUESTS = Stream("default", "requests")


def others(start, stop):
    return [view(second, "/other", f"other{second}") for second in range(start, stop, 5)]


def clicks(tallies):
    """The net clicks between pages that some tallies report."""
    signed = [(tally.windows, 1) for tally in tallies if tally.windows]
    signed += [change for tally in tallies for one in tally.amendments for change in one.changes]
    total = Counter()
    for window, sign in signed:
        pairs = window.tally.clicks
        for source, target, count in zip(pairs.page, pairs.key, pairs.count, strict=True):
            total[int(source), int(target)] += sign * int(count)
    return {pair: count for pair, count in total.items() if count}


def test_a_late_view_takes_its_place_in_its_session():
    cluster = Cluster(1, 1, NOTHING)
    cluster.arrive(0, [view(0, "/a"), *others(0, 100), view(100, "/c"), *others(100, 300)])
    cluster.arrive(0, [view(70, "/b"), *others(300, 400), view(400, "/d"), *others(400, 600)])
    a, b, c, d = map(page_id, ["/a", "/b", "/c", "/d"])
    assert clicks(cluster.tallies) == {(a, b): 1, (b, c): 1, (c, d): 1}
    sessions = cluster.trackers[0].streams[REQUESTS].sessions.open
    ours = sessions[sessions.depth > 1]
    assert ours.pages[0, :5].tolist() == [d, c, b, a, 0]
    assert ours.waits_s[0, :4].tolist() == [300, 30, 70, 0]

    history = cluster.forecaster.requests["default"].history
    assert history.counts[NOON + 60] == history.totals[NOON + 60] == 12 + 2


def test_late_views_are_learned_as_if_they_had_come_in_time():
    events = visits(np.random.default_rng(0), minutes=20)
    stalled = (events.source == "web1#0") & (abs(events.time - NOON - 720) < 300)
    delivered = events[np.argsort(np.where(stalled, NOON + 1020, events.time), kind="stable")]
    clean, late = (
        replay(one, NOTHING)[1].forecaster.requests["default"].stats for one in (events, delivered)
    )

    def counts(stats):
        pages, links = stats.pages, stats.transitions
        clicks = links.at(np.arange(len(links.keys)), stats.windows)
        recent = stats.recent.views(pages.ids)
        return (
            pages.views,
            pages.entries,
            pages.departures,
            pages.stays,
            pages.undecided,
            clicks,
            recent,
        )

    for ours, theirs in zip(counts(late), counts(clean), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-6, abs=1e-6)
    assert late.presence.keys.tolist() == clean.presence.keys.tolist()
    assert late.presence.sessions.tolist() == clean.presence.sessions.tolist()


def test_a_long_session_keeps_its_depth_and_its_entry():
    cluster, path = Cluster(1, 1, NOTHING), [view(5 * n, f"/{n}") for n in range(20)]
    cluster.arrive(0, [*path[:15], *path[16:], *others(100, 300), path[15], *others(300, 400)])
    sessions = cluster.trackers[0].streams[REQUESTS].sessions.open
    ours = sessions[sessions.depth > 1]
    assert (ours.depth[0], ours.entry[0]) == (20, page_id("/0"))
    assert ours.pages[0].tolist() == [page_id(f"/{n}") for n in range(19, 7, -1)]


@pytest.mark.parametrize(("late_s", "skipped"), [(DAY_S, {}), (DAY_S + 120, {"late": 1})])
def test_the_bound_is_a_day(late_s, skipped):
    early = others(-DAY_S - 600, -DAY_S - 300)
    events = [*early, *others(0, 100), view(100 - late_s), *others(100, 200)]
    summary = replay(events, NOTHING)[1].summary()
    assert (summary.skipped, summary.views) == (skipped, len(events) - len(skipped))


def test_a_late_upload_counts_in_its_own_hour():
    uploads = [Event(NOON + 600 * n, Kind.UPLOAD) for n in range(24)]
    _, pipeline = replay([*uploads, Event(NOON + 10, Kind.UPLOAD, 5)], NOTHING)
    history = pipeline.forecaster.uploads["default"].series.history
    assert history.counts(NOON, NOON + 3 * 3600, 3600).tolist() == [11, 6, 6]


def test_late_events_leave_no_trace_of_the_batch_size():
    rng = np.random.default_rng(0)
    events = visits(rng, minutes=25)
    late_s = rng.exponential(100, len(events)) * (rng.random(len(events)) < 0.2)
    events = events[np.argsort(events.time + late_s)]
    settings = Settings(forecast={"emit": ["visits", "traffic", "warm"]})
    (whole, one), (pieces, other) = (replay(events, settings, size) for size in (10_000, 23))
    assert one.tracker.streams[REQUESTS].amended > 20
    assert (by_id(whole), one.summary()) == (by_id(pieces), other.summary())


def visits(rng, minutes):
    """Short sessions and their assets, each request on any of three servers, in time order."""
    events = []
    for visitor in range(12 * minutes):
        seconds = rng.uniform(0, 60 * minutes) + rng.exponential(30, rng.integers(1, 8)).cumsum()
        for second in seconds[seconds < 60 * minutes].round(1):
            source = f"web{rng.integers(3)}#0"
            events.append(view(second, f"/{rng.integers(6)}", str(visitor), source=source))
            for kind in Kind.NOISE, Kind.ERROR:
                events += [Event(NOON + second, kind, source=source)] * rng.integers(5)
    return Events.of(sorted(events))


def deliveries(rng, events, longest_delay_s):
    """(when, events) of three shippers that stall, flush out of order, crash and send again."""
    found = []
    for source in sorted(set(events.source)):
        log = events[events.source == source]
        log = log[np.argsort(log.time + rng.uniform(0, rng.choice([0, 200]), len(log)))]
        numbering, done, at = Numbering("host"), 0, 0
        while done < len(log):
            chunk = log[done : done + rng.integers(1, 120)]
            stall_s = rng.uniform(0, longest_delay_s - 200) * (rng.random() < 0.1)
            at = max(at, chunk.time.max(), chunk.time.min() + stall_s)
            saved = dict(numbering.reached)
            sent = numbering.number(chunk)
            if rng.random() < 0.2:  # killed, with some or all of it sent
                sent, numbering.reached = sent[: rng.integers(len(sent)) + 1], saved
            else:
                done += len(chunk)
            found.append((at, sent))
    return sorted(found, key=lambda delivery: delivery[0])


@pytest.mark.parametrize("longest_delay_s", [900, DAY_S - 3600])
@pytest.mark.parametrize("seed", range(4))
def test_any_delay_order_and_resend_gives_the_counts_of_a_clean_run(seed, longest_delay_s):
    rng = np.random.default_rng(seed)
    events, partitions = visits(rng, minutes=40), 1 + seed
    clean, troubled = Cluster(1, 1, NOTHING), Cluster(partitions, 1 + seed % 3, NOTHING)
    clean.arrive(0, events)
    for at, sent in deliveries(rng, events, longest_delay_s):
        partition = np.array([int(visitor or 0) % partitions for visitor in sent.visitor])
        for number in rng.permutation(partitions):
            troubled.arrive(number, sent[partition == number], at, caught_up=True)
    troubled.idle(at + 10, at + 20)

    def observed(cluster):
        cluster.end()
        site = cluster.forecaster.requests["default"]
        by_page = {
            start: dict(zip(views.pages.tolist(), views.views.tolist(), strict=True))
            for start, views in site.history.views.items()
        }
        histories = (one.history.counts(NOON, NOON + 2400) for one in site.all_series.values())
        series = [np.nan_to_num(counts).tolist() for counts in histories]
        return cluster.views, series, site.history.counts, by_page

    assert observed(troubled) == observed(clean)
    assert sum(router.lines.skipped.get("duplicate", 0) for router in troubled.routers) > 0
    streams = [tracker.streams[REQUESTS] for tracker in troubled.trackers]
    assert sum(stream.amended for stream in streams) > 0
    if longest_delay_s < NOTHING.forecast.session_timeout_s:  # their sessions were still open
        assert clicks(troubled.tallies) == clicks(clean.tallies)
        started = clean.trackers[0].streams[REQUESTS].sessions.started
        assert sum(stream.sessions.started for stream in streams) == started


def test_a_new_log_that_starts_like_the_last_is_no_resend():
    cluster, log = Cluster(1, 1, NOTHING), Events.of(others(0, 300))
    for shift_s in 0, 0, 300:
        cluster.arrive(0, Numbering("host").number(replace(log, time=log.time + shift_s)))
    cluster.end()
    assert (cluster.views, cluster.routers[0].lines.skipped) == (120, {"duplicate": 60})


def test_a_webhook_that_posts_again_counts_once_if_it_has_an_id():
    engine, upload = Engine(NOTHING), {"type": "upload", "page": "/a", "id": 7}
    posts = [upload, upload, upload | {"id": "7"}, upload | {"id": 8}, upload | {"type": "update"}]
    posts += [{"type": "upload", "page": "/a"}] * 2
    for second, post in enumerate(posts):
        engine.feed([post | {"time": NOON + second}] * (1 + (second == 0)), now=NOON + second)
        engine = Engine.load(engine.save(), NOTHING)
    engine.feed(upload | {"time": NOON + DAY_S + 60}, now=NOON + DAY_S + 60)
    engine.finish()
    summary = engine.summary()
    assert (summary.uploads, summary.updates, summary.skipped) == (5, 1, {"duplicate": 3})


def test_what_is_remembered_is_bounded(monkeypatch):
    monkeypatch.setattr(repeats, "MAX_IDS", 50)
    monkeypatch.setattr(repeats, "MAX_LOGS", 50)
    cluster = Cluster(1, 1, NOTHING)
    events = [view(n / 10, source=f"pod{n}#1", position=1, id=n + 1) for n in range(1500)]
    cluster.arrive(0, events, NOON + 150)
    cluster.idle(NOON + 200, NOON + 300)
    sources = cluster.routers[0].sources
    assert (len(sources.known), len(sources.ids.ids), len(sources.positions.reached)) == (
        1000,
        50,
        50,
    )
    assert len(cluster.forecaster.requests["default"].coverage.sources) == 1000
    assert cluster.views == 1500


def test_a_backlog_that_comes_in_the_first_minute_is_in_the_history():
    cluster = Cluster(1, 1, NOTHING)
    cluster.arrive(0, others(7200, 7245) * 2 + others(0, 7200))
    cluster.arrive(0, others(7245, 7500))
    history = cluster.forecaster.requests["default"].traffic.history
    assert history.counts(NOON, NOON + 7200).tolist() == [12] * 120
