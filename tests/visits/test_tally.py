"""Tallies add up exactly, and their changes rebuild the open sessions."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pagecast.engine.stages.sessions import Sessions
from pagecast.support import codec
from pagecast_models.core.keys import unpack
from pagecast_models.stats.tally import SLOT_S, ViewTally
from tests.visits.site import Site, ids

PAGES = ids(["/a", "/b", "/c", "/d"])
views = st.lists(st.tuples(st.floats(0, 179.9), st.integers(0, 8), st.integers(0, 3)), max_size=60)


@given(views, st.integers(1, 4))
def test_merged_parts_equal_the_whole(views, parts):
    time, visitor, page = np.array(views).reshape(-1, 3).T
    visitor, page, sessions = visitor.astype(np.uint64), PAGES[page.astype(int)], Sessions()
    minutes = []
    for end in (60, 120, 180):
        due = time // 60 == end // 60 - 1
        viewed = sessions.advance(time[due], visitor[due], page[due], end, 60, 100)
        tallies = [ViewTally.count(viewed[viewed.visitor % parts == i]) for i in range(parts)]
        minutes.append(whole := ViewTally.count(viewed))
        assert codec.encode(ViewTally.concat(tallies).summed()) == codec.encode(whole)
        assert codec.encode(ViewTally.concat(tallies[::-1]).summed()) == codec.encode(whole)
    at_once = (twin := Sessions()).advance(time, visitor, page, 180, 60, 100)
    assert codec.encode(ViewTally.count(at_once)) == codec.encode(ViewTally.concat(minutes))
    assert codec.encode([twin.open, twin.started]) == codec.encode(
        [sessions.open, sessions.started]
    )


def test_presence_is_the_open_sessions():
    site = Site()
    site.run(45)
    counts, still_open = site.visits.stats, site.sessions.open
    page, slot = unpack(counts.presence.keys)
    rows = zip(counts.pages.ids[page].tolist(), (slot.max() - slot).tolist(), strict=True)
    slots = (still_open.time // SLOT_S).astype(int)
    truth = zip(still_open.pages[:, 0].tolist(), (slots.max() - slots).tolist(), strict=True)
    assert dict(zip(rows, counts.presence.sessions.tolist(), strict=True)) == Counter(truth)


def test_a_click_leaves_the_slot_at_whose_start_the_visitor_came():
    start, visitors = 1_800_000_000, np.arange(200, dtype=np.uint64)
    time = start + np.append(np.full(200, 10), 45 + visitors / 1000)
    page = PAGES[:2].repeat(200)
    viewed = Sessions().advance(time, np.tile(visitors, 2), page, start + 60, 1800, 1000)
    presence = ViewTally.count(viewed).presence
    assert (presence.page.tolist(), presence.count.tolist()) == ([PAGES[1]], [200])
