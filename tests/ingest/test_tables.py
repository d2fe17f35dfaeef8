"""Uploads and traffic, from files as people save them."""

import json
import random
import tracemalloc

import pytest

from pagecast.errors import PagecastError
from pagecast.events import Kind
from pagecast.ingest.files.whole_table import read_table
from pagecast.ingest.formats import tables
from pagecast.ingest.reader import Reader
from tests.ingest.lines import ISO, NOON, history, rows, settings

LATER = NOON + 10 * 86_400


@pytest.fixture
def table(tmp_path):
    def read(text, **settings):
        (path := tmp_path / "uploads").write_bytes(text.encode())
        return history(uploads=[path], **settings)

    return read


def counts(batch):
    return list(zip(batch.events.time.tolist(), batch.events.amount.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "time,count\n2026-03-10T12:00:00Z,1234\n2026-03-20T12:00:00Z,0\n",
        "\ufeffTime ; Count\r\n10.03.2026 12:00;1.234\r\n\r\n;\r\n20.03.2026 12:00;0",
        'Uploads by time, March\n\nTIME,COUNT\n3/20/2026 12:00 PM,0\n3/10/2026 12:00 PM,"1,234"\n',
        "count\ttime\r1234.0\t10/03/2026 13:00:00 +01:00\r0\t20/03/2026 12:00:00 UTC\r",
        "Date,Time,Count\n10-Mar-26,12:00,1234\n20-Mar-26,12:00,0\nTotal,,1234\n",
        f"Date,2026-04-01\n\ntime,count\n{ISO},1.234E+03\n{LATER},0E+00\n",
        f"timestamp|count\n{NOON * 1000:.0f}|1234\n{LATER}|0\n",
        'time,count\n"Tue, 10 Mar 2026 07:00:00 EST",1234\n"March 20th, 2026 at 12:00",0\n',
        f'{{"time": "{ISO}", "count": "1234"}}\n{{"type": "upload", "time": {LATER}, "count": 0}}',
    ],
)
def test_spellings_give_the_same_counts(table, text):
    assert counts(table(text)) == [(NOON, 1234), (LATER, 0)]


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ["956.287", "941.702"], [956, 942]),
        (",", ["956.287", "940", "0"], [956, 940, 0]),
        (",", ["1.234", "987"], [1234, 987]),
        (",", ['"1,234"', '"1,234.6"', "3e-05"], [1234, 1235, 0]),
        ("\t", ["956.287", "1001.5000000000001"], [956, 1002]),
        (";", ["956.287", "12.25"], [956, 12]),
        (";", ["956.287", "1200"], [956, 1200]),
        (";", ["956,287", "1.200,9"], [956, 1201]),
        (";", ["956.287", "1.200.000"], [956_287, 1_200_000]),
        (";", ["1.234", "25.000", "3"], [1234, 25_000, 3]),
        (";", ["1 200", "1'300"], [1200, 1300]),
    ],
)
def test_the_whole_column_settles_the_decimal_mark(table, monkeypatch, delimiter, cells, expected):
    monkeypatch.setattr(tables, "BLOCK_ROWS", 1)
    lines = [f"{NOON + n}{delimiter}{cell}" for n, cell in enumerate(cells)]
    assert table("\n".join([f"time{delimiter}count", *lines])).events.amount.tolist() == expected


def test_a_setting_settles_the_decimal_mark(table):
    text = f"time;count\n{ISO};956.287\n"
    assert counts(table(text, decimal_comma=False)) == [(NOON, 956)]
    assert counts(table(text, decimal_comma=True)) == [(NOON, 956_287)]


@pytest.mark.parametrize(
    "text",
    [
        f'"Time","sum(increase(x{{a=""1,2""}}[5m]))"\n{ISO},956.287\n{LATER},NaN\n',
        f",post_id,time,paid,label\n0,17,{ISO},956,x\n",
        f'{{"time": "{ISO}", "count": 956.287}}',
        f'{{"time": "{ISO}", "Count": 956, "words": 3}}',
        f"Time,rate\n{LATER},undefined\n{LATER},undefined\n{LATER},-\n{ISO},956\n",
    ],
)
def test_a_lone_column_of_values_holds_the_counts(table, text):
    assert counts(table(text)) == [(NOON, 956)]


@pytest.mark.parametrize("row", ["time\n{}\n", '{{"time": {}}}\n'])
def test_digits_that_spell_hours_are_not_epoch_seconds(table, row):
    text = "".join(map(row.format, [2026031013, 2026031014, 2026031024]))
    times = table(text, timezone="Europe/Berlin").events.time - NOON
    assert times.tolist() == [0, 3600, 11 * 3600]
    epochs = [2026031013 + 60 * n for n in range(9)]
    assert table("".join(map(row.format, epochs))).events.time.tolist() == epochs


def test_a_large_table_takes_little_more_memory_than_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_ROWS", 200)
    (path := tmp_path / "t.csv").write_text("time,count\n" + f"{ISO},1\n{LATER},2\n" * 20_000)
    reader = Reader(settings())
    tracemalloc.start()
    assert read_table("t", path.read_bytes(), "upload", reader).amount.sum() == 60_001
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * path.stat().st_size


def test_the_order_of_rows_makes_no_difference(table):
    lines = [f"{NOON + n // 3},/p{n}\n" for n in range(300)]
    expected = rows(table("time,page\n" + "".join(lines)).events)
    random.Random(1).shuffle(lines)
    assert rows(table("time,page\n" + "".join(lines)).events) == expected


