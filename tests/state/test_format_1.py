"""What only format 1 needs. test_released.py has the tests that every format must pass.

format-1.sqlite.gz is older: a `run` that was killed after reading the first hour of
`NewsSite(sessions_per_minute=5)` as a combined log, and eight days of its uploads.
"""

import gzip
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from pagecast import Engine
from pagecast.demo.simulate import NewsSite, combined_log
from pagecast.engine.outputs.next_page import NextPages
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch, Kind
from pagecast.ingest.files.positions import Positions
from pagecast.ingest.records import read_records
from pagecast.settings import Settings
from pagecast.state.format_1 import next_page
from pagecast.state.sqlite import FILE_NAME, SqliteStore
from pagecast.state.version import is_current, unseal
from pagecast.state.weights import fingerprint
from tests.state.helper import Run, released, released_folder, said


def test_the_next_page_weights_are_carried_over():
    """If that model has changed, see that they still suit it, and put in its new fingerprint.

    If they do not, delete format_1/next_page.py and this test.
    """
    assert fingerprint(NextPages) == next_page.FINGERPRINT
    said_next = said()["engine"]["sites"]["news.example.org"]["next_page"]
    answer = Engine.load(released("engine")).next_page(["/"])
    assert answer.exit_probability == said_next["exit_probability"]
    chances = {candidate.page: candidate.probability for candidate in answer.candidates}
    for candidate in said_next["candidates"][:3]:
        assert chances[candidate["page"]] == pytest.approx(candidate["probability"], rel=0.3)


def test_a_series_that_no_record_needed_comes_from_the_charts():
    old = msgspec.msgpack.decode(released("engine"))
    old[2]["forecaster"]["requests"]["news.example.org"]["traffic"]["model"] = None
    charted, whole = (
        Engine.load(state)._pipeline.forecaster.requests["news.example.org"].traffic.history
        for state in (msgspec.msgpack.encode(old), released("engine"))
    )
    span = whole.end - 12 * 3600, whole.end
    assert charted.counts(*span).tolist() == whole.counts(*span).tolist()


def test_the_first_commit_is_in_the_new_format_and_until_then_nothing_changes(tmp_path):
    folder = released_folder(tmp_path)
    with closing(SqliteStore(folder)) as store:
        before = store.load()
        run = Run(Settings(), store)
        summary = run.pipeline.summary()
        assert store.load() == before
        run.step([])
    with closing(SqliteStore(folder)) as store:
        assert all(is_current(saved.snapshot) for saved in store.load().values())
        assert Run(Settings(), store).pipeline.summary() == summary


@pytest.fixture
def young(tmp_path):
    saved = Path(__file__).with_name("format-1.sqlite.gz")
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(saved.read_bytes()))
    with closing(SqliteStore(tmp_path)) as store:
        yield Run(Settings(), store)


def test_a_young_state_goes_on(young):
    site, pipeline = NewsSite(sessions_per_minute=5), young.pipeline
    read, more = site.until(site.start + 3600), site.until(site.start + 7300)
    batches = pipeline.replay([Batch.of(more)], Settings())
    latest = {record.type: record for records in batches for record in records}
    assert pipeline.summary().views == sum((e.kind == Kind.VIEW).sum() for e in (read, more))
    assert latest["visits"].state == latest["uploads"].state == "ready"
    assert unseal(young.store.recall("positions"), Positions).logs[0].offset > 0


def test_its_visitors_are_still_known(young):
    site, settings = NewsSite(sessions_per_minute=5), Settings()
    read, more = site.until(site.start + 3600), site.until(site.start + 4200)
    log = "".join(combined_log(read)), "".join(combined_log(more))
    batches = [read_records([part.encode()], settings)[0] for part in log]
    resumed, whole = young.pipeline, Pipeline()
    assert list(resumed.replay(batches[1:], settings)) and list(whole.replay(batches, settings))
    assert resumed.summary().sessions == whole.summary().sessions
