"""The Python API."""

import pytest

from pagecast import Engine, PagecastError, Settings, api
from pagecast.demo.simulate import NewsSite, combined_log
from pagecast.state.version import MAGIC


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


def test_pages_are_asked_for_as_they_were_requested_and_batches_change_nothing(monkeypatch):
    site = NewsSite(sessions_per_minute=20)
    lines, whole, engine = list(combined_log(site.until(site.start + 600))), Engine(), Engine()
    expected = whole.feed(lines)
    monkeypatch.setattr(api, "BATCH_LINES", 100)
    assert engine.feed(iter(lines)) == expected != []
    assert engine.visits("https://example.org/?utm_source=x") == engine.visits("/") is not None
    assert engine.next_page(["/?utm_source=x"]) == engine.next_page(["/"])


def test_an_answer_is_stale_while_a_busy_site_is_silent():
    site, engine = NewsSite(sessions_per_minute=20), Engine()
    now = site.start + 3 * 3600
    engine.feed(combined_log(site.until(now)), now)
    for silent_s, state in (60, "ready"), (600, "stale"):
        engine.feed([], now + silent_s)
        assert engine.next_page(["/"]).state == state


def test_a_model_that_is_not_run_gives_no_answer():
    engine = Engine(Settings(forecast={"emit": ["traffic"], "learn_next_page": False}))
    for ask in engine.visits, engine.next_page:
        with pytest.raises(PagecastError, match="not being learned"):
            ask("/")


def test_a_wrong_setting_is_refused_without_its_value():
    with pytest.raises(ValueError, match=r"web\.token") as refusal:
        Settings(web={"token": "too-short"})
    assert "too-short" not in str(refusal.value)


def test_bad_lines_are_counted_and_bad_state_is_refused():
    engine = Engine()
    assert engine.feed(["what?", b"\xff"]) == []
    assert engine.summary().skipped == {"malformed": 2}
    for state in b"junk", engine.save()[:-9], MAGIC + b"\x7f":
        with pytest.raises(PagecastError):
            Engine.load(state)


def test_a_page_may_be_asked_for_as_it_is_typed():
    engine = Engine()
    line = '1.2.3.4 - - [10/Mar/2026:12:00:00 +0000] "GET /caf%C3%A9 HTTP/1.1" 200 5'
    engine.feed([line])
    engine.finish()
    assert engine.visits("/café") == engine.visits("/caf%C3%A9") is not None
    assert engine.next_page(["/café"]).page == "/caf%C3%A9"
