from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pagecast.demo.simulate import NewsSite
from pagecast.engine.messages import Arrival
from pagecast.engine.outputs.warm import WarmRanker
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch, Event, Kind, Lines
from pagecast.support import codec
from tests.warming.helper import T0, background, chances, listed, replay, view, warm_only


@cache
def news():
    return NewsSite(T0, sessions_per_minute=25, uploads_per_hour=20).until(T0 + 3600)


def batches(events, size):
    return [Batch(events[at : at + size], Lines()) for at in range(0, len(events), size)]


def readers(until_s):
    """Every five minutes someone opens /a, and /b 25 s later."""
    starts = range(5, until_s, 300)
    return [view(at + s, f"r{at}", page) for at in starts for s, page in ((0, "/a"), (25, "/b"))]


def test_a_live_reader_raises_the_next_page_until_the_click():
    records = replay(background(6300) + readers(6300))
    before, reading, after = (chances(records, at).get("/b", 0) for at in (6000, 6015, 6120))
    assert reading > 0.3 and max(before, after) < reading / 3


def test_a_page_that_visitors_keep_cached_ranks_below_one_that_needs_a_fetch():
    steady = [view(at, f"s{at}", "/steady") for at in range(0, 900, 40)]
    order = chances(replay(background(900, every_s=1) + steady), 870)
    assert list(order) == ["/steady", "/"]
    assert order["/"] > order["/steady"]


def test_an_upload_is_listed_before_its_first_view():
    uploads = [Event(T0 + 601, Kind.UPLOAD, page=page) for page in ("/new", "/newer", "/newest")]
    records = replay(background(900) + uploads)
    assert "/new" not in chances(records, 600)
    assert chances(records, 615)["/new"] > 0.3


def test_uploads_that_nobody_reads_stop_being_favoured():
    uploads = [Event(T0 + at + 1, Kind.UPLOAD, page=f"/{at}") for at in range(60, 3000, 60)]
    records = replay(background(3000) + uploads)
    assert chances(records, 2955)["/2940"] < chances(records, 75)["/60"] / 4


def test_records_come_every_tick_with_traffic_and_stop_in_an_outage():
    later = [view(9000 + at, f"late-{at}", "/") for at in range(0, 200, 5)]
    times = [one.time.timestamp() - T0 for one in replay(background(1800, 5) + later)]
    assert set(range(60, 1800, 15)) <= set(times)
    assert not [time for time in times if 2500 < time <= 9000]
    assert times[-1] > 9100


def test_pages_beyond_the_top_take_turns_so_that_two_minutes_cover_them_all():
    pages = [f"/{number}" for number in range(400)]
    views = [view(at / 4, f"v{at}", pages[at % 400]) for at in range(4800)]
    records = replay(views)[-12:-4]
    assert {len(one.pages) for one in records} == {100}
    assert max(len(one.more) for one in records) < 60
    assert len(listed(records).union(*(one.more for one in records))) > 380


def test_probabilities_are_calibrated():
    events = news()[news().kind == Kind.VIEW]
    said, happened = [], []
    for one in replay(batches(news(), 10**6))[80:-8]:
        soon = set(events.page[np.abs(events.time - one.time.timestamp() - 29.5) < 30])
        said += [entry.probability for entry in one.pages]
        happened += [entry.page in soon for entry in one.pages]
    said, happened = np.array(said), np.array(happened)
    for band in said < 0.1, (said >= 0.1) & (said < 0.4), said >= 0.4:
        assert happened[band].mean() == pytest.approx(said[band].mean(), abs=0.06)


def test_state_that_is_stored_while_pages_are_evicted_goes_on_as_if_undisturbed():
    settings = warm_only(forecast={"max_pages": 20})
    pipeline, records = Pipeline(), []
    for batch in batches(news(), 100):
        records += pipeline.handle(Arrival(batch), settings)
        pipeline = codec.decode(codec.encode(pipeline), Pipeline)
    assert len(records) > 200
    assert records == replay(batches(news(), 10**6), settings)[: len(records)]


def test_a_flood_of_pages_is_bounded_and_spares_the_real_ones():
    flood = [view(at / 4, "scanner", f"/x/{at}") for at in range(4 * 3300)]
    pipeline, settings = Pipeline(), warm_only(forecast={"max_pages": 200})
    records = replay(background(3300) + flood, settings, pipeline)
    stats = pipeline.forecaster.requests["default"].stats
    assert len(stats.pages) <= 200 and len(stats.transitions.keys) <= 2000
    assert chances(records, 3285)["/"] > 0.7


def test_a_ranker_whose_weights_were_dropped_is_ready_and_lists_alike():
    pipeline, settings = Pipeline(), warm_only()
    events = background(4200) + readers(4200)
    for later in False, True:
        part = sorted(event for event in events if (event.time >= T0 + 3800) == later)
        records = pipeline.handle(Arrival(Batch.of(part)), settings)
        sites = pipeline.forecaster.requests
        sites["default"] = replace(sites["default"], warm=WarmRanker())
    assert {one.state for one in records} == {"ready"}
    assert chances(records, 3915)["/b"] > 0.3 and chances(records, 3915)["/"] > 0.7