def test_an_ambiguous_date_is_never_guessed(table):
    with pytest.raises(PagecastError, match=r"'10/03/2026 12:00'.*input\.day_first"):
        table("time\n10/03/2026 12:00\n")
    assert counts(table("time\n10/03/2026 12:00\n", day_first=True)) == [(NOON, 1)]


def test_a_time_without_a_zone_is_the_sites(table):
    assert counts(table("time\n2026-03-10 13:00\n", timezone="Europe/Berlin")) == [(NOON, 1)]


def test_a_fixed_delay_is_corrected(table):
    assert counts(table(f"time\n{ISO}\n", upload_delay_s=600)) == [(NOON - 600, 1)]


def test_updates_are_told_by_type_or_title(table):
    text = (
        f'time,page,title,type\n{ISO},/a,"Two\nlines",\n{ISO},/b,UPDATE 1-x,\n{ISO},/c,y,update\n'
    )
    events = table(text).events
    assert events.kind.tolist() == [Kind.UPLOAD, Kind.UPDATE, Kind.UPDATE]
    assert events.title.tolist() == ["Two\nlines", "UPDATE 1-x", "y"]


def test_traffic_is_a_bare_count(tmp_path):
    (path := tmp_path / "t.jsonl").write_text(json.dumps({"time": ISO, "count": 7}))
    assert rows(history(traffic=[path]).events)[0][:3] == (NOON, Kind.TRAFFIC, 7)


def traffic(path, minutes, count):
    path.write_text("time,count\n" + "".join(f"{NOON + 60 * at},{count}\n" for at in minutes))
    return history(traffic=[path])


@pytest.mark.parametrize("step", [1, 5, 60, 1440])
def test_traffic_is_spread_over_its_step_but_not_over_missing_rows(tmp_path, step):
    starts = [0, step, 2 * step, 5 * step]
    batch = traffic(tmp_path / "t.csv", starts, 10_001)
    assert batch.events.time.tolist() == [NOON + 60 * (s + n) for s in starts for n in range(step)]
    assert set(batch.events.amount) <= {10_001 // step, 10_001 // step + 1}
    assert batch.events.amount.reshape(4, step).sum(axis=1).tolist() == [10_001] * 4
    assert (batch.lines.accepted, batch.lines.skipped) == (4, {"header": 1})


def test_an_export_without_values_is_not_one_request_a_row(tmp_path):
    (path := tmp_path / "t.csv").write_text(f"Time,rps\n{ISO},\n{LATER},\n")
    with pytest.raises(PagecastError, match="no row could be read"):
        history(traffic=[path])


def test_traffic_without_a_step_stays_in_its_minutes(tmp_path):
    assert len(traffic(tmp_path / "t.csv", [0, 3, 6, 13, 24, 26], 9).events) == 6


def test_too_many_years_of_traffic_are_refused(tmp_path):
    with pytest.raises(PagecastError, match="years"):
        traffic(tmp_path / "t.csv", range(0, 4000 * 1440, 1440), 9)


def test_bad_rows_are_counted(table):
    bad = [f"{ISO},-1", f"{ISO},1.5.1", f"{ISO},", f"{ISO},1,234", f"{ISO},{10**12}", "soon,1"]
    batch = table("\n".join(["time,count", f"{ISO},2", *bad]))
    assert (counts(batch), batch.lines.skipped) == ([(NOON, 2)], {"header": 1, "malformed": 6})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "no `time` column"),
        (json.dumps([{"time": ISO}], indent=2), "one object a line"),
        ("time\nsoon\n", "no row could be read"),
        ("time,count\n46091.5,3\n", "spreadsheet"),
        (f'time,title\n{ISO},"open\n{ISO},b\n', "quotes"),
        (f"time,articles,words\n{ISO},5,9\n{ISO},7,9\n", "name it `count`"),
        (f"time,value\n{ISO},1.2 K\n", "no row could be read"),
        ("date,hour\n2026-03-10,5\n", "name it `count`"),
        (f"time;count\n{ISO};956.287\n", "input.decimal_comma"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(table, text, cause):
    with pytest.raises(PagecastError, match=cause):
        table(text)


@pytest.mark.parametrize("key", ["count", "value"])
def test_a_null_count_in_json_is_not_one(tmp_path, key, caplog):
    rows = {"time": NOON, key: 40}, {"time": NOON + 60, key: None}
    (path := tmp_path / "rows").write_text("\n".join(map(json.dumps, rows)))
    assert counts(history(traffic=[path])) == [(NOON, 40)]
    assert "row 2 cannot be read" in caplog.text


def test_a_lone_number_in_json_is_a_count_of_traffic_but_not_of_uploads(tmp_path):
    (path := tmp_path / "rows").write_text(json.dumps({"time": NOON, "id": 7, "edge_hits": 956.3}))
    assert counts(history(traffic=[path])) == [(NOON, 956)]
    assert counts(history(uploads=[path])) == [(NOON, 1)]


@pytest.mark.parametrize(
    "text",
    [
        "date,hour,views\n2026-03-10,12,5\n",
        "Date,Hour,views\n20260310,12,5\n",
        "date,hour,count\n10 Mar 2026,12:00,5\n",
        "date,hour,minute,count\n2026-03-10,12.0,0,5\n2026-03-10,,0,5\n",
        f"time,hour,count\n{ISO},13,5\n",
        f"time,hour,count\n{NOON},13,5\n",
    ],
)
def test_a_column_of_hours_completes_a_date(table, text):
    assert counts(table(text)) == [(NOON, 5)]
