import numpy as np
import pytest
from msgspec.structs import astuple

from pagecast.engine.messages import Arrival
from pagecast.engine.outputs.next_page import NextPages
from pagecast.engine.pipeline import Pipeline
from pagecast.errors import PagecastError
from pagecast.events import DEFAULT_SITE, Batch, Event, Kind
from pagecast.settings import Settings
from pagecast.support.codec import decode, encode
from tests.next_page.helper import visits, wander

START = 1_800_000_000
VIEWS = visits(wander, 25, 12, start=START)


def run(views, emit=("next_page",), learn=True, size=10**6, restart=False):
    settings = Settings(forecast={"emit": emit, "learn_next_page": learn})
    pipeline, records = Pipeline(), []
    for at in range(0, len(views), size):
        events = [Event(t, visitor=who, page=page) for t, who, page in views[at : at + size]]
        arrival = Arrival(Batch.of(events), ended=at + size >= len(views))
        records += pipeline.handle(arrival, settings)
        if restart:
            pipeline = decode(encode(pipeline), Pipeline)
    return records, pipeline.forecaster.requests[DEFAULT_SITE].next_pages


@pytest.fixture(scope="module")
def replayed():
    return run(VIEWS)


def test_each_view_has_one_sound_record(replayed):
    records, _ = replayed
    times = [record.time.timestamp() for record in records]
    assert times == sorted(times)
    assert sorted(zip(times, (r.page for r in records), strict=True)) == sorted(
        (time, page) for time, _, page in VIEWS
    )
    assert len({record.id for record in records}) == len(records)
    assert (records[0].state, records[-1].state) == ("learning", "ready")
    for record in records:
        chances = [candidate.probability for candidate in record.candidates]
        assert chances == sorted(chances, reverse=True)
        assert sum(chances) + record.exit_probability <= 1 + 1e-9
        assert 0 <= record.wait_s.low <= record.wait_s.median <= record.wait_s.high <= 1800


def test_records_ignore_the_visitor_key_the_batch_size_and_restarts(replayed):
    assert run(VIEWS, size=97, restart=True)[0] == replayed[0]


def test_no_record_knows_the_future(replayed):
    earlier, _ = run([view for view in VIEWS if view[0] < START + 1230])
    assert [r.id for r in earlier] == [r.id for r in replayed[0][: len(earlier)]]
    for ours, theirs in zip(earlier, replayed[0], strict=False):
        assert (ours.exit_probability, ours.wait_s) == (theirs.exit_probability, theirs.wait_s)
        assert [c.probability for c in ours.candidates] == pytest.approx(
            [c.probability for c in theirs.candidates], abs=2e-4
        )


def test_a_busy_site_learns_the_same_with_and_without_records():
    views = visits(wander, 4, 400, start=START)
    assert encode(run(views)[1]) == encode(run(views, emit=("summary",))[1])


def test_nothing_is_learned_when_nothing_will_ask():
    assert encode(run(VIEWS, emit=("summary",), learn=False)[1]) == encode(NextPages())


def test_asking_changes_nothing(replayed):
    _, pages = replayed
    before = encode(pages)
    answer = pages.ask("site", START, ["/", "/unknown"] * 20, waited_s=12.5, top=3)
    assert (answer.page, len(answer.candidates)) == ("/unknown", 3)
    assert encode(pages) == before


def test_questions_asked_together_get_their_own_answers(replayed):
    _, pages = replayed
    questions = [(["/"], 0, 10), (["/mine", "/news/2"], 45, 31), (["/news/2"], 5000, 3)]
    together = pages.ask_many("site", START, questions)
    for ours, question in zip(together, questions, strict=True):
        alone = pages.ask("site", START, *question)
        assert (ours.id, ours.wait_s) == (alone.id, alone.wait_s)
        assert dict(map(astuple, ours.candidates)) == pytest.approx(
            dict(map(astuple, alone.candidates)), abs=2e-4
        )


def test_a_private_page_is_offered_only_to_who_has_opened_it():
    secret = [
        (START + session * 2000 + step, visitor, page)
        for session in range(5)
        for visitor in ("ann", "bob")
        for step, page in enumerate(["/inbox", "/reset/8f3a", "/inbox", "/reset/8f3a"])
    ]
    _, pages = run(sorted(VIEWS + secret))

    def offered(*path):
        return [c.page for c in pages.ask("site", START, list(path), top=100).candidates]

    assert offered("/inbox")
    assert "/reset/8f3a" not in offered("/inbox")
    assert offered("/reset/8f3a", "/inbox")[0] == "/reset/8f3a"


def test_answers_are_stale_while_the_feed_is_dead():
    settings = Settings(forecast={"emit": ["summary"]})
    pipeline = Pipeline()
    events = [Event(time, visitor=who, page=page) for time, who, page in VIEWS]
    silence = [Event(START + 2700, Kind.TRAFFIC, 0)]
    list(pipeline.replay([Batch.of(events + silence)], settings))
    pages = pipeline.forecaster.requests[DEFAULT_SITE].next_pages
    assert pages.ask("site", START + 2700, ["/"]).state == "stale"


def test_a_site_without_views_still_answers():
    answer = NextPages().ask("site", START, ["/"])
    assert answer.state == "learning"
    assert 0 < answer.exit_probability < 1
    assert 0 < answer.wait_s.low < answer.wait_s.median < answer.wait_s.high


@pytest.mark.parametrize(("path", "waited_s"), [([], 0), (["/"], -1), (["/"], np.nan)])
def test_a_senseless_question_is_refused(path, waited_s):
    with pytest.raises(PagecastError):
        NextPages().ask("site", START, path, waited_s)
