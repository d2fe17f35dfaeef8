"""Gaps, dates without times, and plots that can be read. All histories are simulated."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from pagecast.analysis.history import collect
from pagecast.analysis.periods import PeriodFindings
from pagecast.analysis.study import Study
from pagecast.events import Batch, Event, Kind
from pagecast.report.blocks import Chart
from pagecast.report.html import render
from pagecast.report.plots import PAGE_IN
from tests.analysis.histories import MONDAY, as_json, command, newsroom, stamp, write_counts
from tests.backtest.reports import assert_readable, drawings


def study(counts, titles=(), topics=3):
    events = [Event(MONDAY + 3600 * at, Kind.UPLOAD, int(n)) for at, n in enumerate(counts) if n]
    events += [Event(MONDAY + 1200 * at, Kind.UPLOAD, title=text) for at, text in enumerate(titles)]
    return Study(collect([Batch.of(events)], None, None), topics)


def drawn(chart):
    chart.draw(figure := Figure((PAGE_IN, chart.height_in)))
    return figure


@pytest.fixture(scope="module")
def newsroom_with_titles():
    counts, rng = newsroom(weeks=4), np.random.default_rng(0)
    counts[[30, 200, 201, 230, 350, 380, 600]] += 500
    titles = [" ".join(f"w{n % 12}x{k}" for k in rng.integers(0, 5, 4)) for n in range(240)]
    return study(counts, titles, topics=12)


@pytest.mark.parametrize("hours", [100, 61 * 24])
def test_a_gap_is_neither_quiet_hours_nor_a_cause_of_spikes(hours):
    counts = newsroom(weeks=16)
    whole = study(counts).results()
    counts[700 : 700 + hours] = 0
    found = study(counts).results()

    assert found["notes"][0].startswith("Gaps in the history, which are left out: 2026-03-31 04:00")
    assert found["spikes"].mad_spikes <= whole["spikes"].mad_spikes + 3
    assert found["statistics"]["per_hour"]["overall"].count == len(counts) - hours
    assert found["periodicity"].period_hours == 24


@pytest.mark.parametrize(
    "counts",
    [np.resize([9] * 120 + [0] * 48, 1680), np.random.default_rng(0).poisson(0.02, 9000)],
    ids=["empty weekends", "a sparse blog"],
)
def test_an_ordinary_silence_is_no_gap(counts):
    assert not np.isnan(study(counts).history.counts).any()


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_dates_without_times_are_studied_by_the_day(tmp_path, zone):
    counts = newsroom(weeks=20).reshape(-1, 24).sum(axis=1)
    counts[58] *= 3
    rows = (f"{stamp(MONDAY + 86_400 * day)[:10]},{int(n)}\n" for day, n in enumerate(counts))
    (path := tmp_path / "up.csv").write_text("date,count\n" + "".join(rows))
    found = as_json("analyze", path, "--timezone", zone, "--report", tmp_path / "report.html")

    assert (found["step_s"], found["periodicity"]["period_hours"]) == (86_400, 168)
    assert min(period["hours"] for period in found["periodicity"]["periods"]) >= 48
    assert found["statistics"]["per_hour"] == {}
    assert max(found["spikes"]["runs"], key=lambda run: run["peak"])["start"] == "2026-04-29"


def test_spikes_are_listed_with_their_times(tmp_path):
    counts = newsroom(weeks=4)
    counts[[30, 31, 600]] += 500
    printed = command("analyze", write_counts(tmp_path / "up.csv", counts))
    rows = [line.split()[:4] for line in printed.splitlines()]
    assert ["2026-03-03", "06:00", "2", "h"] in rows
    assert ["2026-03-27", "00:00", "1", "h"] in rows  # in the validation part


def test_every_plot_has_units(newsroom_with_titles):
    blocks = [block for chapter in newsroom_with_titles.chapters() for block in chapter.blocks]
    figures = [drawn(block) for block in blocks if isinstance(block, Chart)]
    assert len(figures) == 12
    for axes in (axes for figure in figures for axes in figure.axes):
        shared = axes.get_shared_x_axes().get_siblings(axes)
        assert axes.get_ylabel()
        assert any(one.get_xlabel() for one in shared) or axes.xaxis.get_converter()  # dates


def test_the_spectrum_agrees_with_its_table(newsroom_with_titles):
    _, table, _, chart = PeriodFindings(newsroom_with_titles.parts["spikes"].modelled).blocks()
    assert f"{drawn(chart).axes[1].lines[0].get_ydata().max():.1f}%" == table.rows[0][1]


def test_twelve_topics_have_twelve_colours(newsroom_with_titles):
    chapter = newsroom_with_titles.chapters()[-1]
    topics = drawings(render("", [chapter]).decode())[-1]
    styles = {path.get("style", "") for path in topics.iter() if path.get("clip-path")}
    assert len({style for style in styles if style.startswith("fill: #")}) == 12


@pytest.mark.parametrize(("counts", "why"), [([0] * 400, "every count is 0"), ([7], "only one")])
def test_an_empty_plot_gives_way_to_a_sentence(tmp_path, counts, why):
    command("analyze", write_counts(tmp_path / "up.csv", counts), "--report", tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text()
    assert f"There are no plots, since {why}" in html
    assert drawings(html) == []


def test_it_fits_a_phone_and_a_sheet_of_a4(newsroom_with_titles, browser):
    assert_readable(render("Uploads", newsroom_with_titles.chapters()).decode(), browser)
