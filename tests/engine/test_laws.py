"""What must leave no trace in the records."""

from dataclasses import replace

import numpy as np
import pytest

from pagecast.events import Events, Kind
from pagecast.settings import Settings
from tests.engine.drive import NOON, Cluster, by_id, replay, simulated


@pytest.fixture(scope="module")
def events():
    return simulated()


@pytest.fixture(scope="module")
def expected(events):
    records, _ = replay(events)
    assert {r.type for r in records} >= {"visits", "next_page", "traffic", "warm", "alert"}
    return by_id(records)


@pytest.mark.parametrize("size", [7, 1000])
def test_batch_size(events, expected, size):
    assert by_id(replay(events, size=size)[0]) == expected


def test_saving_and_loading(events, expected):
    assert by_id(replay(events, size=450, restart=True)[0]) == expected


@pytest.mark.parametrize("minute", [20, 41, 60])
def test_the_future(events, minute):
    cut = NOON + 60 * minute
    later = events[events.time >= cut]
    changed = replace(later, page=np.roll(later.page, 1), time=later.time + 3)[::2]
    changed.page[(changed.page == "") & (changed.kind == Kind.VIEW)] = "/never-seen"
    before = events[events.time < cut]

    def known_by_then(tail):
        records, _ = replay(Events.concat([before, tail]))
        early = [r for r in records if r.time.timestamp() + (r.type == "next_page") <= cut]
        return by_id(early), by_id(records)

    (early, whole), (early_again, whole_again) = known_by_then(later), known_by_then(changed)
    assert any(name.startswith(f"visits:default:{cut}") for name in early)
    assert early_again == early
    assert whole_again != whole


@pytest.mark.parametrize(("sources", "parts"), [(1, 4), (5, 1), (16, 3)])
def test_partitions(events, expected, sources, parts):
    rng, cluster = np.random.default_rng(sources), Cluster(sources, parts)
    spread = rng.integers(0, sources, len(events))
    queues = {source: events[spread == source] for source in range(sources)}
    while queues:
        source, size = rng.choice(list(queues)), rng.integers(1, 400)
        cluster.arrive(source, queues[source][:size], read_at=2e9)
        queues[source] = queues[source][size:]
        if not len(queues[source]):
            del queues[source]
    cluster.idle(2e9 + 10, 2e9 + 60)
    assert cluster.views == (events.kind == Kind.VIEW).sum()
    assert by_id(cluster.records) == expected


def test_what_else_is_written(events, expected):
    records, _ = replay(events, Settings(forecast={"emit": ["visits"], "every_s": 600}))
    assert len(records) >= 21
    assert by_id(records).items() <= expected.items()


def test_other_sites(events, expected):
    other = simulated(seed=2)
    other.site[:] = "other"
    mixed = Events.concat([events, other])  # one history after the other
    records, _ = replay(mixed, size=3000)
    assert by_id([record for record in records if record.site == "default"]) == expected
    assert any(record.site == "other" for record in records)
