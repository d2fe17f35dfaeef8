from functools import cache

import numpy as np
import pytest

from pagecast.backtest.caches import Cache, Popularity, TopN, Unwarmed
from pagecast.backtest.prefetch import PrefetchSection
from pagecast.backtest.run import run
from pagecast.backtest.verdicts import judge
from pagecast.backtest.warming import WarmingSection
from pagecast.cache_status import CacheStatus
from pagecast.demo.simulate import NewsSite
from pagecast.events import Batch, Lines
from pagecast.settings import Settings
from tests.warming.helper import T0, background, view


def section_after(batch, kind=WarmingSection):
    sites, _ = run([batch], lambda settings: [kind(settings)], Settings())
    return sites["default"].sections[0]


@cache
def news_section():
    site = NewsSite(T0 + 8 * 3600, sessions_per_minute=6, uploads_per_hour=20)
    return section_after(Batch(site.until(T0 + 12 * 3600), Lines()))


def test_a_request_for_a_cached_page_extends_nothing():
    cache = Cache(60, stale_s=30)
    statuses = [cache.request(time, 1).name for time in (1000, 1050, 1060.9, 1061, 1121, 1152)]
    assert statuses == ["MISS", "HIT", "HIT", "STALE", "HIT", "MISS"]


def test_top_n_agrees_with_really_refetching_the_top_pages():
    rng, popularity = np.random.default_rng(0), Popularity()
    unwarmed, warmed = Unwarmed(Cache(59)), Cache(59)
    misses = renders = 0
    for minute in range(600):
        start = T0 + 60 * minute
        top = popularity.busiest(8)
        renders += sum(warmed.request(start, page) == CacheStatus.MISS for page in top.tolist())
        times, pages = start + 60 * rng.random(12), rng.zipf(1.3, 12) % 200
        views = sorted(zip(times.tolist(), pages.tolist(), strict=True))
        unwarmed.serve(views, popularity.ranks([page for _, page in views]), minute)
        popularity.learn(*np.unique(pages.astype(np.uint64), return_counts=True))
        misses += sum(warmed.request(*one) == CacheStatus.MISS for one in views)
    top_n = TopN(unwarmed, np.ones(600))
    assert top_n.adding(renders + misses - top_n.renders) == pytest.approx(8, rel=0.05)
    spared = len(unwarmed.missed) - top_n.misses(8).sum()
    assert spared == pytest.approx(len(unwarmed.missed) - misses, rel=0.05)


def test_top_n_does_not_see_the_views_that_it_is_scored_on():
    popularity = Popularity()
    assert popularity.ranks([1, 1, 2]) == [np.inf] * 3
    popularity.learn(np.array([1, 2], np.uint64), np.array([2, 1]))
    assert popularity.ranks([2, 2, 2, 1, 3]) == [2, 2, 2, 1, np.inf]


def test_forecasts_beat_the_baselines_within_the_budget():
    rows = news_section().result()
    assert [(r.ttl_s, r.budget) for r in rows] == [(t, b) for t in (60, 300) for b in (0.5, 1, 2)]
    for row in rows:
        assert 0 < row.requests_per_view <= row.budget + 20 / row.views
        assert 0 < row.renders_added <= row.origin_budget + 5 / row.renders
        assert row.misses_avoided > row.on_publish_misses_avoided > 0
    assert sum(r.misses_avoided for r in rows) > sum(r.top_n_misses_avoided for r in rows) > 0


def test_stale_serving_is_a_case_and_is_advised_first():
    section = news_section()
    (row,) = (one for one in section.result() if (one.ttl_s, one.budget) == (60, 1))
    assert row.serving_stale.misses < row.misses / 4
    assert row.serving_stale.renders == row.renders
    assert row.serving_stale.renders_added <= 0.25
    advice, *_, plain, stale, _ = section.blocks()
    assert advice.text.startswith("Serve stale pages first")
    for grid in plain, stale:
        assert {len(cells) for cells in grid.rows} == {len(grid.columns)}
        assert sum("(default)" in cells[1] for cells in grid.rows) == 1
    assert [len(one.losses) for one in section.comparisons()] == [2, 2]


def test_a_sample_of_the_hours_agrees_with_all_of_them(monkeypatch):
    monkeypatch.setattr("pagecast.backtest.warming.TTLS_S", ())
    monkeypatch.setattr("pagecast.backtest.warming.SCALES", (1.0,))
    monkeypatch.setattr("pagecast.backtest.warming.STALE_S", 120)
    monkeypatch.setattr("pagecast.backtest.warming.BLOCK_MINUTES", 15)
    site = NewsSite(T0 + 11 * 3600, sessions_per_minute=10, uploads_per_hour=20)
    batch = Batch(site.until(T0 + 16 * 3600), Lines())
    (whole,) = section_after(batch).result()
    monkeypatch.setattr("pagecast.backtest.sample.WHOLE_VIEWS", 1)
    monkeypatch.setattr("pagecast.backtest.sample.VIEWS_A_MINUTE", 7)
    section = section_after(batch)
    (sampled,) = section.result()
    assert sampled.scored_share < 0.5 < whole.scored_share
    assert "are estimates" in section.blocks()[-1].text
    for name in "views", "misses", "renders_added", "misses_avoided", "top_n_misses_avoided":
        assert getattr(sampled, name) == pytest.approx(getattr(whole, name), rel=0.1)


def test_it_says_when_warming_will_not_pay():
    once_each = [view(at, f"reader-{at}", f"/{at}") for at in range(0, 9000, 10)]
    section = section_after(Batch.of(sorted(background(9000, every_s=1000) + once_each)))
    assert not any(row.pays for row in section.result())
    assert "will not pay" in section.blocks()[0].text


def test_too_short_a_history_scores_nothing():
    assert section_after(Batch.of(background(600))).result() == []


def test_prefetch_gains_from_the_path_that_a_chain_cannot_see():
    """From /hub, those who came by /a go to /x, and those who came by /b go to /y."""
    paths = ("/a", "/hub", "/x"), ("/b", "/hub", "/y")
    choices = np.random.default_rng(0).integers(2, size=450)
    views = [
        view(20 * number + 7 * step, f"reader-{number}", page)
        for number, choice in enumerate(choices)
        for step, page in enumerate(paths[choice])
    ]
    section = section_after(Batch.of(sorted(views)), PrefetchSection)
    row = section.result()[0]
    assert row.clicks_served["pagecast"] > 0.95 and 0.6 < row.clicks_served["markov"] < 0.85
    assert 1.5 < row.served_per_wasted["markov"] < 6
    assert judge(*section.comparisons()).outcome == "wins"
