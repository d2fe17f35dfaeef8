"""The cache's status, from a log line to a warm record."""

import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pagecast.cache_status import CacheStatus
from pagecast.events import Event
from pagecast.ingest.formats.native import to_json
from pagecast.ingest.records import read_records
from pagecast.settings import Settings
from pagecast_models.stats.tally import CacheTally
from tests.warming.helper import T0, background, replay


def line(status):
    fields = {"msec": str(T0), "remote_addr": "192.0.2.1", "request": "GET /a HTTP/1.1"}
    return json.dumps(fields | {"status": 200, "upstream_cache_status": status}).encode()


def test_it_is_read_and_survives_shipping():
    words = ["HIT", "UPDATING", "STALE", "EXPIRED", "REVALIDATED", "MISS", "BYPASS", "", "-", "?"]
    events = read_records(list(map(line, words)), Settings())[0].events
    assert events.cache.tolist() == [2, 2, 3, 4, 4, 5, 1, 0, 0, 0]
    assert (
        read_records(to_json(events), Settings())[0].events.cache.tolist() == events.cache.tolist()
    )


def test_records_give_the_worst_status_of_public_pages_and_count_all_renders():
    views = [
        Event(T0 + 601, visitor="a", page="/", cache=CacheStatus.HIT),
        Event(T0 + 603, visitor="b", page="/", cache=CacheStatus.EXPIRED),
        Event(T0 + 609, visitor="c", page="/", cache=CacheStatus.HIT),
        Event(T0 + 610, visitor="c", page="/my-draft", cache=CacheStatus.MISS),
    ]
    by_time = {one.time.timestamp() - T0: one for one in replay(background(900) + views)}
    assert (by_time[615].cache_status, by_time[615].renders) == ({"/": ("expired", 12)}, 2)
    assert by_time[615].view_counts == {"/": 4}
    assert (by_time[630].cache_status, by_time[630].renders) == ({}, None)


@given(st.lists(st.tuples(*map(st.integers, (0, 2, 0), (3, 5, 14))), min_size=2), st.data())
def test_statuses_add_up_in_any_order(rows, data):
    page, status, time = np.transpose(rows)
    whole = CacheTally(page.astype(np.uint64), status, time * 1.0, np.ones_like(status))
    cut = data.draw(st.integers(1, len(rows) - 1))
    parts = CacheTally.concat([whole[cut:].summed(), whole[:cut].summed()])
    np.testing.assert_equal(vars(parts.summed()), vars(whole.summed()))
