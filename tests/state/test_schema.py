"""The schema holds all that the engine knows, in a shape that does not change by accident."""

import subprocess
import sys
from dataclasses import dataclass, field, fields, is_dataclass
from typing import get_args, get_origin, get_type_hints

import msgspec
import numpy as np
import pytest

from pagecast import Engine
from pagecast.alerts.outbox import Outbox
from pagecast.cluster.envelopes import Chunk
from pagecast.engine.messages import Arrival, RoutedBatch, Tally
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch
from pagecast.ingest.feeds.poller import FeedState
from pagecast.ingest.files.positions import Positions
from pagecast.state import convert
from pagecast.state.archive import Archive
from pagecast.state.layouts import LAYOUTS
from pagecast.state.schema import DOCUMENTS, Stored, Weights
from pagecast.state.version import FORMAT, seal, unseal
from pagecast.support import codec
from tests.engine.drive import EVERYTHING, by_id, replay, simulated
from tests.state.helper import released
from tests.state.shape import PINNED, dtype_of, shape


def test_the_stored_shape_is_the_pinned_one():
    """If this fails, see "Changing what is stored" in docs/state.md."""
    assert shape() == {file.name: file.read_text() for file in PINNED.glob("*.txt")}


@pytest.mark.parametrize("earlier", range(1, FORMAT))
def test_each_earlier_format_has_fixtures_and_a_migration(earlier):
    assert PINNED.with_name(f"format_{earlier}").joinpath("states.tar.xz").exists()
    assert __import__(f"pagecast.state.format_{earlier}", fromlist=["migrate"]).migrate


@pytest.mark.parametrize(
    "kind", [Pipeline, Archive, RoutedBatch, Tally, Chunk, Positions, FeedState, Outbox]
)
def test_every_field_is_in_the_schema(kind):
    for storing in True, False:
        assert convert._converter(kind, DOCUMENTS[kind.__name__], storing)


def test_a_field_that_only_one_side_has_is_refused():
    @dataclass
    class Clock:
        time: int = 0
        renamed: int = 0

    class StoredClock(Stored):
        time: int
        count: int

    with pytest.raises(TypeError, match="differ in count, renamed"):
        convert.stored(Clock(), StoredClock)


def test_a_renamed_field_keeps_its_stored_name():
    @dataclass
    class Before:
        visits: list[int] = field(default_factory=list)

    @dataclass
    class After:
        views: list[int] = field(default_factory=list)

    old = msgspec.defstruct("Site", [("visits", list[int])], bases=(Stored,))
    new = [("views", list[int], msgspec.field(name="visits"))]
    data = codec.encode(convert.stored(Before([1, 2]), old))
    document = codec.decode(data, msgspec.defstruct("Site", new, bases=(Stored,)))
    assert convert.restored(document, After) == After([1, 2])


@pytest.fixture(scope="module")
def traffic():
    """A pipeline in the middle of a surge, and the messages that passed through it."""
    pipeline, messages, events = Pipeline(), [], simulated(45)
    for start in range(0, len(events), 500):
        arrival = Arrival(Batch.of(events[start : start + 500]))
        messages += pipeline.router.handle(arrival, EVERYTHING)
        for tally in pipeline.tracker.handle(messages[-1], EVERYTHING):
            pipeline.forecaster.handle(tally, EVERYTHING)
            messages.append(tally)
    return pipeline, messages


def plain(value):
    """Comparable, and the same for two sets that are equal."""
    value = msgspec.msgpack.decode(codec.encode(value))
    if "router" in value:
        value["router"]["sites"]["known"].sort()
    return msgspec.msgpack.encode(value)


def test_all_that_the_engine_holds_comes_back(traffic):
    pipeline, messages = traffic
    for value in pipeline, *messages:
        kind = type(value)
        assert plain(unseal(seal(value), kind)) == plain(codec.decode(codec.encode(value), kind))


def test_the_fields_that_a_layout_converts_are_known(traffic):
    """Elsewhere a new field is refused. Under a layout it would be dropped, so it is named here."""

    def unshared(kind, schema, found):
        if is_dataclass(kind) and schema is not Weights:
            shared = convert.shared_fields(kind, schema)
            if schema in LAYOUTS:
                found[schema.__name__] = {field.name for field in fields(kind)} - shared.keys()
            for pair in shared.values():
                unshared(*pair, found)
        for pair in zip(get_args(kind), get_args(schema), strict=False):
            unshared(*pair, found)
        return found

    found = unshared(Pipeline, DOCUMENTS["Pipeline"], {})
    assert found == {
        "SiteStats": set(),
        "Pages": {"counts", "now"},
        "Transitions": {"keys"},
        "Presence": {"keys"},
    }


def test_arrays_have_the_types_that_the_schema_gives(traffic):
    checked = set()

    def check(value, kind):
        if isinstance(value, Stored):
            for name, hint in get_type_hints(type(value)).items():
                check(getattr(value, name), hint)
        elif isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                check(item, get_args(kind)[-1])
        elif get_origin(kind) is np.ndarray:
            assert dtype_of(kind) in (value.dtype.name, "Any")
            checked.add(dtype_of(kind))

    for value in traffic[0], *traffic[1]:
        check(convert.stored(value, DOCUMENTS[type(value).__name__]), None)
    assert {"float64", "int64", "uint64"} <= checked


def test_saving_and_loading_after_every_batch_changes_no_record():
    events, pipeline, records = simulated(70), Pipeline(), []
    for start in range(0, len(events), 250):
        records += pipeline.handle(Arrival(Batch.of(events[start : start + 250])), EVERYTHING)
        pipeline = unseal(seal(pipeline), Pipeline)
    records += pipeline.handle(Arrival(Batch.of(), ended=True), EVERYTHING)
    assert {"alert", "visits", "warm", "next_page"} <= {record.type for record in records}
    assert by_id(records) == by_id(replay(events)[0])


def test_so_it_is_with_days_of_history():
    engine, lines = Engine.load(released("engine")), released("following.jsonl").splitlines()
    lines = [line for line in lines if b"news.example.org" in line]
    engine.feed(lines[:1500])
    restarted = Engine.load(engine.save())
    records = engine.feed(lines[1500:])
    assert {"traffic", "uploads"} <= {record.type for record in records}
    assert by_id(restarted.feed(lines[1500:])) == by_id(records)


def test_another_process_reads_the_same_weights(traffic, tmp_path):
    """Whatever it has imported, and however it hashes strings."""
    (tmp_path / "state").write_bytes(saved := seal(traffic[0].forecaster))
    code = (
        "import sys, pathlib, pagecast.state.version as v, pagecast.engine.stages.stage as s;"
        "saved = pathlib.Path('state').read_bytes();"
        "sys.stdout.buffer.write(v.seal(v.unseal(saved, s.Forecaster)))"
    )
    again = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert again == seal(unseal(saved, type(traffic[0].forecaster)))
