import numpy as np
import pytest

from pagecast_models.next_page import NextPageModel
from pagecast_models.next_page.model import BATCH_VIEWS, STEADY_BATCH_VIEWS
from tests.next_page.helper import Site, funnel, minutes_of, visits, wander


@pytest.fixture(scope="module")
def shop():
    return Site().learn(visits(funnel, 90, 40))


def test_probabilities_match_the_simulation(shop):
    assert shop.answer("/home").exit_probability[0] == pytest.approx(1 / 3, abs=0.04)
    assert shop.answer("/home", "/quick").exit_probability[0] > 0.95
    chances = shop.chances("/home")
    assert [chances["/quick"], chances["/slow"]] == pytest.approx([0.75, 0.25], abs=0.06)


def test_the_time_already_waited_changes_every_answer(shop):
    answer = shop.answer("/home", waited_s=100)
    assert answer.exit_probability[0] == pytest.approx(2 / 3, abs=0.05)
    assert shop.chances("/home", waited_s=100)["/slow"] > 0.9
    assert answer.wait_s[0, 1] == pytest.approx(300, rel=0.15)


@pytest.mark.parametrize("waited_s", [1800, 1e9, np.inf])
def test_after_the_timeout_the_visitor_has_left(shop, waited_s):
    answer = shop.answer("/home", waited_s=waited_s)
    assert answer.exit_probability[0] == 1
    assert not answer.probability.any()
    assert not answer.wait_s.any()


@pytest.mark.parametrize("a_minute", [100, 4000])
def test_views_that_are_still_waiting_are_not_taken_for_exits(a_minute):
    """Traffic grows tenfold for 8 minutes: most of its clicks are yet to come."""

    def walk(random):
        yield 0, "/read"
        if random.random() < 0.7:
            yield random.uniform(0, 900), "/next"

    calm = visits(walk, 48, a_minute // 10)
    surge = visits(walk, 8, a_minute, seed=1, start=2400)
    site = Site().learn(sorted(calm + surge))
    assert site.answer("/read").exit_probability[0] == pytest.approx(0.3, abs=0.09)


def test_the_waiting_interval_covers_nine_in_ten():
    site, covered = Site().learn(visits(wander, 60, 20)), []
    for _, viewed, names in minutes_of(visits(wander, 30, 40, seed=1)):
        clicks = viewed[viewed.depth > 1]
        low, _, high = site.model.predict(clicks.rewound(), names).wait_s.T
        covered += ((low <= clicks.waits_s[:, 0]) & (clicks.waits_s[:, 0] <= high)).tolist()
    assert np.mean(covered) == pytest.approx(0.9, abs=0.03)


def test_the_page_before_decides():
    def walk(random):
        side = random.choice(["left", "right"])
        return [(0, f"/from-{side}"), (9, "/hub"), (9, f"/to-{side}")]

    site = Site().learn(visits(walk, 30, 20))
    for side in ("left", "right"):
        assert site.chances(f"/from-{side}", "/hub")[f"/to-{side}"] > 0.9


def test_visitors_who_never_repeat_a_page_are_offered_the_one_that_is_left():
    def walk(random):
        for page in random.permutation(["/a", "/b", "/c", "/d"]):
            yield from [(5, "/menu"), (5, str(page))]

    site = Site().learn(visits(walk, 120, 5))
    assert site.chances("/menu", "/d", "/menu", "/a", "/menu", "/b", "/menu")["/c"] > 0.8


def test_a_new_article_leads_within_minutes():
    def front_page(articles):
        return lambda random: [(0, "/"), (5, f"/news/{random.choice(articles)}")]

    site = Site().learn(visits(front_page(range(60)), 120, 30))
    site.learn(visits(front_page([*range(60), *[99] * 40]), 5, 30, seed=1, start=7200))
    assert next(iter(site.chances("/"))) == "/news/99"


def test_an_unknown_page_borrows_from_its_folder():
    def walk(random):
        section = random.choice(["news", "docs"])
        return [(0, f"/{section}/{random.integers(10**6)}"), (5, f"/{section}-index")]

    site = Site().learn(visits(walk, 30, 20))
    for section in ("news", "docs"):
        assert next(iter(site.chances(f"/{section}/never-seen"))) == f"/{section}-index"


def test_a_flood_of_pages_is_bounded_and_spares_the_real_ones():
    def scanner(random):
        return [(2, f"/{random.integers(10**9)}/x{random.bytes(4).hex()}") for _ in range(3)]

    site = Site(max_pages=200).learn(visits(funnel, 30, 40))
    site.learn(visits(scanner, 20, 300, seed=1, start=1800))
    model = site.model
    assert len(site.stats.pages) <= 200
    assert max(model.contexts.singles.size, model.contexts.pairs.size, model.timing.size) <= 1400
    assert next(iter(site.chances("/home"))) == "/quick"


def test_old_traffic_is_forgotten(monkeypatch):
    monkeypatch.setattr("pagecast_models.next_page.model.HALF_LIFE_S", 600)
    site = Site().learn(visits(funnel, 10, 5))
    site.learn(visits(wander, 180, 1, seed=1, start=600))
    assert site.chances("/home").get("/quick", 0) < 0.02


def test_a_model_rebuilt_from_the_statistics_is_ready_and_answers_alike():
    views = visits(funnel, 100, 40)
    site = Site().learn([view for view in views if view[0] < 5400])
    before, leaving = site.chances("/home"), site.answer("/home").exit_probability[0]
    site.model = NextPageModel()
    site.model.read(site.stats)
    site.model.rebuild()
    assert site.model.ready
    for page in "/quick", "/slow":
        assert site.chances("/home")[page] == pytest.approx(before[page], abs=0.06)
    assert site.answer("/home").exit_probability[0] == pytest.approx(leaving, abs=0.06)
    assert site.answer("/quick").exit_probability[0] > 0.9
    site.learn([view for view in views if view[0] >= 5400])
    assert site.chances("/home")["/quick"] == pytest.approx(before["/quick"], abs=0.06)


@pytest.mark.parametrize(("a_minute", "steps"), [(20, 45), (200, 24)])
def test_a_practised_ranker_learns_less_often_only_on_a_busy_site(monkeypatch, a_minute, steps):
    def walk(random):
        yield 0, "/home"
        yield random.uniform(1, 2), "/next"

    monkeypatch.setattr("pagecast_models.next_page.model.PRACTISED_STEPS", 0)
    model = Site().learn(visits(walk, 30, a_minute)).model
    assert model.ranker.steps == pytest.approx(steps, abs=2)


@pytest.mark.parametrize(("a_minute", "views"), [(20, BATCH_VIEWS), (60, STEADY_BATCH_VIEWS)])
def test_only_a_busy_site_comes_to_wait_for_larger_batches(monkeypatch, a_minute, views):
    def walk(random):
        yield 0, "/home"
        yield random.uniform(1, 2), "/next"

    monkeypatch.setattr("pagecast_models.next_page.model.STEADY_AFTER_CLICKS", 600)
    site = Site().learn(visits(walk, 40, a_minute))
    more, time = site.model.wanted(is_read=True)
    assert site.model.backlog.views + more == views
    assert time <= site.model.trained_at + 300
    assert site.chances("/home")["/next"] > 0.9
