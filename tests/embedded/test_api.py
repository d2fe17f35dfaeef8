"""The Python API."""

import doctest

import pytest

from pagecast import Engine, PagecastError, api
from pagecast.simulate import NewsSite, combined_log
from pagecast.store.version import MAGIC


def test_its_example_runs():
    result = doctest.testmod(api)
    assert result.attempted
    assert not result.failed


def test_a_loaded_engine_goes_on_as_the_saved_one_does():
    site, engine = NewsSite(sessions_per_minute=20), Engine()
    engine.feed(combined_log(site.until(site.start + 3600)))
    copy, more = Engine.load(engine.save()), list(combined_log(site.until(site.start + 4200)))
    assert copy.feed(more) + copy.finish() == engine.feed(more) + engine.finish() != []
    assert engine.visits("/").mean > engine.visits("/", 60).mean > 0
    assert engine.visits("/unknown") is None
    assert engine.next_page(["/"]).candidates


def test_time_moves_on_through_silence():
    engine, noon = Engine(), 1_773_144_000
    engine.feed({"type": "request", "time": noon, "visitor": "a", "page": "/"}, now=noon)
    assert engine.feed([], now=noon + 80) != engine.feed([], now=noon + 95)
    assert engine.summary().views == 1


def test_bad_lines_are_counted_and_bad_state_is_refused():
    engine = Engine()
    assert engine.feed(["what?", b"\xff"]) == []
    assert engine.summary().skipped == {"malformed": 2}
    for state in b"junk", engine.save()[:-9], MAGIC + b"\x7f":
        with pytest.raises(PagecastError):
            Engine.load(state)
