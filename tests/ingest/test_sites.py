"""A flood of Host headers."""

from collections import Counter

import pytest

from pagecast.engine.stages.sites import MAX_CANDIDATES, Sites
from pagecast.events import Event, Events, Kind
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
        parts, rest = sites.split(events[start : start + size], 200, **options)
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
    assert Counter(name[:4] for name in counts) == {"scan": 20, "site": 80, "mine": 1}
