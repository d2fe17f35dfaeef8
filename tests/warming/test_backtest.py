from functools import cache

import numpy as np
import pytest

from pagecast.backtest.caches import Cache, Popularity, Unwarmed, Warmed
from pagecast.backtest.run import run
from pagecast.backtest.warming import WarmingSection
from pagecast.demo.simulate import NewsSite
from pagecast.events import Batch, Lines
from pagecast.settings import Settings
from tests.warming.helper import T0, background


def section_after(batch):
    sites, _ = run([batch], lambda settings: [WarmingSection(settings)], Settings())
    return sites["default"].sections[0]


@cache
def news_section():
    site = NewsSite(T0 + 8 * 3600, sessions_per_minute=6, uploads_per_hour=20)
    return section_after(Batch(site.until(T0 + 12 * 3600), Lines()))


def test_a_fetch_of_a_cached_page_costs_a_request_and_extends_nothing():
    warmed = Warmed(Cache(60))
    warmed.due.extend([(0, 1), (50, 1), (130, 1)])
    warmed.serve([(10, 1), (59, 1), (60, 1), (119, 1)], end=120, scored=True)
    assert (warmed.fetches, warmed.misses, list(warmed.due)) == (2, 1, [(130, 1)])


def test_top_n_agrees_with_really_refetching_the_top_pages():
    rng, popularity = np.random.default_rng(0), Popularity()
    unwarmed, warmed = Unwarmed(Cache(60)), Warmed(Cache(60))
    for minute in range(600):
        if popularity.numbers:
            top = np.array(list(popularity.numbers))[np.argsort(-popularity.weights)[:8]]
            warmed.due.extend((60 * minute, page) for page in top.tolist())
        times, pages = 60 * (minute + rng.random(12)), rng.zipf(1.3, 12) % 200
        views = sorted(zip(times.tolist(), pages.tolist(), strict=True))
        unwarmed.serve(views, popularity.rank_then_learn([page for _, page in views], 60), True)
        warmed.serve(views, 60 * minute + 60, True)
    assert unwarmed.avoided_by_top(8) == pytest.approx(unwarmed.misses - warmed.misses, rel=0.05)


def test_top_n_does_not_see_the_views_that_it_is_scored_on():
    popularity = Popularity()
    assert popularity.rank_then_learn([1, 1, 2], 60) == [np.inf] * 3
    assert popularity.rank_then_learn([2, 2, 2, 1, 3], 60) == [2, 2, 2, 1, np.inf]


def test_forecasts_beat_the_baselines_within_the_budget():
    rows = news_section().result()
    assert [(r.ttl_s, r.budget) for r in rows] == [(t, b) for t in (60, 300) for b in (0.5, 1, 2)]
    for row in rows:
        assert 0 < row.requests_per_view <= row.budget + 20 / row.views
        assert row.misses_avoided > row.top_n_misses_avoided > row.on_publish_misses_avoided > 0
    assert sum(r.delayed_misses_avoided for r in rows) < sum(r.misses_avoided for r in rows)


def test_the_table_shows_the_delay():
    grid = news_section().blocks()[0]
    assert "5 s late" in grid.columns and {len(row) for row in grid.rows} == {len(grid.columns)}


def test_too_short_a_history_scores_nothing():
    assert section_after(Batch.of(background(600))).result() == []
