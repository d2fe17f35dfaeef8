"""Many hosts, and a flood of Host headers."""

from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from pagecast.agents.advice import describe
from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.sites import MAX_CANDIDATES, Sites
from pagecast.events import Batch, Event, Events, Kind
from pagecast.ingest.files.follow import Follower
from pagecast.ingest.files.history import read_history
from pagecast.settings import Settings
from tests.ingest.lines import NOON


def flood_with_real_sites():
    for n in range(60_000):
        time = NOON + n / 500
        yield Event(time, site=f"junk{n}.example")
        if n % 500 == 0:
            yield Event(time, site="early.example")
        if n % 500 == 0 and n >= 20_000:
            yield Event(time, site="late.example")


def admitted(events, size, sites, **options):
    counts, refused = Counter(), 0
    for start in range(0, len(events), size):
        some = events[start : start + size]
        rows, rest = sites.split(some, 200, **options)
        parts = {site: some[own] for site, own in rows.items()}
        assert all(set(part.site) == {site} for site, part in parts.items())
        counts.update({site: len(part) for site, part in parts.items()})
        refused += len(rest)
    assert counts.total() + refused == len(events)
    return counts


@pytest.mark.parametrize("size", [97, 5000])
def test_a_flood_keeps_no_real_site_out_whatever_the_batches(size):
    events, sites, whole = Events.of(flood_with_real_sites()), Sites(), Sites()
    counts = admitted(events, size, sites)
    assert (counts["early.example"], counts["late.example"]) == (120, 60)
    assert len(sites.known) == 101
    assert len(sites.candidates) <= MAX_CANDIDATES
    assert (counts, sites) == (admitted(events, len(events), whole), whole)


def test_a_lasting_flood_cannot_take_every_place():
    junk = [Event(NOON + n / 30, site=f"junk{n % 300}") for n in range(30 * 1800)]
    real = [Event(NOON + 1800 + 10 * n, site="real") for n in range(360)]
    assert admitted(Events.of(junk + real), 5000, Sites())["real"] > 0


def test_scanners_leave_room_and_named_sites_always_get_in():
    scans = [Event(NOON, Kind.NOISE, site=f"scan{n}") for n in range(500)]
    viewed = [Event(NOON, site=f"site{n}") for n in range(500)]
    events = Events.of([*scans, *viewed, Event(NOON, site="mine")])
    counts = admitted(events, 100, Sites(), named={"mine"})
    assert Counter(name[:4] for name in counts) == {"scan": 50, "site": 50, "mine": 1}


@pytest.mark.parametrize("kind", [Kind.VIEW, Kind.NOISE])
def test_a_shared_server_is_admitted_from_its_first_lines(kind):
    events = Events.of(Event(NOON, kind, site=f"site{n}") for n in range(500))
    sites, refused = Sites().split(events, Settings().input.max_sites)
    assert (len(sites), len(refused)) == (500, 0)


def test_a_summary_warns_of_hosts_without_room(caplog):
    pipeline, events = Pipeline(), [Event(NOON, site=f"site{n}") for n in range(5)]
    pipeline.handle(Arrival(Batch.of(events)), Settings(input={"max_sites": 4}))
    describe(pipeline.summary())
    (warning,) = [one.message for one in caplog.records if one.levelname == "WARNING"]
    assert warning.startswith("3 lines skipped as too_many_sites")
    assert "input.max_sites" in warning


@pytest.mark.parametrize(("hosts", "most_batches"), [(1, 10), (100, 1)])
def test_a_backlog_of_many_hosts_comes_in_few_batches(tmp_path, monkeypatch, hosts, most_batches):
    monkeypatch.setattr("pagecast.ingest.files.follow.GATHER_S", 600)
    line = '{"type": "request", "time": %d, "site": "s%d", "visitor": "a", "page": "/%d"}\n'
    log = tmp_path / "access.log"
    log.write_text("".join(line % (NOON + n // 10, n % hosts, n) for n in range(40_000)))
    follower, followed = Follower([log], None, None, Settings()), []
    while (batch := follower.poll()[0]).lines.read:
        followed.append(batch)
    follower.close()
    for batches in (list(read_history([log], None, None, Settings())), followed):
        assert most_batches / 4 < len(batches) <= most_batches
        assert Batch.joined(batches).events.page.tolist() == [f"/{n}" for n in range(40_000)]


def test_batches_are_shorter_if_their_records_are_held(tmp_path):
    line = '{"type": "request", "time": %d, "site": "s%d", "visitor": "a", "page": "/"}\n'
    log = tmp_path / "access.log"
    log.write_text("".join(line % (NOON + 10 * n, n % 100) for n in range(8000)))
    with closing(Follower([log], None, None, Settings(), holds_records=True)) as follower:
        assert 0 < np.ptp(follower.poll()[0].events.time) < 4 * 3600  # of 22 hours
