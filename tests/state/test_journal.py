"""Snapshots and journals, through SQLite."""

import sqlite3

import pytest

from pagecast.demo.simulate import NewsSite
from pagecast.engine.messages import Arrival
from pagecast.engine.stages.tracker import Tracker
from pagecast.errors import PagecastError
from pagecast.events import Batch
from pagecast.settings import Settings
from pagecast.state.journal import Change
from pagecast.state.sqlite import SqliteStore, load_units
from pagecast.support import codec
from tests.engine.drive import by_id, replay, simulated


def step(units, store, events):
    """The records of some events, and the bytes that were written for them."""
    messages = [Arrival(Batch.of(events))]
    for unit in units:
        messages = unit.apply(messages)
    changes = {unit.stage.name: unit.change() for unit in units}
    store.commit(changes, {})
    return messages, sum(
        len(c.snapshot or b"") + sum(map(len, c.entries)) for c in changes.values()
    )


def test_loading_at_any_point_changes_no_record():
    events, store, settings, records = simulated(40), SqliteStore(None), Settings(), []
    for number, start in enumerate(range(0, len(events), 60)):
        if number % 7 == 0:
            units = load_units(store, settings)
        records += step(units, store, events[start : start + 60])[0]
    assert len(records) > 100
    assert by_id(records).items() <= by_id(replay(events, settings)[0]).items()


def test_a_journal_is_read_under_the_settings_it_was_written_with():
    events, store = simulated(20), SqliteStore(None)
    units = load_units(store, Settings())
    for start in range(0, 200, 50):
        step(units, store, events[start : start + 50])
    assert store.load()["track"].entries
    again = load_units(store, Settings(forecast={"lateness_s": 600}))
    saved = codec.decode(codec.encode(units[1].unit), Tracker)
    assert codec.encode(codec.decode(codec.encode(again[1].unit), Tracker)) == codec.encode(saved)


def test_a_commit_costs_what_changed_not_what_is_held():
    site, store = NewsSite(sessions_per_minute=2000), SqliteStore(None)
    units = load_units(store, Settings())
    step(units, store, site.until(site.start + 1800))
    written = [step(units, store, site.until(site.start + 1801 + n))[1] for n in range(60)]
    assert sum(written) / len(written) < sum(len(unit.snapshot()) for unit in units) / 20


def test_a_failed_commit_writes_nothing():
    store = SqliteStore(None)
    store.commit({"track": Change(b"old")}, {"positions": b"1"})
    with pytest.raises(PagecastError) as error:
        store.commit({"track": Change(b"new")}, {"positions": None})
    assert isinstance(error.value.__cause__, sqlite3.IntegrityError)
    assert (store.load(), store.notes()) == ({"track": Change(b"old")}, {"positions": b"1"})
