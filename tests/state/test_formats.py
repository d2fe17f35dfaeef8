"""States that earlier releases wrote. Never replace one: add a file for each new format.

Each is the SQLite file of a `pagecast run` that was killed after reading the first hour of
`NewsSite(sessions_per_minute=5)` as a combined log, and eight days of its uploads.
"""

import gzip
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from pagecast.agents.embedded import POSITIONS
from pagecast.demo.simulate import NewsSite, combined_log
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch, Kind
from pagecast.ingest.files.follow import Positions
from pagecast.ingest.records import read_records
from pagecast.settings import Settings
from pagecast.state.journal import Change, Durable
from pagecast.state.sqlite import FILE_NAME, SqliteStore, load_units
from pagecast.state.version import FORMAT, unseal


@pytest.fixture(params=range(1, FORMAT + 1))
def store(request, tmp_path):
    saved = Path(__file__).with_name(f"format-{request.param}.sqlite.gz")
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(saved.read_bytes()))
    with closing(SqliteStore(tmp_path)) as opened:
        yield opened


def paths(value, path=()):
    if isinstance(value, dict):
        for key, item in value.items():
            yield (*path, key)
            yield from paths(item, (*path, key))


def test_no_stored_field_is_dropped(store):
    saved = store.load()
    for unit in load_units(store, Settings()):
        snapshot = saved[unit.stage.name].snapshot
        again = Durable.load(unit.stage, Change(snapshot), Settings()).snapshot()
        before, after = (set(paths(msgspec.msgpack.decode(s)[2])) for s in (snapshot, again))
        assert len(before) > 5
        assert before <= after


def test_it_goes_on(store):
    site = NewsSite(sessions_per_minute=5)
    read, more = site.until(site.start + 3600), site.until(site.start + 7300)
    pipeline = Pipeline(*(unit.unit for unit in load_units(store, Settings())))
    batches = pipeline.replay([Batch.of(more)], Settings())
    latest = {record.type: record for records in batches for record in records}
    assert pipeline.summary().views == sum((e.kind == Kind.VIEW).sum() for e in (read, more))
    assert latest["visits"].state == latest["uploads"].state == "ready"
    assert unseal(store.recall(POSITIONS), Positions).logs[0].offset > 0


def test_its_visitors_are_still_known(store):
    site, settings = NewsSite(sessions_per_minute=5), Settings()
    read, more = site.until(site.start + 3600), site.until(site.start + 4200)
    log = "".join(combined_log(read)), "".join(combined_log(more))
    batches = [read_records([part.encode()], settings)[0] for part in log]
    resumed, whole = Pipeline(*(unit.unit for unit in load_units(store, settings))), Pipeline()
    assert list(resumed.replay(batches[1:], settings)) and list(whole.replay(batches, settings))
    assert resumed.summary().sessions == whole.summary().sessions
