"""Data frames in and out, on simulated traffic."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pagecast import Engine, PagecastError, Settings, to_frame
from tests.analysis.histories import MONDAY

VIEWS = [
    {"type": "request", "time": MONDAY + 7 * n, "visitor": str(n // 3), "page": f"/{n % 3}"}
    for n in range(90)
]


def replay(events, settings=None, **options):
    engine = Engine(settings)
    return engine.feed(events, **options) + engine.finish()


def views():
    frame = pd.DataFrame(VIEWS).drop(columns="type")
    return frame.assign(time=pd.to_datetime(frame.time, unit="s", utc=True))


@pytest.mark.parametrize(
    "frame",
    [
        views(),
        views().sample(frac=1, random_state=0),
        views().set_index("time"),
        views().assign(time=lambda f: f.time.dt.tz_convert("Asia/Tokyo")),
        views().assign(time=lambda f: f.time.dt.tz_localize(None)),
        views().assign(visitor=lambda f: f.visitor.astype(int), referrer=pd.NA, status=np.nan),
        views().rename(columns={"time": "timestamp"}),
        views().assign(joined=lambda f: f.time.array[::-1]).iloc[:, ::-1],
        views().astype({"page": "category"}),
        pl.DataFrame(VIEWS),
        pl.DataFrame(VIEWS).with_columns(time=pl.from_epoch("time")).lazy(),
    ],
)
def test_a_frame_gives_the_records_of_its_rows(frame):
    assert replay(frame) == replay(VIEWS) != []


@pytest.mark.parametrize(
    "time", [pd.Timestamp(MONDAY, unit="s", tz="UTC"), np.datetime64(MONDAY, "s"), np.int64(MONDAY)]
)
def test_an_event_may_hold_values_of_pandas_and_numpy(time):
    assert replay([VIEWS[0] | {"time": time}]) == replay(VIEWS[:1]) != []


def test_an_event_that_cannot_be_written_is_counted_as_a_bad_line():
    engine = Engine()
    engine.feed([VIEWS[0] | {"time": pd.NaT}, VIEWS[0] | {"time": object()}, 7, VIEWS[1]])
    assert (engine.summary().lines, engine.summary().accepted) == (4, 1)


def test_hourly_traffic_is_spread_over_its_minutes():
    hours = pd.date_range("2026-03-02", periods=5, freq="h", tz="UTC")
    settings = Settings(forecast={"emit": ["traffic"]})
    frame = to_frame(replay(pd.Series(1200, hours), settings, counts="traffic"))
    last = frame[frame.time == frame.time.max()]
    assert last["mean"].iloc[0] == pytest.approx(100, rel=0.05)
    assert last.start.diff().iloc[1:].eq(pd.Timedelta(minutes=5)).all()
    assert last.start.iloc[0] == last.time.iloc[0] == hours[-1] + pd.Timedelta(hours=1)


def test_columns_that_cannot_be_read_are_named():
    with pytest.raises(PagecastError, match="and has time, who, page"):
        replay(views().rename(columns={"visitor": "who"}))


def test_a_frame_of_counts_must_say_what_they_are():
    with pytest.raises(PagecastError, match='counts="traffic"'):
        replay(pd.DataFrame({"time": [MONDAY], "count": [3]}))
    with pytest.raises(PagecastError, match="is for a data frame"):
        replay(VIEWS, counts="traffic")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_each_page_and_candidate_is_a_row(library):
    records = replay(VIEWS, Settings(forecast={"emit": ["visits", "next_page"]}))
    last = [record for record in records if record.type == "visits"][-1]
    frame = to_frame(records, "visits", library)
    assert list(frame["page"])[-3:] == [row.page for row in last.pages]
    assert list(frame["total_mean"])[-1] == last.total.mean
    answers = to_frame(records, "next_page", library)
    assert {"page", "next_page", "wait_s_median"} <= {*answers.columns}
    assert len(to_frame(records, "alert", library)) == 0
    with pytest.raises(PagecastError, match="next_page, visits"):
        to_frame(records)
    with pytest.raises(PagecastError, match="no record is of type 'visit'"):
        to_frame(records, "visit")
