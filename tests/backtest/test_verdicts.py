"""The verdict, on simulated losses and histories."""

from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from scipy.signal import lfilter

from pagecast.backtest.baselines import BASELINES
from pagecast.backtest.outcome import Backtest
from pagecast.backtest.verdicts import Comparison, judge, summary
from pagecast.events import Event, Events
from pagecast.report.blocks import Text
from pagecast.settings import Settings
from tests.analysis.histories import MONDAY, as_json, command, newsroom, stamp, write_counts
from tests.backtest.test_backtest import batches, rounds


def compared(ours, theirs, name="RMSE"):
    return judge(Comparison("Pages", name, {"pagecast": ours, "naive": theirs}, len(ours), "steps"))


def losses(rng, cases):
    """Bad spells last, as they do in real forecasts."""
    return np.exp(0.3 * lfilter([1], [1, -0.7], rng.normal(size=cases)))


def sentences(events, keys):
    outcome = Backtest.of(batches(events), frozenset(keys), frozenset(BASELINES), Settings())
    blocks = [block for chapter in outcome.chapters() for block in chapter.blocks]
    return " ".join(block.text for block in blocks if isinstance(block, Text))


@pytest.mark.parametrize(
    ("factor", "cases", "outcome"),
    [(0.7, 900, "wins"), (1.4, 900, "loses"), (1, 900, "ties"), (0.1, 19, "too little to judge")],
)
def test_each_outcome(factor, cases, outcome):
    rng = np.random.default_rng(0)
    assert compared(factor * losses(rng, cases), losses(rng, cases)).outcome == outcome


def test_equal_models_are_seldom_told_apart():
    rng = np.random.default_rng(1)
    verdicts = [compared(losses(rng, 200), losses(rng, 200)) for _ in range(200)]
    assert np.mean([verdict.outcome in ("wins", "loses") for verdict in verdicts]) < 0.1


def test_one_lucky_case_is_no_win():
    theirs = np.ones(100)
    theirs[40] = 500
    assert compared(np.ones(100), theirs).outcome == "too little to judge"


def test_a_loss_is_named_even_where_the_part_wins():
    low, high = np.ones(30), np.full(30, 2.0)
    verdicts = [compared(low, high), compared(low, high), compared(high, low, "RMSE at 6 h")]
    assert summary(verdicts) == [
        Text("Pages: pagecast wins (2 won, 1 lost, of 3). It loses to naive on RMSE at 6 h.", True)
    ]


def test_ten_lines_are_too_little_to_judge():
    events = Events.of(Event(MONDAY + 25_000 * n, visitor=str(n), page="/") for n in range(10))
    said = sentences(events, ["visits", "traffic", "next_page", "uploads"])
    assert "Visits: too little to judge" in said
    assert "Traffic: too little to judge" in said
    assert "Next page, since only 0 of the 100 clicks" in said
    assert "Uploads, since the input has no uploads" in said
    assert "both forecast no views" in said


def test_a_site_that_is_left_out_is_named():
    events = rounds(4)
    brief = replace(events[-9:], site=np.full(9, "brief.example", object))
    both = Events.concat([events, brief])
    said = sentences(both[np.argsort(both.time, kind="stable")], ["visits"])
    assert "too little history to score: brief.example (9 requests" in said


def test_the_spike_forecast_gets_a_verdict(tmp_path):
    path = write_counts(tmp_path / "up.csv", newsroom(weeks=4))
    found = as_json("backtest", "--uploads", path, "--spike-above", 150, "--baselines", "naive")
    (verdict,) = (one for one in found["verdicts"] if one["part"] == "Spikes of uploads")
    assert (verdict["outcome"], verdict["baseline"]) == ("wins", "a constant")
    assert verdict["low"] < verdict["ratio"] < verdict["high"] < 1


def test_the_report_repeats_the_terminals_warnings(tmp_path, caplog):
    path = write_counts(tmp_path / "up.csv", newsroom(weeks=1))
    path.write_text(path.read_text() + f"{stamp(MONDAY)},many\n" * 30)
    command("backtest", "--uploads", path, "--baselines", "none", "--report", tmp_path / "r.html")
    warnings = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert warnings
    assert all(text in unescape((tmp_path / "r.html").read_text()) for text in warnings)
