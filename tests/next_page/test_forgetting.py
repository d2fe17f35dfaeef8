"""Sites are heard once an hour here, which is enough to keep their clocks running."""

import numpy as np
import pytest

from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.next_page import NextPageModel
from pagecast_models.stats.public import DistinctVisitors
from pagecast_models.stats.tally import ViewTally
from pagecast_models.stats.trails import Trails, page_id


class Site:
    def __init__(self):
        self.model, self.time = NextPageModel(), DAY_S
        self.stats = self.model.stats

    def hour(self, *pages, visitors=3):
        """Some visitors click from the front page to each of `pages`."""
        self.time += HOUR_S
        names = {page_id(page): page for page in ("/", *pages)}
        paths = [["/"], *(["/", page] for page in pages)]
        trails = Trails.concat([Trails.of_path(path) for path in paths])
        trails.waits_s[:] = np.nan_to_num(trails.waits_s, nan=5)
        pairs = [(page, visitor) for page in names for visitor in range(visitors)]
        trails.time[:] = self.time - 1
        tally = ViewTally.count(trails)
        self.stats.observe(self.time - HOUR_S, self.time, tally, names, [], 9999, 1800)
        start = np.full(len(pairs), self.time - 60)
        seen = DistinctVisitors.of(start, *np.array(pairs, np.uint64).T, 3)
        self.stats.count_visitors(seen, 3, 9999)
        self.model.learn(trails, names, 1800, 9999)

    def rest(self, days):
        for _ in range(24 * days):
            self.hour()

    def knows(self, page):
        return self.stats.pages.is_public(page), page in self.stats.pages.names

    def rows(self):
        tables = self.stats.pages, *self.model.tables, self.stats.transitions.keys
        return [len(table) for table in tables]


def test_every_table_levels_off_while_pages_come_and_go():
    site, random, rows = Site(), np.random.default_rng(0), {}
    for hour in range(1, 20 * 24 + 1):
        story, older = f"/news/{hour}", f"/news/{hour - random.integers(1, 12)}"
        site.hour(story, older)
        rows[hour / 24] = site.rows()
    pages, singles, _, rates, links, transitions = np.divide(rows[20], rows[10])
    assert [pages, singles, rates, links, transitions] == pytest.approx([1] * 5, abs=0.05)


def test_a_dead_page_leaves_no_row_behind():
    site = Site()
    site.hour()
    before = site.rows()
    site.hour("/news/1")
    site.rest(7)
    assert all(np.greater(site.rows(), before)[:-1])  # a single transition has decayed by now
    site.rest(2)
    assert site.rows() == before


def test_a_page_that_keeps_coming_back_is_waited_for_longer():
    site = Site()
    for days in 7, 14:
        site.hour("/report")
        site.rest(days)
        assert site.knows("/report") == (True, True)
    site.rest(2)
    assert site.knows("/report") == (False, False)


def test_an_outage_ages_nothing():
    site = Site()
    site.hour("/news/1")
    site.time += 60 * DAY_S
    site.stats.skip(site.time)
    site.rest(1)
    assert site.knows("/news/1") == (True, True)


def test_the_visitors_of_a_private_page_are_forgotten_after_a_day():
    site = Site()
    site.hour("/letters/7", visitors=1)
    assert page_id("/letters/7") in site.stats.private.visitors
    site.rest(1)
    assert not site.stats.private.visitors
