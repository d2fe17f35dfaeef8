"""Following a cache, and choosing by what it holds."""

from hypothesis import given
from hypothesis import strategies as st

from pagecast.cache_status import CacheStatus
from pagecast.warming.budget import ADVANCE
from pagecast.warming.cache_model import CacheModel
from pagecast.warming.chooser import Chooser, PageRates
from pagecast.warming.copies import Sighting
from pagecast_models.warming.lifetime import Duration
from tests.warming.helper import T0, record


def new_chooser(stale_s=0, origin_share=0.25):
    return Chooser.of(CacheModel(60, stale_s), origin_share, 1)


def chosen(chooser, pages, at_s, delay_s=0, views=10, status=CacheStatus.MISS, **fields):
    fields.setdefault("renders", views)
    forecasts, one, now = PageRates(), record(pages, T0 + at_s, views=views, **fields), T0 + at_s
    forecasts.take(one)
    chooser.offer(one, forecasts.rates)
    taken = []
    for page in chooser.due(now + delay_s):
        chooser.take(page, now + delay_s)
        chooser.cache.fetched(page, now + delay_s, Sighting(status))
        taken.append(page)
    return taken


def logged(at_s, **statuses):
    pages = {f"/{name}": status for name, status in statuses.items()}
    return record(
        [],
        T0 + at_s,
        views=len(pages),
        renders=sum(status != "hit" for status in pages.values()),
        viewed_s_ago=dict.fromkeys(pages, (5, 5)),
        cache_status={page: (status, 5) for page, status in pages.items()},
    )


def test_a_page_is_fetched_again_only_once_it_has_expired():
    chooser = new_chooser()
    assert [at for at in range(0, 160, 15) if chosen(chooser, ["/a"], at)] == [0, 75, 150]


def test_a_visitors_miss_caches_a_page_and_a_hit_does_not_extend_it():
    chooser = new_chooser()
    assert not chosen(chooser, ["/a"], 15, viewed_s_ago={"/a": (10, 10)})
    assert not chosen(chooser, ["/a"], 60, delay_s=5, viewed_s_ago={"/a": (5, 5)})
    assert list(chooser.due(T0 + 66)) == ["/a"]


def test_a_page_that_is_served_stale_is_left_alone_but_a_new_one_is_not():
    chooser = new_chooser(stale_s=600)
    assert not chosen(chooser, ["/a"], 15, viewed_s_ago={"/a": (10, 10)})
    assert chosen(chooser, ["/a", "/new"], 300, new=["/new"]) == ["/new"]
    assert chosen(chooser, ["/a", "/new"], 675) == ["/a"]


def test_a_busy_page_is_left_to_visitors_when_records_are_late():
    pages = {"/busy": 0.99, "/quiet": 0.9}
    assert chosen(new_chooser(), pages, 0, renders=40) == ["/busy", "/quiet"]
    assert chosen(new_chooser(), pages, 0, delay_s=30, renders=40) == ["/quiet"]


@given(st.lists(st.integers(0, 30), max_size=40), st.sampled_from([0.1, 0.25, 2]))
def test_the_budgets_are_never_exceeded(ticks, share):
    chooser, spent = new_chooser(origin_share=share), 0
    for number, renders in enumerate(ticks):
        pages = {f"/{number}/{page}": 0.9 for page in range(50)}
        spent += len(chosen(chooser, pages, 15 * number, views=renders, renders=renders))
        so_far = sum(ticks[: number + 1])
        assert spent <= min(max(share * so_far, ADVANCE) + 1e-9, so_far + ADVANCE)


def test_the_effect_is_what_the_twin_would_have_met():
    chooser = new_chooser()
    chosen(chooser, ["/read", "/unread"], 0)
    chooser.cache.follow(logged(15, read="hit", other="miss"))
    effect = chooser.cache.effect
    assert (effect.misses_spared, effect.unwarmed_misses) == (1, 2)
    assert (effect.renders_added, effect.unwarmed_renders) == (1, 10 + 2)


def test_evictions_and_uncacheable_pages_are_no_purge_but_a_purge_is():
    cache, names = CacheModel(3600), [f"p{number}" for number in range(40)]
    cache.follow(logged(15, **dict.fromkeys(names, "miss")))
    cache.follow(logged(30, **dict.fromkeys(names, "hit")))
    never = dict.fromkeys([f"never{number}" for number in range(10)], "miss")
    kept = dict.fromkeys(names[:10], "hit")
    for tick in range(3, 12):
        cache.follow(logged(15 * tick, **never, **kept, **{names[10 + tick]: "miss"}))
    assert cache.purges.count == 0
    cache.follow(logged(180, **dict.fromkeys(names[30:], "miss")))
    assert cache.purges.count == 1


def test_pages_may_have_lifetimes_of_their_own():
    cache = CacheModel(60)
    for tick in range(1, 30):
        usual = dict.fromkeys("abc", "expired" if tick % 5 == 1 else "hit")
        cache.follow(logged(15 * tick, **usual, long="hit" if tick > 1 else "miss"))
    assert cache.durations(cache.copies["/long"])[0] > 400
    assert cache.durations(cache.copies["/a"])[0] == 60


def test_one_false_observation_does_not_move_a_lifetime():
    lifetime = Duration(60)
    for age_s, ended in [
        (55, False),
        (62, True),
        (58, False),
        (65, True),
        (20, True),
        (300, False),
    ]:
        lifetime.observe(age_s, ended)
        assert lifetime.seconds == 60
