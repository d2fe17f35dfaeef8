"""Snapshots and journals, through SQLite."""

import sqlite3

import pytest

from pagecast.demo.simulate import NewsSite
from pagecast.engine.alerts import alerter
from pagecast.errors import PagecastError
from pagecast.settings import Settings, changed
from pagecast.state import journal
from pagecast.state.journal import Change
from pagecast.state.settings import JournalSettings
from pagecast.state.sqlite import SqliteStore
from pagecast.state.version import seal, unseal
from tests.engine.drive import NOON, by_id, replay, simulated
from tests.state.helper import Run

QUIET = Settings(alerts={"page": {"floor": 1000}})


@pytest.fixture
def no_snapshots(monkeypatch):
    monkeypatch.setattr(journal, "SMALLEST_JOURNAL", 2**30)
    monkeypatch.setattr(journal, "LONGEST_RECOVERY_S", 3600)


def minutes(first, last, events=simulated(90, disorder_s=0)):  # noqa: B008
    """A page surges from minute 30 on, and is calm again by minute 70."""
    return events[(events.time >= NOON + 60 * first) & (events.time < NOON + 60 * last)]


def page_alerts(records):
    return [(r.status, r.since) for r in records if r.type == "alert" and r.subject == "page"]


def contents(run):
    return [seal(unseal(seal(task.operator), task.stage.operator)) for task in run.tasks[1:]]


def test_loading_at_any_point_changes_no_record():
    events, run, records = simulated(50), Run(Settings()), []
    for number, start in enumerate(range(0, len(events), 100)):
        if number % 7 == 0:
            run.restart(Settings())
        records += run.step(events[start : start + 100])
    assert len(records) > 100 and page_alerts(records)
    assert by_id(records).items() <= by_id(replay(events, Settings())[0]).items()


def test_a_journal_is_read_under_all_the_settings_it_was_written_with(no_snapshots):
    run = Run(Settings())
    run.step(minutes(0, 1))
    for first, settings in (
        (1, Settings(forecast={"session_timeout_s": 120}, warming={"min_visitors": 9})),
        (20, Settings(timezone="Asia/Tokyo", alerts={"page": {"floor": 3}})),
        (40, QUIET),
    ):
        run.configure(settings)
        run.step(minutes(first, first // 20 * 20 + 20))
    before = contents(run)
    run.restart(Settings(forecast={"lateness_s": 600, "emit": ["uploads"]}))
    assert contents(run) == before


def test_an_alert_resolves_after_its_floor_was_raised(no_snapshots):
    run = Run(Settings())
    run.step(minutes(0, 1))
    ((status, since),) = page_alerts(run.step(minutes(1, 44)))
    assert status == "firing"
    run.restart(QUIET)
    assert page_alerts(run.step(minutes(44, 55))) == [("resolved", since)]


def test_an_alert_that_other_code_would_not_have_fired_still_resolves(no_snapshots, monkeypatch):
    run = Run(Settings())
    run.step(minutes(0, 1))
    ((_, since),) = page_alerts(run.step(minutes(1, 44)))
    monkeypatch.setattr(alerter, "RULES", ())
    run.restart(Settings())
    assert page_alerts(run.site().history.alerts) == [("firing", since)]
    assert page_alerts(run.step(minutes(44, 55))) == [("resolved", since)]


def test_an_alert_that_only_other_code_fires_is_announced(no_snapshots, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(alerter, "RULES", ())
        run = Run(Settings())
        run.step(minutes(0, 1))
        assert not page_alerts(run.step(minutes(1, 41)))
    run.restart(Settings())
    assert not run.site().alerts.firing
    assert [status for status, _ in page_alerts(run.step(minutes(41, 90)))] == [
        "firing",
        "resolved",
    ]


def test_a_restart_keeps_the_forecast_line(no_snapshots):
    """`run` takes its first snapshot while it reads a backlog, and forecasts seldom."""
    run = Run(changed(Settings(), "forecast", every_s=600))
    run.step(minutes(0, 10))
    run.configure(Settings())
    run.step(minutes(10, 30))
    bands = run.site().history.visit_bands
    run.restart(Settings())
    assert len(bands[60]) > 15
    assert run.site().history.visit_bands == bands


def test_no_secret_is_journalled():
    url = "https://example.org/hunter2"
    settings = Settings(
        timezone="Europe/Rome",
        input={"feeds": [{"url": url, "site": "blog"}], "trusted_proxies": ["10.0.0.0/8"]},
        series={"holidays": ["2026-12-25"]},
        alerts={"webhook": url, "slack": url, "alertmanager": [url], "recover": 0.5},
        web={"token": "hunter2" * 4},
        cluster={"redis": "redis://:hunter2@localhost", "librdkafka": {"ssl.key.pem": "hunter2"}},
    )
    entry = JournalSettings.of(settings)
    assert b"hunter2" not in seal(entry)
    again = entry.read()
    assert (again.timezone, again.series) == (settings.timezone, settings.series)
    assert (again.input.named_sites, again.alerts.recover) == ({"default", "blog"}, 0.5)


def test_settings_that_this_release_does_not_take_fall_back():
    text = '{"gone": 1, "forecast": {"top": 7, "gone": 1, "emit": ["gone"], "horizons_s": [61]}}'
    assert JournalSettings(text).read() == Settings(forecast={"top": 7})


def test_a_commit_costs_what_changed_not_what_is_held():
    site, run, written = NewsSite(sessions_per_minute=2000), Run(Settings()), []
    run.step(site.until(site.start + 1800))
    for second in range(1801, 1861):
        run.step(site.until(site.start + second))
        written.append(run.written)
    assert sum(written) / len(written) < sum(len(seal(task.operator)) for task in run.tasks) / 20


def test_a_failed_commit_writes_nothing():
    store = SqliteStore(None)
    store.commit({"track": Change(b"old")}, {"positions": b"1"})
    with pytest.raises(PagecastError) as error:
        store.commit({"track": Change(b"new")}, {"positions": None})
    assert isinstance(error.value.__cause__, sqlite3.IntegrityError)
    assert (store.load(), store.notes()) == ({"track": Change(b"old")}, {"positions": b"1"})
