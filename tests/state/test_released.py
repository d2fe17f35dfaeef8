"""States of every released format open whole. Each release's make.py says how they were made."""

import json
from contextlib import closing

import msgspec
import pytest

from pagecast import Engine
from pagecast.alerts.outbox import Outbox
from pagecast.cluster.places import Folder
from pagecast.engine.messages import RoutedBatch, Tally
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.stage import STAGES
from pagecast.ingest.feeds.poller import FeedState
from pagecast.ingest.files.follow import Follower
from pagecast.ingest.files.positions import Positions
from pagecast.settings import Settings
from pagecast.state.announced import Announced
from pagecast.state.archive import Archive
from pagecast.state.journal import Closed
from pagecast.state.planned import PostedEventsNote
from pagecast.state.schema import DOCUMENTS
from pagecast.state.settings import JournalSettings
from pagecast.state.sqlite import SqliteStore
from pagecast.state.version import FORMAT, seal, unseal
from tests.state import oddities
from tests.state.compare import assert_goes_on, assert_holds, firing_in, within
from tests.state.helper import released, released_folder, said
from tests.state.shape import filled, kind_of, structs

KINDS = [Pipeline, Archive, RoutedBatch, Tally, Outbox, PostedEventsNote, Announced, Closed]
KINDS += [JournalSettings, *(stage.operator for stage in STAGES)]


@pytest.fixture(params=range(1, FORMAT + 1), ids="format {}".format)
def number(request):
    return request.param


@pytest.fixture(params=["run", "export", "engine"])
def opened(request, tmp_path, number):
    """Today's reading of a state, and that of the release."""
    if request.param == "engine":
        return Archive.of(Engine.load(released("engine", number))._pipeline), said(number)["engine"]
    if request.param == "run":
        return Folder(released_folder(tmp_path, number), Settings()).export(), said(number)["run"]
    (tmp_path / "export").write_bytes(released("export", number))
    return Archive.read(tmp_path / "export"), said(number)["run"]


def test_it_holds_what_it_held_and_goes_on(opened, number):
    archive, then = opened
    assert_holds(archive, then)
    engine, firing = Engine(), firing_in(archive)
    engine._pipeline = Pipeline(archive.routers[0], archive.tracker, archive.forecaster)
    engine = Engine.load(engine.save())
    lines = released("following.jsonl", number).splitlines()
    records = engine.feed(line for line in lines if json.loads(line)["site"] in then["sites"])
    records += engine.finish()
    assert_goes_on(msgspec.to_builtins(records), firing, then["then"])
    assert within(engine.summary(), then["then"]["summary"])


def test_the_run_was_killed_with_both_journals_pending(tmp_path, number):
    with closing(SqliteStore(released_folder(tmp_path, number))) as store:
        saved = store.load()
    batches = [entry for entry in saved["track"].entries if len(entry) > 1000]
    assert len(batches) > 1 and len(saved["forecast"].entries) > 20
    assert len(saved["forecast"].snapshot) > 10**6


def test_the_notes_are_kept(tmp_path, number):
    with closing(SqliteStore(released_folder(tmp_path, number))) as store:
        notes, then = store.notes(), said(number)["run"]["notes"]
    feeds = unseal(notes["feeds"], FeedState).documents.values()
    assert [sorted(memory.entries) for memory in feeds] == then["feeds"]
    owed = unseal(notes["alerts/webhook"], Outbox).owed
    assert len(owed) > 2 and within(owed, then["alerts/webhook"])

    (log := tmp_path / "moved.jsonl").write_bytes(released("events.jsonl", number))
    with log.open("ab") as file:
        file.write(following := released("following.jsonl", number))
    positions, read = unseal(notes["positions"], Positions), 0
    assert [sum(table.skipped.values()) for table in positions.tables.values()] == [1, 1]
    with closing(Follower([log], [], [], Settings(), positions)) as follower:
        for _ in range(20):
            read += follower.poll()[0].lines.read
    assert read == following.count(b"\n")


def test_every_field_is_filled_somewhere_and_each_document_opens():
    documents = msgspec.msgpack.decode(released("documents.msgpack", FORMAT))
    schemas = structs(tuple[*DOCUMENTS.values()], {})
    fields = {f"{one.__name__}.{name}" for one in schemas for name in one.__struct_fields__}
    assert fields - set().union(*map(filled, documents)) == set()
    kinds = {type(one).__name__: type(one) for one in oddities.notes()}
    kinds |= {kind.__name__: kind for kind in KINDS}
    for sealed in documents:
        assert filled(seal(unseal(sealed, kinds[kind_of(sealed)]))) >= filled(sealed)
