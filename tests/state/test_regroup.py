"""A new template, or hosts that are merged: the counts carry over, and no alert is raised."""

from contextlib import closing

import numpy as np
import pytest

from pagecast import Engine
from pagecast.alerts.outbox import Outbox
from pagecast.demo.simulate import NewsSite
from pagecast.events import Events
from pagecast.ingest.classify.pages import PageClassifier
from pagecast.ingest.files.follow import Follower
from pagecast.ingest.formats.native import to_json
from pagecast.settings import Settings
from pagecast_models.core.keys import unpack
from pagecast_models.stats.half_lives import DAY
from pagecast_models.stats.merging import summed_history
from pagecast_models.stats.series import GAP, SeriesHistory
from tests.engine.drive import NOON

HOSTS = "example.org", "www.example.org", "m.example.org"
CHANGED_AT, END = NOON + 100 * 60 + 20, NOON + 120 * 60
EMIT = {"emit": ["visits", "alert", "traffic"], "every_s": 600}
PLAIN = Settings(forecast=EMIT)
TEMPLATED = Settings(forecast=EMIT, input={"templates": ["/{section}/story-{id}"]})
MERGED = Settings(forecast=EMIT, input={"sites": {"*.example.org": "example.org"}})


def traffic(hosts, **options):
    """The lines before the settings change, and those after. No two hosts share a visitor."""
    parts = []
    for seed, host in enumerate(hosts):
        parts.append(NewsSite(NOON, seed, 15, site=host, **options).until(END))
        parts[-1].visitor += host
    events = Events.concat(parts)
    events = events[np.argsort(events.time, kind="stable")]
    return to_json(events[events.time < CHANGED_AT]), to_json(events[events.time >= CHANGED_AT])


def changed_midway(lines, settings):
    engine = Engine(PLAIN)
    before = engine.feed(lines[0])
    engine = Engine.load(engine.save(), settings)
    engine = Engine.load(engine.save(), settings)
    return engine, before, engine.feed(lines[1]) + engine.finish()


def transitions(stats):
    target, source = (stats.pages.ids[at].tolist() for at in unpack(stats.transitions.keys))
    counts = stats.transitions.faded(stats.windows, DAY)
    return dict(zip(zip(source, target, strict=True), counts, strict=True))


def alerts(records):
    return [(r.site, r.subject, r.status) for r in records if r.type == "alert"]


@pytest.mark.parametrize(
    ("hosts", "settings"), [(HOSTS[:1], TEMPLATED), (HOSTS, MERGED), (HOSTS[1:], MERGED)]
)
def test_it_is_as_if_the_setting_had_always_been_there(hosts, settings):
    lines, always = traffic(hosts), Engine(settings)
    engine, _, records = changed_midway(lines, settings)
    always.feed(lines[0])
    expected = {record.id: record for record in always.feed(lines[1]) + always.finish()}

    assert not alerts(records)
    assert [record.id for record in records] == list(expected)
    for record in records:
        assert record.state == expected[record.id].state
        if record.type == "visits":
            assert record.total.mean == pytest.approx(expected[record.id].total.mean, rel=0.15)
    assert engine.summary() == always.summary()

    ours, theirs = (one._pipeline.forecaster for one in (engine, always))
    assert ours.requests.keys() == ours.uploads.keys() == {"example.org"}
    ours, theirs = ours.requests["example.org"], theirs.requests["example.org"]
    assert ours.traffic.history.minutes.tolist() == theirs.traffic.history.minutes.tolist()
    assert ours.history.totals == theirs.history.totals
    ours, theirs = ours.stats, theirs.stats
    assert ours.pages.names == theirs.pages.names
    for name in "views", "entries", "departures":
        assert getattr(ours.pages, name) == pytest.approx(getattr(theirs.pages, name), abs=1e-6)
    assert transitions(ours) == pytest.approx(transitions(theirs))
    assert ours.presence.sessions.tolist() == theirs.presence.sessions.tolist()


def test_without_the_carry_over_a_template_would_raise_an_alert():
    lines, engine = traffic(HOSTS[:1]), Engine(PLAIN)
    engine.feed(lines[0])
    engine.settings = TEMPLATED
    assert ("example.org", "page", "firing") in alerts(engine.feed(lines[1]))


def test_an_alert_of_a_merged_host_is_resolved_under_its_own_name():
    lines = traffic(HOSTS[1:2], surge_at=CHANGED_AT - 900)
    _, before, after = changed_midway(lines, MERGED)
    latest = {record.subject: record for record in before if record.type == "alert"}
    resolved = {(a.site, a.subject, "resolved") for a in latest.values() if a.status == "firing"}
    assert {alert for alert in alerts(after) if alert[0] == HOSTS[1]} == resolved != set()

    outbox = Outbox(latest)
    outbox.retire(PageClassifier(PLAIN.input).site, CHANGED_AT)
    assert not outbox.owed
    outbox.retire(PageClassifier(MERGED.input).site, CHANGED_AT)
    assert set(alerts(outbox.owed)) == resolved


def test_a_host_that_has_fallen_silent_adds_its_past_but_no_outage():
    before, after = traffic(HOSTS[:2])
    dead = [b'"site":"www.example.org"']
    lines = [
        [one for one in before if dead[0] not in one or b"T12:" in one],
        [one for one in after if dead[0] not in one],
    ]
    (engine, _, records), always = changed_midway(lines, MERGED), Engine(MERGED)
    always.feed(lines[0] + lines[1])
    always.finish()
    assert not alerts(records)
    assert {record.state for record in records if record.type == "visits"} == {"ready"}
    ours, theirs = (one._pipeline.forecaster.requests["example.org"] for one in (engine, always))
    assert ours.stats.views == pytest.approx(theirs.stats.views, rel=0.01)


def test_only_a_large_series_makes_a_gap_in_a_sum():
    large, small = SeriesHistory(), SeriesHistory()
    for minute, counts in enumerate([(100, 2), (100, GAP), (GAP, 2), (100, 2)]):
        for history, count in zip((large, small), counts, strict=True):
            history.add(NOON + 60 * minute, count)
    assert summed_history([large, small]).open == [102, 100, GAP, 102]


def test_a_table_is_not_counted_again_under_its_new_names(tmp_path):
    def poll(settings, positions=None):
        with closing(Follower([], [table], [], settings, positions)) as follower:
            return follower.poll()[0].events.site.tolist(), follower.positions

    table = tmp_path / "uploads.csv"
    table.write_text("time,site\n2026-03-10T12:00:00Z,www.example.org\n")
    sites, positions = poll(PLAIN)
    assert sites == ["www.example.org"]
    table.write_text(table.read_text() + "2026-03-10T12:05:00Z,www.example.org\n")
    assert poll(MERGED, positions)[0] == ["example.org"]
