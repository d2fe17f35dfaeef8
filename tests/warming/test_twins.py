"""What warming achieves and costs, beside an unwarmed twin of a simulated cache."""

from collections import Counter
from functools import cache

import pytest

from pagecast.cache_status import CacheStatus
from tests.warming.helper import T0
from tests.warming.twins import Twins, zipf_views

DEPLOY_S, END_S = 480, 840


@cache
def views(end_s=END_S):
    return zipf_views(-3600, end_s)


def assert_within_budget(twins, share=0.25):
    """At the end of every minute."""
    for end_s in range(60, int(twins.met[-1][0] - T0), 60):
        _, renders = twins.between(0, end_s)
        assert renders <= 1 + share or twins.added <= 10


@pytest.mark.parametrize("logged", [True, False])
@pytest.mark.parametrize("varnish", [True, False])
def test_an_emptied_cache_is_noticed_and_refilled_within_the_budget(logged, varnish):
    twins = Twins(stale_s=3600, logged=logged, varnish=varnish, emptied_at_s=DEPLOY_S).run(views())
    misses, renders = twins.between(DEPLOY_S + 60)
    assert misses < 0.5 and renders < 1.35
    assert_within_budget(twins)
    report = twins.report
    assert report.refills == 1 and report.emptied_at == pytest.approx(T0 + DEPLOY_S, abs=20)
    assert "refilling" not in twins.verdicts[:80] and "refilling" in twins.verdicts

    twins.between(0)
    assert report.misses_spared == pytest.approx(twins.spared, rel=0.1)
    assert report.renders_added == pytest.approx(twins.added, rel=0.1)
    met = Counter(status for at, _, status in twins.fetches if at > T0 + DEPLOY_S)
    assert met[CacheStatus.STALE] < met[CacheStatus.MISS] / 10
    assert len({page for _, page, _ in twins.fetches}) > 200


@pytest.mark.parametrize("logged", [True, False])
def test_a_long_lived_cache_does_not_stay_empty(logged):
    twins = Twins(ttl_s=86_400, logged=logged, emptied_at_s=DEPLOY_S).run(views())
    assert twins.between(DEPLOY_S + 60)[0] < 0.75 and twins.report.refills == 1


def test_a_warmer_that_joins_a_young_cache_finds_that_unseen_pages_are_missing():
    twins = Twins(stale_s=3600, varnish=True, joins_at_s=30).run(views(360))
    assert twins.between(60)[0] < 0.7


def test_being_told_starts_the_refill_at_once():
    twins = Twins(stale_s=3600, logged=False, emptied_at_s=600, told=True).run(views(630))
    fills = [at - T0 for at, _, status in twins.fetches if status == CacheStatus.MISS]
    assert sum(600 < at < 610 for at in fills) >= 5 and twins.report.refills == 1


@pytest.mark.parametrize(
    ("cache", "learned"),
    [
        ({"ttl_s": 20}, (20, 0)),
        ({"ttl_s": 20, "logged": False}, (20, 0)),
        ({"ttl_s": 180, "logged": False}, (180, 0)),
        ({"ttl_s": 120, "stale_s": 10, "varnish": True}, (120, 10)),  # as it comes
        ({"ttl_s": 45, "headers": {"cache-control": "s-maxage=45"}, "logged": False}, (45, 0)),
        ({"ttl_s": 60, "headers": {"cache-control": "max-age=3600"}}, (60, 0)),
    ],
)
def test_the_lifetime_is_learned(cache, learned):
    twins = Twins(**cache).run(views())
    assert (twins.report.lifetime_s, twins.report.stale_s) == learned
    assert twins.report.refills == 0
    misses, renders = twins.between(0)
    assert misses < 0.85 and renders <= 1.25


@pytest.mark.parametrize("share", [0.1, 0.25])
def test_a_surge_does_not_break_the_budget(share):
    surge = zipf_views(120, 240, per_s=40, pages=3000, seed=1)
    twins = Twins().run(sorted(views(420) + surge), origin_budget=share, rate_per_s=100)
    assert_within_budget(twins, share)
    assert twins.between(0)[1] > 1 + share / 2


def test_a_cache_of_one_second_is_hardly_warmed():
    twins = Twins(ttl_s=1).run(views(300))
    assert twins.report.lifetime_s <= 5 and twins.between(0)[1] <= 1.25


def test_requests_have_a_budget_too():
    twins = Twins().run(views(300), budget=0.05)
    assert 0 < len(twins.fetches) <= 0.05 * len(twins.met) + 12
