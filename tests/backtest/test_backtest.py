"""The command, on simulated histories, against figures worked out from `replay`'s records."""

import json
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from pagecast.backtest.baselines import BASELINES
from pagecast.backtest.outcome import SECTIONS, Backtest
from pagecast.backtest.run import run
from pagecast.backtest.section import Section
from pagecast.demo.simulate import NewsSite, combined_log
from pagecast.engine.pipeline import Pipeline
from pagecast.errors import PagecastError
from pagecast.events import Batch, Event, Events, Kind
from pagecast.settings import Settings
from tests.analysis.histories import MONDAY, as_json, command, newsroom, write_counts
from tests.backtest.reports import assert_readable

HOUR_S = 3600


@pytest.fixture(autouse=True)
def short_warm_up(monkeypatch):
    monkeypatch.setattr("pagecast.backtest.run.WARM_UP_S", 1800)


def simulated(hours, **site):
    return NewsSite(start=MONDAY, sessions_per_minute=8, **site).until(MONDAY + hours * HOUR_S)


def batches(events, size=2000):
    parts = (events[at : at + size] for at in range(0, len(events), size))
    return [Batch.of(part) for part in parts]


def results(events, keys=SECTIONS):
    return Backtest.of(batches(events), frozenset(keys), frozenset(BASELINES), Settings()).results()


def rounds(hours):
    """Each minute three visitors go from /a to /b to /c, ten seconds apart, and leave."""
    return Events.of(
        Event(MONDAY + 60 * minute + 10 * step, visitor=f"{minute}-{visitor}", page=page)
        for minute in range(hours * 60)
        for step, page in enumerate(("/a", "/b", "/c"))
        for visitor in range(3)
    )


class Recorder(Section):
    key, title, needs = "", "", frozenset({"visits", "next_page", "traffic", "warm", "alert"})

    def __init__(self, settings):
        self.records = []

    def on_minute(self, minute):
        self.records += minute.records


def test_sections_see_the_records_that_a_replay_writes():
    events = Events.concat([simulated(0.5), replace(late := simulated(0.3), time=late.time + 5400)])
    settings = Settings(forecast={"emit": Recorder.needs, "every_s": 600})
    sites, _ = run(batches(events, 97), lambda settings: [Recorder(settings)], settings)
    replayed = [r for records in Pipeline().replay(batches(events), settings) for r in records]
    assert {record.type for record in replayed} >= {"visits", "next_page", "traffic"}
    assert sites["default"].sections[0].records == replayed


@pytest.mark.parametrize("every_s", [13, 400])
def test_a_minute_is_shown_the_same_however_long_its_stretch(monkeypatch, every_s):
    class Minutes(Recorder):
        def on_minute(self, minute):
            seen = minute.start, minute.requests, minute.in_outage, minute.settled
            self.records.append((*seen, len(minute.ticks), minute.announced, minute.records))

    def shown():
        sites, _ = run(batches(events, 97), lambda settings: [Minutes(settings)], Settings())
        return sites["default"].sections[0].records

    times = [*range(0, 2400, every_s), *range(4500, 5400, every_s), 3 * 86_400 + 70]
    kinds = [Kind.VIEW if number % 11 == 0 else Kind.NOISE for number in range(len(times))]
    pairs = zip(times, kinds, strict=True)
    events = Events.of(Event(MONDAY + at, kind, visitor=f"{at}", page="/") for at, kind in pairs)
    monkeypatch.setattr("pagecast.backtest.stretches.DORMANT_AFTER_S", 3600)
    monkeypatch.setattr("pagecast.engine.stages.requests.DORMANT_AFTER_S", 3600)
    in_stretches = shown()
    monkeypatch.setattr("pagecast.backtest.stretches.LOOK_EVERY_S", 60)
    assert in_stretches == shown()
    assert any(in_outage for _, _, in_outage, *_ in in_stretches) == (every_s == 13)


def test_a_log_gives_every_result_and_a_report(tmp_path, browser):
    log, report = tmp_path / "access.log", tmp_path / "report.html"
    log.write_text("".join(combined_log(simulated(2.5))))
    found = as_json("backtest", log, "--report", report)

    busy = [row for row in found["visits"] if row["pages"] == "busy"]
    assert [row["horizon_s"] for row in busy] == [60, 300, 600]
    for row in busy:
        assert (
            row["deviance"]["pagecast"] < row["deviance"]["last_window"] < row["deviance"]["huang"]
        )
        assert 0.85 < row["coverage"] < 1
    guessed = found["next_page"]["top1"]
    assert min(guessed["pagecast"], guessed["markov"]) > guessed["most_popular"]
    assert 0.8 < found["next_page"]["wait_coverage"] < 0.97
    assert found["warming"][0].keys() >= {
        "ttl_s",
        "budget",
        "misses_avoided",
        "top_n_misses_avoided",
    }
    html = report.read_text()
    assert all(f"Chart: {name}" in html for name in ("Views of the", "Calibration", "Dwell"))
    assert "Read from access.log." in html
    assert "from 2026-03-02 00:00 to 2026-03-02 02:29 UTC" in html
    assert_readable(html, browser)


