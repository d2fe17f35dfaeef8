from hypothesis import given
from hypothesis import strategies as st

from pagecast.warming.chooser import FIRST_CREDIT, Chooser
from tests.warming.helper import T0, record


def chosen(chooser, pages, at_s, delay_s=0, views=10, **fields):
    chooser.offer(record(pages, T0 + at_s, views=views, **fields))
    return list(chooser.choose(T0 + at_s + delay_s))


def test_a_page_is_fetched_again_only_once_it_has_expired():
    chooser = Chooser(60, 1)
    assert [at for at in range(0, 150, 15) if chosen(chooser, ["/a"], at)] == [0, 60, 120]


def test_a_visitors_miss_caches_a_page_and_a_hit_does_not_extend_it():
    chooser = Chooser(60, 1)
    assert not chosen(chooser, ["/a"], 15, viewed_s_ago={"/a": (10, 10)})
    assert not chosen(chooser, ["/a"], 60, viewed_s_ago={"/a": (5, 5)})
    assert chosen(chooser, ["/a"], 75) == ["/a"]


def test_a_busy_page_is_left_to_visitors_when_records_are_late():
    pages = {"/busy": 0.99, "/quiet": 0.4}
    assert chosen(Chooser(60, 1, credit=4), pages, 0, views=0) == ["/busy", "/quiet"]
    assert chosen(Chooser(60, 1, credit=4), pages, 0, delay_s=30, views=0) == ["/quiet"]


def test_credit_is_saved_for_likely_pages():
    chooser = Chooser(60, 1)
    unlikely = {f"/{number}": 0.05 for number in range(100)}
    assert 0 < len(chosen(chooser, unlikely, 0, views=0)) < FIRST_CREDIT - 2
    assert chosen(chooser, {**unlikely, "/sure": 0.9}, 15, views=0) == ["/sure"]


@given(st.lists(st.integers(0, 30), max_size=40), st.sampled_from([0.1, 0.5, 2]))
def test_the_budget_is_never_exceeded(ticks, budget):
    chooser, spent = Chooser(60, budget), 0
    for number, views in enumerate(ticks):
        pages = {f"/{number}/{page}": 0.9 for page in range(50)}
        spent += len(chosen(chooser, pages, 15 * number, views=views))
        assert spent <= FIRST_CREDIT + budget * sum(ticks[: number + 1])
