"""Crowds, surges, uploads, outages and floods."""

import numpy as np
import pytest

from pagecast.support import codec
from pagecast_models.stats.pages import section_of
from tests.visits.site import CHAIN, START, Site, ids, settings


@pytest.fixture
def site():
    site = Site(settings(emit={"accuracy"}))
    site.run(90)
    return site


def test_records():
    site = Site(settings(every_s=300, top=2, horizons_s=(60, 120)))
    records = site.run(60)
    assert [record.horizon_s for record in records] == [60, 120] * 12
    assert (records[0].state, records[-1].state) == ("learning", "ready")
    home, intro = records[-1].pages
    assert (home.page, intro.page) == ("/", "/docs/intro")
    assert home.low < home.mean == site.mean("/", 120) < home.high
    assert records[-1].total == site.visits.total(120)


def test_intervals_cover(site):
    covered = []
    for _ in range(450):
        counts = {page: site.visits.page(page, 60) for page in CHAIN}
        site.run(1)
        actual = dict(zip(site.visits.names(site.tally.pages), site.tally.views, strict=True))
        covered += [c.low <= actual.get(page, 0) <= c.high for page, c in counts.items()]
    assert 0.88 < np.mean(covered) < 0.97


def test_a_crowd_is_expected_downstream_before_it_gets_there(site):
    site.arrive("/docs/intro", 400)
    site.minute()
    site.arrive("/docs/intro", 400)
    coming = sum(page == "/docs/api" and time < site.time + 60 for time, _, page in site.future)
    assert site.mean("/docs/api") == pytest.approx(coming, rel=0.25)
    assert coming > 3 * site.tally.views[site.tally.pages == ids(["/docs/api"])] / 2


@pytest.mark.parametrize("per_minute", [20, 2000])
def test_an_outside_link_is_followed_up_and_down(site, per_minute):
    home = site.mean("/", 600)
    for _ in range(2):
        site.arrive("/news/scoop", per_minute)
        site.run(1)
    assert site.mean("/news/scoop") == pytest.approx(per_minute, rel=0.3)
    assert site.mean("/", 600) == pytest.approx(home, rel=0.2)
    site.run(5)
    assert site.mean("/news/scoop") < per_minute / 10


def test_a_link_from_the_home_page_is_followed(site):
    promoted = CHAIN | {"/": (25, {"/news/scoop": 0.8})}
    for _ in range(4):
        site.arrive("/", 20, promoted)
        site.minute()
    assert site.mean("/news/scoop", 300) == pytest.approx(5 * 16, rel=0.35)
    assert next(iter(site.visits.sources("/news/scoop", 300).pages)) == "/"


def test_an_upload_borrows_from_its_section(site):
    for story in range(8):
        site.minute(uploaded=[f"/news/{story}", f"/legal/{story}"])
        for _ in range(5):
            site.arrive(f"/news/{story}", 10)
            site.run(1)
    site.minute(uploaded=["/news/new", "/legal/new"])
    assert site.mean("/news/new", 300) == pytest.approx(50, rel=0.2)
    assert site.mean("/legal/new", 300) < 5
    site.run(10)
    assert site.mean("/news/new") < 0.5


def test_sections():
    same = ["/news/1", "/news/launch/", "/news/2026/03/launch", "/news/a?from=/b/c"]
    assert len(set(map(section_of, same))) == 1
    assert len(set(map(section_of, ["/about", "/news/1", "/news/world/1"]))) == 3


def test_an_outage_is_not_learned(site):
    site.settings, site.future = settings(), []
    for _ in range(3):  # the silence is not yet known to be an outage
        site.minute()
    assert site.mean("/") < 5
    for _ in range(120):
        record = site.minute(in_outage=True)[0]
    assert record.state == "stale"
    assert record.pages[0].mean == pytest.approx(21, rel=0.1)
    assert site.run(1)[0].state == "ready"
    assert site.mean("/", 600) == pytest.approx(210, rel=0.15)


def test_a_flood_neither_fills_memory_nor_pushes_real_pages_out(site):
    site.settings = settings(max_pages=40, emit={"accuracy"})
    site.arrive("/rarely", 1)
    site.run(5)
    sizes = []
    for minute in range(30):
        for number in range(200):
            site.arrive(f"/search/{minute}-{number}", 1)
        site.arrive("/news/scoop", 3 * (minute >= 25))
        site.run(1)
        assert len(site.visits.forecast([60]).ids) <= 40
        sizes.append(len(codec.encode(site.visits.stats)))
    assert None not in site.visits.names(ids([*CHAIN, "/rarely", "/news/scoop"]))
    assert site.mean("/", 600) == pytest.approx(210, rel=0.25)
    assert site.visits.total(60).mean == pytest.approx(250, rel=0.25)
    assert sizes[-1] < 1.2 * sizes[5]


def test_a_new_page_gets_into_a_full_model_at_once():
    site = Site(settings(max_pages=10))
    for minute in range(6):
        for number in range(10):
            site.arrive(f"/old/{number}", 9)
        site.arrive("/new", int(minute == 5))
        site.minute()
    assert site.mean("/new") > 0


def test_what_has_faded_is_forgotten(site):
    site.visits.stats.silent = 20 * 1440
    site.future, site.time = [], START + 21 * 86_400 - 60  # the sweep is at midnight
    site.arrive("/pricing", 1)
    site.minute()
    assert site.visits.forecast([60]).names == ["/pricing"]
    assert not len(site.visits.stats.transitions.keys)


def test_a_page_that_appears_late_in_a_window(site):
    site.future += [(site.time + 40 + i / 20, 10**6 + i, "/news/scoop") for i in range(400)]
    site.run(1)
    assert site.mean("/news/scoop") == pytest.approx(1200, rel=0.35)


def test_a_quiet_site_is_trained_by_the_clock_and_a_burst_brings_that_forward():
    site = Site(settings(emit={"alert"}))
    model = site.visits.model
    model.awaited_views = 1
    for minute in range(600):
        site.arrive("/pricing", int(minute % 10 == 0))
        site.minute()
    assert 5 <= (examples := model.examples) <= 8  # of 60 views
    assert model.example_at > site.time + 600
    site.arrive("/pricing", 30)
    site.run(10, per_minute=0)
    assert model.examples == examples + 1
