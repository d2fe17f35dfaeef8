"""A state goes on as if undisturbed after it is moved or laid out anew."""

import json
from dataclasses import fields

import msgspec
import pytest

from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.stream_tracker import StreamTracker
from pagecast.errors import PagecastError
from pagecast.ingest.records import read_records
from pagecast.settings import Settings
from pagecast.state.archive import Archive
from pagecast.state.reshard import (
    forecaster_of,
    join_forecasters,
    join_trackers,
    split_forecaster,
    split_tracker,
)
from pagecast.support import codec
from tests.cluster.traffic import by_id, closing, counts, expected, simulated, thirds

SETTINGS = Settings()


def arrival(values):
    return Arrival(read_records(values, SETTINGS)[0])


def stored(states):
    return [codec.decode(codec.encode(state), type(state)) for state in states]


def test_splitting_and_joining_change_nothing():
    whole, records = Pipeline(), []
    for values, count in zip([*thirds(simulated()), closing()], (3, 1, 5, 2), strict=True):
        whole.router.parts = count
        trackers = stored(split_tracker(whole.tracker, count))
        forecasters = stored(split_forecaster(whole.forecaster, 2, count))
        batches = whole.router.handle(arrival(values), SETTINGS)
        for tracker, batch in zip(trackers, batches, strict=True):
            for tally in tracker.handle(batch, SETTINGS):
                records += forecasters[forecaster_of(tally.stream.site, 2)].handle(tally, SETTINGS)
        whole.forecaster = join_forecasters(forecasters)
        whole.tracker, last = join_trackers(trackers, whole.forecaster, SETTINGS)
        records += last
    assert (by_id(map(msgspec.json.encode, records)), whole.summary()) == expected()


def test_resharding_knows_every_field():
    """A field that is added to StreamTracker needs a rule in store/reshard.py."""
    known = "through counts waiting names announced prefetches sessions"
    known += " views events updates amended late late_source late_counts late_views"
    assert {field.name for field in fields(StreamTracker)} == set(known.split())


def test_overlapping_input_is_not_counted_twice(tmp_path):
    values = simulated()
    times = [json.loads(value)["time"] for value in values]
    cut = times.index(times[len(values) // 2])
    old = Pipeline()
    records = list(map(msgspec.json.encode, old.handle(arrival(values[:cut]), SETTINGS)))
    Archive.of(old).write(tmp_path / "state")
    assert (tmp_path / "state").stat().st_mode & 0o077 == 0

    archive = Archive.read(tmp_path / "state")
    archive.hand_over("a topic", SETTINGS)
    new = Pipeline(*archive.routers, archive.tracker, archive.forecaster)
    later = new.handle(arrival(values[cut - 500 :] + closing()), SETTINGS)
    records += [*archive.unsent, *map(msgspec.json.encode, later)]
    assert by_id(records) == expected()[0]
    assert counts(new.summary()) == counts(expected()[1])
    assert new.summary().skipped == {"already_counted": 500}


def test_other_files_are_neither_read_nor_overwritten(tmp_path):
    log = tmp_path / "access.log"
    log.write_text("a line\n")
    with pytest.raises(PagecastError, match="not pagecast state"):
        Archive.read(log)
    with pytest.raises(PagecastError, match="choose another file"):
        Archive.of(Pipeline()).write(log)
    assert log.read_text() == "a line\n"
