"""`pagecast forecast`, on simulated histories."""

import json

import numpy as np
import pytest

from pagecast.demo.simulate import NewsSite, combined_log
from pagecast.errors import PagecastError
from tests.analysis.histories import MONDAY, as_json, command, newsroom, stamp, write_counts


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "access.log"
    site = NewsSite(start=MONDAY, sessions_per_minute=20)
    path.write_text("".join(combined_log(site.until(MONDAY + 2 * 3600 + 10))))
    return path


def test_it_gives_the_records_that_a_replay_would(log):
    found = as_json("forecast", log)
    replayed = [json.loads(line) for line in command("replay", log).splitlines()]
    due = [record for record in replayed if record["time"] == stamp(MONDAY + 2 * 3600)]
    assert found["visits"] == [record for record in due if record["type"] == "visits"] != []
    assert [found["traffic"]] == [record for record in due if record["type"] == "traffic"]


def test_it_prints_pages_the_week_and_uploads(log, tmp_path):
    uploads = write_counts(tmp_path / "up.csv", newsroom(weeks=1), start=MONDAY - 7 * 86_400)
    printed = command("forecast", log, "--uploads", uploads, "--timezone", "Asia/Tokyo")
    assert "Views in the 10 min from 2026-03-02 11:00 JST" in printed
    assert all(text in printed for text in ("all pages", "Sun 08 Mar", "█", "Uploads an hour"))


def test_each_day_has_its_own_peak(tmp_path):
    hour = np.arange(5 * 168)
    rate = 6000 * np.where(hour % 168 == 24 + 9, 5, 1)  # Tuesdays at 09:00
    path = write_counts(tmp_path / "t.csv", np.random.default_rng(0).poisson(rate))
    days = as_json("forecast", "--traffic", path)["days"]
    busiest = max(days, key=lambda day: day["peak"])
    assert (len(days), busiest["busiest_hour"]) == (7, "2026-04-07T09:00:00Z")
    assert 400 < busiest["peak"] < 1000


def test_a_busy_week_over_capacity_fits_a_narrow_terminal(tmp_path):
    path = write_counts(tmp_path / "t.csv", np.full(30, 9_000_000))
    (config := tmp_path / "pagecast.toml").write_text("alerts.traffic.capacity = 1000")
    printed = command("forecast", "--traffic", path, "--config", config)
    days = [line for line in printed.splitlines() if line.endswith(" !")]
    assert "The week from 2026-03-03 06:00 UTC" in printed
    assert len(days) == 8
    assert max(map(len, days)) <= 80


def test_an_unfinished_minute_is_too_little(tmp_path):
    event = {"type": "request", "time": MONDAY + 5, "visitor": "a", "page": "/"}
    (path := tmp_path / "one.log").write_text(json.dumps(event) + "\n")
    with pytest.raises(PagecastError, match="a whole minute of requests"):
        command("forecast", path)
