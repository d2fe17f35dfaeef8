"""The charts' numbers, against the events themselves."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pagecast.engine.messages import Counts
from pagecast.engine.outputs.history import PAGES, History
from pagecast.engine.outputs.protocol import Span
from pagecast.events import Event, Kind
from pagecast.settings import Settings
from pagecast.support import codec
from tests.web.helper import NOW, START, SURGE_PAGE, HandHost, news_events, serving


def test_each_point_is_the_count_and_the_forecast_of_its_period(host, client):
    events = news_events()
    overview = client.json("/v1/overview", horizon_s=600)
    visits = [r for r in host.records if r.type == "visits" and r.horizon_s == 600]
    issued = {
        "views": {r.time.timestamp(): r.total for r in visits},
        "traffic": {r.time.timestamp(): r.steps[0] for r in host.records if r.type == "traffic"},
        "uploads": {r.time.timestamp(): r.steps[0] for r in host.records if r.type == "uploads"},
    }
    kinds = {"views": [Kind.VIEW], "traffic": [Kind.VIEW, Kind.NOISE], "uploads": [Kind.UPLOAD]}
    for name, forecasts in issued.items():
        line, ours = overview[name]["timeline"], events[np.isin(events.kind, kinds[name])]
        assert line["time"][0] < NOW == line["until"] < line["time"][-1]
        for end, actual, band in zip(line["time"], line["actual"], line["forecast"], strict=True):
            start = end - line["period_s"]
            count = ours.amount[(start <= ours.time) & (ours.time < end)].sum()
            assert actual == (count if end <= NOW else None)
            if (made := forecasts.get(start)) and end <= NOW:  # later ones have been revised
                assert band == [made.mean, made.low, made.high]
    assert overview["views"]["rising"][0]["page"] == SURGE_PAGE


def test_a_dead_feed_shows_the_hours_before_it(host, client):
    before = client.json("/v1/overview")["views"]["timeline"]
    host.feed([], NOW + 3 * 3600)
    after = client.json("/v1/overview")["views"]
    assert (after["timeline"]["until"], after["timeline"]["actual"]) == (NOW, before["actual"])
    assert after["busiest"][0]["page"] in ("/", SURGE_PAGE)


def test_an_outage_is_a_gap_not_zeros(host, client):
    back = NOW + 1800
    host.feed([Event(back + n, visitor=f"v{n}", page="/") for n in range(60)], back + 60)
    line = client.json("/v1/overview", horizon_s=60)["views"]["timeline"]
    assert line["outages"] == [[NOW, back]]
    assert line["actual"][-33] > 0
    assert line["actual"][-32:] == [*[None] * 30, 60, None]


def test_a_page_outside_a_minutes_busiest_is_unknown_not_zero():
    def views(minute, pages):
        return [Event(START + 60 * minute, visitor=f"v{n}", page=p) for n, p in enumerate(pages)]

    crowd = [f"/{n}" for n in range(PAGES)] * 2
    events = views(0, ["/rare"] * 3) + views(1, [*crowd, "/rare"]) + views(2, ["/0"])
    with serving(HandHost().feed(events, START + 180)) as client:
        assert client.json("/v1/page", page="/rare")["recent"]["views"][-4:] == [None, 3, None, 0]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 900), st.booleans()), min_size=1, max_size=8))
def test_history_is_bounded_and_keeps_the_span_before_the_last_event(stretches):
    history, end, heard = History(series_span_s=3600), START, []
    settings = Settings()
    for minutes, busy in stretches:
        for _ in range(minutes):
            counts = Counts({"requests": {end: 5 * busy}})
            span = Span("a", end + 60, counts, in_outage=not busy and bool(heard))
            history.advance(span, settings)
            heard += [end] * busy
            end += 60
        assert len(history.counts) <= 80
        assert {start for start in heard if start > heard[-1] - 3600} <= history.counts.keys()
        history = codec.decode(codec.encode(history), History)
