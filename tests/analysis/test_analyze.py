import csv
import re

import numpy as np
import pytest

from pagecast import analysis
from pagecast.demo.simulate import NewsSite, combined_log
from pagecast.errors import PagecastError
from tests.analysis.histories import MONDAY, as_json, command, newsroom, stamp, write_counts
from tests.backtest.reports import drawings

TOPICS = (
    "goal match striker league coach stadium referee season",
    "shares profit merger bank dividend investor earnings bond",
    "comet orbit telescope rocket planet galaxy launch crater",
)


def test_a_newsroom_is_described_and_modelled(tmp_path):
    counts = newsroom(weeks=10)
    planted = [168 * week + 7 + 13 * week for week in range(8)]
    counts[planted] += 400
    report = tmp_path / "report.html"
    found = as_json("analyze", write_counts(tmp_path / "up.csv", counts), "--report", report)

    weekdays = counts.reshape(10, 7, 24).sum(axis=2)[:, :5]
    table = found["statistics"]["per_day"]["weekdays"]
    expected = [50, weekdays.mean(), weekdays.std(ddof=1), weekdays.min(), weekdays.max()]
    assert [table[key] for key in ("count", "mean", "std", "min", "max")] == pytest.approx(expected)
    assert found["modelled"] == {
        "weekdays_only": True,
        "training_hours": 1080,
        "validation_hours": 120,
    }
    assert found["periodicity"]["period_hours"] == 24
    assert found["spikes"]["z_score_spikes"] == len(planted) <= found["spikes"]["mad_spikes"] < 12
    assert found["decomposition"]["seasonal"]["degree"] == 1
    assert 8 < found["forecast_errors"][0]["validation"]["rmse"] < 13  # counting noise alone is 10

    html = report.read_text()
    assert len(drawings(html)) == 10
    assert not re.search(r'<script|<link|(src|href)="(?!data:|#)', html)


def test_a_sparse_four_hour_period_is_not_taken_for_its_harmonic(tmp_path):
    counts = np.random.default_rng(1).poisson(np.resize([1.5, 0.02, 0.02, 0.02], 24 * 40))
    found = as_json("analyze", write_counts(tmp_path / "up.csv", counts))
    assert found["periodicity"]["period_hours"] == 4


def test_noise_has_no_period(tmp_path):
    counts = np.random.default_rng(2).poisson(5, 24 * 60)
    assert "No period stands out" in command("analyze", write_counts(tmp_path / "up.csv", counts))


@pytest.mark.parametrize(
    ("counts", "note"),
    [
        ([7], "need 5 days"),
        ([3, 0, 1, 4, 2], "need 5 days"),
        ([0] * 400, "same count"),
        ([0] * 119 + [1], "fitted to 96 hours"),
        ([0] * 200 + [9] + [0] * 200, "fitted to"),
    ],
)
def test_little_data_gives_a_report_that_says_so(tmp_path, counts, note):
    report = tmp_path / "report.html"
    found = as_json("analyze", write_counts(tmp_path / "up.csv", counts), "--report", report)
    assert found["total"] == sum(counts)
    html = report.read_text()
    assert note in html
    assert not re.search(r">[^<]*\b(nan|inf)\b", html)


def test_an_empty_file_is_refused_and_leaves_no_report(tmp_path):
    with pytest.raises(PagecastError, match=r"no uploads|empty"):
        command("analyze", write_counts(tmp_path / "up.csv", []), "--report", tmp_path / "r.html")
    assert [path.name for path in tmp_path.iterdir()] == ["up.csv"]


def test_days_follow_the_sites_clock(tmp_path):
    counts = np.resize([5] * 120 + [0] * 48, 336)
    path = write_counts(tmp_path / "up.csv", counts, start=MONDAY - 9 * 3600)
    found = as_json("analyze", path, "--timezone", "Asia/Tokyo")
    assert found["statistics"]["per_hour"]["weekends"]["max"] == 0
    assert as_json("analyze", path)["statistics"]["per_hour"]["weekends"]["max"] == 5


def test_an_outage_in_traffic_is_not_zero_traffic(tmp_path):
    counts = np.random.default_rng(3).poisson(50, 7 * 1440)
    counts[3000:3620] = 0
    found = as_json("analyze", "--traffic", write_counts(tmp_path / "t.csv", counts, step_s=60))
    assert found["unit"] == "requests"
    assert found["statistics"]["per_hour"]["overall"]["count"] == 7 * 24 - 10
    assert found["statistics"]["per_hour"]["overall"]["min"] > 2500


def test_a_logs_last_minutes_are_not_a_quiet_hour(tmp_path):
    log = tmp_path / "access.log.1"
    log.write_text("".join(combined_log(NewsSite(MONDAY).until(MONDAY + 3900))))
    found = as_json("analyze", log)
    assert found["total"] == len(log.read_text().splitlines())
    assert found["statistics"]["per_hour"]["overall"]["count"] == 1


def test_a_row_from_another_decade_is_left_out(tmp_path):
    path = write_counts(tmp_path / "up.csv", [4] * 48)
    path.write_text(path.read_text() + "2006-03-02T00:00:00Z,1\n")
    found = as_json("analyze", path)
    assert found["statistics"]["per_hour"]["overall"]["count"] == 48
    assert "more than a year" in found["notes"][0]


def test_planted_topics_are_found_with_their_hours(tmp_path):
    rng = np.random.default_rng(4)
    path, report = tmp_path / "<b>$up$.csv", tmp_path / "report.html"
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["time", "title"])
        for time in np.sort(rng.integers(0, 2 * 86_400, 300)).tolist():
            words = rng.choice(TOPICS[time % 86_400 // (8 * 3600)].split(), 5)
            rows.writerow([stamp(MONDAY + time), "The <i>" + " ".join(words)])
    found = as_json("analyze", path, "--report", report)["titles"]

    assert found["words_per_title"]["mean"] == 6
    assert {"share", "earn", "galaxi"} <= found["top_stems"].keys()
    assert "the" not in found["top_stems"]
    for shift, stem in enumerate(("goal", "bank", "comet")):
        (topic,) = (topic for topic in found["topics"] if stem in topic["stems"])
        hours = np.array(topic["by_hour_of_day"])
        assert hours[8 * shift : 8 * shift + 8].sum() > 0.95 * hours.sum()
    assert "&lt;b&gt;$up$.csv" in report.read_text()


def test_a_missing_library_is_named_with_its_cure(monkeypatch):
    monkeypatch.setattr(analysis, "EXTRA", {"not_installed": "its-package"})
    with pytest.raises(PagecastError, match=r"python\S* -m pip install its-package"):
        command("analyze", "uploads.csv")