def test_an_outage_is_not_scored():
    events = rounds(3)
    found = results(
        events[(events.time < MONDAY + 5415) | (events.time >= MONDAY + 6600)],
        ["visits", "next_page"],
    )
    assert 600 < found["outage_s"] < 1200
    assert found["next_page"].top1["markov"] == 1
    assert found["next_page"].clicks / found["next_page"].views == pytest.approx(2 / 3)
    assert max(row.mae["moving_average:6_h"] for row in found["visits"]) < 0.5


def test_a_busy_sites_clicks_are_sampled_by_the_minute(monkeypatch):
    monkeypatch.setattr("pagecast.backtest.sample.WHOLE_VIEWS", 9)
    monkeypatch.setattr("pagecast.backtest.sample.VIEWS_A_MINUTE", 3)
    found = results(rounds(2), ["next_page", "prefetch"])
    score, prefetch = found["next_page"], found["prefetch"][-1]
    assert score.views == pytest.approx(60 * 3, abs=20)
    assert (score.clicks, score.top1["markov"]) == (score.views * 2 // 3, 1)
    assert score.scored_share == prefetch.scored_share == pytest.approx(1 / 3, abs=0.03)
    assert prefetch.clicks_served == pytest.approx({"pagecast": 1, "markov": 1})


def test_a_busy_sites_visits_are_sampled_by_the_hour(monkeypatch):
    whole = results(rounds(7), ["visits"])["visits"][0]
    monkeypatch.setattr("pagecast.backtest.sample.WHOLE_VIEWS", 9)
    monkeypatch.setattr("pagecast.backtest.sample.VIEWS_A_MINUTE", 1)
    monkeypatch.setattr("pagecast.backtest.visits.DENSITY", 3)
    part = results(rounds(7), ["visits"])["visits"][0]
    assert whole.scored_share == 1 > part.scored_share
    assert part.origins == pytest.approx(part.scored_share * whole.origins, abs=1)
    assert part.actual_over_forecast == pytest.approx(whole.actual_over_forecast, abs=0.02)
    assert part.calibration[0].actual == 3


def test_each_site_is_scored_alone(monkeypatch):
    monkeypatch.setattr("pagecast.backtest.calibration.LEAST_FORECASTS", 1)
    events = rounds(2)
    few = events[np.char.endswith(events.visitor.astype(str), "-0")]
    both = Events.concat([replace(few, site=np.full(len(few), "small", object)), events])
    found = results(both[np.argsort(both.time, kind="stable")], ["visits"])
    (small,) = found["other_sites"]
    assert (found["site"], small["site"]) == ("default", "small")
    assert small["visits"][0].calibration[0].actual == 1
    assert found["visits"][0].calibration[0].actual == 3


def test_only_the_busiest_sites_are_plotted(monkeypatch):
    monkeypatch.setattr("pagecast.backtest.outcome.PLOTTED_SITES", 1)
    events = rounds(2)
    both = Events.concat([events, replace(events, site=np.full(len(events), "twin", object))])
    history = batches(both[np.argsort(both.time, kind="stable")])
    chapters = Backtest.of(history, frozenset({"visits"}), frozenset(), Settings()).chapters()
    kinds = [{type(block).__name__ for block in chapter.blocks} for chapter in chapters]
    assert kinds[1] == {"Text", "Grid", "Chart"} and kinds[3] == {"Text", "Grid"}
    assert "plots only the 1 busiest" in str(chapters[2].blocks)


def test_upload_scores_are_those_of_the_replayed_records(tmp_path):
    counts = newsroom(weeks=2)
    path, out = write_counts(tmp_path / "up.csv", [*counts, 0]), tmp_path / "out.jsonl"
    found = as_json("backtest", "--uploads", path, "--report", tmp_path / "r.html")["uploads"]
    command("replay", "--uploads", path, "--emit", "uploads", "--out", out)
    steps = {
        (datetime.fromisoformat(record["time"]).timestamp() - MONDAY) // HOUR_S: record["steps"]
        for record in map(json.loads, out.read_text().splitlines()[:-1])
    }
    hours = np.arange(len(counts))[-found["scored"] :]
    assert len(hours) == 168
    for row in found["horizons"]:
        lead = row["horizon_s"] // HOUR_S
        means = {
            "pagecast": [steps[hour - lead + 1][lead - 1]["mean"] for hour in hours],
            "naive": counts[hours - lead],
            "seasonal_naive": counts[hours - 24],
        }
        for model, mean in means.items():
            assert row["rmse"][model] == pytest.approx(np.mean((counts[hours] - mean) ** 2) ** 0.5)
        assert row["rmse"].keys() > {"holt_winters", "snarimax", "calzarossa"}


def test_the_table_says_when_a_baseline_wins(tmp_path):
    day = np.random.default_rng(0).integers(0, 900, 288)
    path = write_counts(tmp_path / "t.csv", np.repeat(np.tile(day + 50, 3), 5), step_s=60)
    table = command(
        "backtest", "--traffic", path, "--baselines", "seasonal-naive", "--only", "traffic"
    )
    assert "Traffic: pagecast loses" in table
    assert "It loses to seasonal naive on RMSE at 5 min" in table
    assert "Holt-Winters" not in table


def test_too_little_history_and_unknown_baselines_are_explained(tmp_path):
    with pytest.raises(PagecastError, match=r"too little history.*hours of page views"):
        results(simulated(0.3))
    with pytest.raises(PagecastError, match=r"'prophet' is unknown; choose from last_window"):
        command("backtest", "access.log", "--baselines", "prophet")
