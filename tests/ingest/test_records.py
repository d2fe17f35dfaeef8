"""Records, native events, and properties of every parser."""

import json
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pagecast.engine.messages import Arrival
from pagecast.engine.stages.router import Router
from pagecast.events import Kind
from pagecast.ingest import memo
from pagecast.ingest.formats.native import to_json
from pagecast.ingest.formats.times import parse_time, time_or_nan
from pagecast.ingest.parsed import LAST_TIME, MAX_COUNT
from pagecast.ingest.records import read_records
from tests.ingest.lines import ISO, NOON, joined, line, read, rows, settings, views
from tests.ingest.samples import LINES


def event(kind="request", **fields):
    return json.dumps({"type": kind, "time": ISO, "visitor": "v", "page": "/a"} | fields)


def test_only_unreadable_values_are_rejected():
    indented = json.dumps(json.loads(event()), indent=2)
    values = [line() + line("/a.png"), "junk", "", event() + "\n{", "x" * 300_000, indented]
    batch, rejected = read_records([value.encode() for value in values], settings())
    assert rejected == [(1, "malformed"), (3, "malformed"), (4, "too_long")]
    assert (batch.lines.read, batch.lines.accepted) == (8, 3)


def test_a_native_request_is_a_view_unless_it_says_otherwise():
    assert views(read(event(page="/logo.png"), event(page="/é?x", visitor=7))) == [
        "/logo.png",
        "/é",
    ]
    others = [
        event(status=404),
        event(method="POST"),
        event(user_agent="curl/8"),
        event("prefetch"),
    ]
    assert read(*others).lines.skipped == {"status": 1, "method": 1, "bot": 1, "prefetch": 1}


def test_impossible_values_give_no_event():
    times = [event(time=time) for time in (-5, 1e300, "9999-01-01T00:00:00Z")]
    bad = [event(time="nan"), event(time=True), event("upload", count=-1), event(page="\ud800")]
    batch = read(*times, *bad, event("click"), event(site="a\nb"), event(visitor=None))
    assert (len(batch.events), batch.lines.skipped) == (0, {"wrong_clock": 3, "malformed": 7})


SAMPLES = [
    text.encode() for text in (*LINES, event("upload", title="x", count=2), event("prefetch"))
]
ODD = [b'"', b"\\", b" ", b"\n", b"\r", b"\0", b"\xff", b"{", b"[", b"#", b",", b"-", b"9" * 30]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


@st.composite
def damaged(draw):
    value = draw(st.sampled_from(SAMPLES))
    if value.startswith(b"{") and draw(st.booleans()):
        found = json.loads(value)
        return json.dumps(found | {draw(st.sampled_from(list(found))): draw(JSON)}).encode()
    start = draw(st.integers(0, len(value)))
    end = draw(st.sampled_from([start, start + 1, len(value)]))
    return value[:start] + draw(st.sampled_from([b"", *ODD]) | st.binary(max_size=3)) + value[end:]


@given(st.lists(damaged() | st.sampled_from(SAMPLES), max_size=8))
def test_any_values_give_sound_events_that_do_not_depend_on_the_batch(values):
    batch = read(*values)
    alone = joined(read(value) for value in values)
    assert (rows(batch.events), batch.lines) == (rows(alone.events), alone.lines)

    events = batch.events
    assert (
        batch.lines.accepted
        == np.isin(events.kind, [Kind.NOISE, Kind.ERROR, Kind.PREFETCH], invert=True).sum()
    )
    assert ((events.time >= 0) & (events.time < LAST_TIME) & (events.amount <= MAX_COUNT)).all()
    kept = events[events.kind != Kind.NOISE]
    kept.visitor[(kept.visitor == "") & (kept.kind <= Kind.PREFETCH)] = "-"
    kept.source[kept.position == 0] = ""  # only a shipper writes it
    assert rows(read(*to_json(kept)).events) == rows(kept)


@given(
    st.lists(st.tuples(st.sampled_from([0, 0, 0, 0, 1, 70, -200, 900]), st.booleans()), max_size=60)
)
def test_summed_noise_gives_the_engine_the_same_input(steps):
    times = np.cumsum([step for step, _ in steps]).tolist()
    batch = read(
        *(line("/a.png" if n else "/a", t) for t, (_, n) in zip(times, steps, strict=True))
    )

    def routed(batch):
        (routed_batch,) = Router(b"key").handle(Arrival(batch, ended=True), settings())
        loads = routed_batch.loads.values()
        return [
            (load.counts, load.views and rows(load.views)) for load in loads
        ], routed_batch.readings

    assert routed(read(*to_json(batch.events))) == routed(batch)


def test_a_seconds_noise_is_summed():
    assert len(to_json(read(*[line("/a.png")] * 500).events)) == 3


@given(st.integers(10**9, 3 * 10**9), st.integers(-48, 56))
def test_every_zone_offset_in_every_spelling(second, quarters):
    moment = datetime.fromtimestamp(second, timezone(timedelta(minutes=15 * quarters)))
    spellings = ["%d/%b/%Y:%H:%M:%S %z", "%Y/%m/%d %I:%M:%S %p %z", "%d.%m.%Y %H:%M:%S GMT%z"]
    for text in (moment.isoformat(), format_datetime(moment), *map(moment.strftime, spellings)):
        assert parse_time(text) == second


@given(st.text("0123456789 :/-.+TZapmMar²", max_size=30))
def test_any_text_is_a_time_or_not_a_number(text):
    assert isinstance(time_or_nan(text, UTC), float)


def test_a_flood_of_distinct_texts_does_not_grow_a_cache(monkeypatch):
    monkeypatch.setattr(memo, "BUDGET_BYTES", 10_000)
    lengths = memo.Memo(len)
    assert lengths.column([str(NOON + n) for n in range(5000)], int).sum() == 5000 * 12
    assert len(lengths) < 100
