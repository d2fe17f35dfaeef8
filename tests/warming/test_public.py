import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pagecast.engine.pipeline import Pipeline
from pagecast.events import Event, Kind
from pagecast.records import to_json_lines
from pagecast_models.stats.pages import Pages
from pagecast_models.stats.public import DistinctVisitors, PrivatePages
from tests.warming.helper import T0, background, listed, replay, view, warm_only


def public_after(events):
    pipeline = Pipeline()
    records = replay(events, pipeline=pipeline)
    return pipeline.forecaster.requests["default"].stats.pages, records


def test_one_visitors_private_page_never_appears():
    reloads = [view(h * 2000 + s, "ann", "/letters/7") for h in range(4) for s in range(0, 90, 3)]
    public, records = public_after(background(7000) + reloads)
    assert listed(records) == {"/"}
    assert b"letters" not in to_json_lines(records)
    assert public.is_public("/") and not public.is_public("/letters/7")


def test_the_third_visitor_makes_a_page_public():
    visits = [view(at, who, "/a") for at, who in ((10, "ann"), (200, "bob"), (400, "cy"))]
    _, records = public_after(background(600) + visits)
    first = next(one for one in records if "/a" in listed([one]))
    assert T0 + 400 < first.time.timestamp() <= T0 + 480


def test_an_upload_makes_a_page_public_but_not_safe():
    uploads = [Event(T0 + 100, Kind.UPLOAD, page=page) for page in ("/new", "/admin/new")]
    public, records = public_after(background(300) + uploads)
    assert public.is_public("/new")
    assert listed(records) == {"/", "/new"}


def test_a_template_is_never_listed():
    items = [view(at, f"buyer-{at}", "/item/{id}") for at in range(0, 300, 10)]
    assert listed(replay(background(300) + items, warm_only())) == {"/"}


def seen(*pairs, end=60):
    start = np.full(len(pairs), end - 60)
    return DistinctVisitors.of(start, *np.array(pairs, np.uint64).reshape(-1, 2).T, enough=3)


def one_page():
    pages = Pages()
    pages.admit(np.ones(1, np.uint64), {1: "/"}, np.zeros(1, int))
    return pages


def test_a_new_address_every_day_is_not_several_visitors():
    private, pages = PrivatePages(), one_page()
    for day in range(10):
        private.observe(day * 86_000, seen((1, day), end=day * 86_000), pages, 3, 100)
    assert not pages.public.any()


def test_the_private_pages_are_bounded_and_the_latest_viewed_stay():
    private, pages = PrivatePages(), one_page()
    for page in range(2, 200):
        private.observe(page, seen((1, page // 150), (page, 1)), pages, 2, 10)
    assert len(private.visitors) == 10
    assert pages.public.all()


@given(st.lists(st.tuples(st.integers(1, 2), st.integers(0, 40)), max_size=150), st.integers(1, 4))
def test_merged_windows_count_distinct_visitors(pairs, parts):
    merged = DistinctVisitors.concat([seen(*pairs[part::parts]) for part in range(parts)]).summed()
    for page in 1, 2:
        visitors = {visitor for viewed, visitor in pairs if viewed == page}
        found = merged.visitor[merged.page == page].tolist()
        assert min(len(visitors), 3) <= len(found) == len(visitors.intersection(found))
        assert len(found) <= 3 * parts
