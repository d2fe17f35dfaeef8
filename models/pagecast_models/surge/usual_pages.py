"""Each page's last minutes, and its usual share of the site's views."""

from dataclasses import dataclass, field
from statistics import median

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.sorting import locate
from pagecast_models.core.table import Table
from pagecast_models.surge.dispersion import Dispersion
from pagecast_models.surge.shapes import PAST

KEEP = 0.5 ** (1 / 180)  # usual shares have a half-life of three hours
YOUNG = 60  # minutes
MAX_PAGES = 5000  # the rest are too quiet to matter, and come back as young pages

_SHIFT, _SUM = np.eye(PAST, k=-1), np.ones(PAST)  # products are quicker than short rows


@dataclass
class PageRows(Table):
    page: Ids  # sorted
    recent: Floats  # [page, PAST]
    views: Floats  # decayed, and without the recent minutes
    exposure: Floats  # the site's views, decayed alike, since the page was first seen
    age: Ints  # minutes

    @classmethod
    def new(cls, pages: Ids) -> "PageRows":
        count = len(pages)
        blank = np.zeros((count, PAST)), np.zeros(count), np.zeros(count), np.zeros(count, np.int64)
        return cls(pages, *blank)


@dataclass
class UsualPages:
    """A page's usual rate is its usual share of what the rest of the site gets now.

    So the daily rhythm, and a surge of the whole site, make no page unusual. A young page may
    get what the busiest young page usually does: on a news site that is a lot.
    """

    rows: PageRows = field(default_factory=lambda: PageRows.new(np.zeros(0, np.uint64)))
    totals: Floats = field(default_factory=lambda: np.zeros(PAST))
    minutes: int = 0
    dispersion: Dispersion = field(default_factory=Dispersion)
    weight: float = 0
    total: float = 0  # decayed like `views`
    peaks: list[float] = field(default_factory=list)  # the top share of a young page, by hour

    def learn(self, pages: Ids, views: Ints) -> None:
        """Take one minute's views of sorted `pages`."""
        rows = self.rows
        new = pages[~locate(rows.page, pages)[1]]
        if len(new):
            rows = PageRows.concat([rows, PageRows.new(new)])
            rows = rows[rows.page.argsort(kind="stable")]

        self.minutes += 1
        if self.minutes > PAST:
            self.total = self.total * KEEP + self.totals[0]
            self.weight = self.weight * KEEP + 1
        rows.views = rows.views * KEEP + rows.recent[:, 0]
        rows.exposure = np.where(rows.age >= PAST, rows.exposure * KEEP + self.totals[0], 0)
        rows.age = rows.age + 1
        rows.recent = rows.recent @ _SHIFT
        rows.recent[rows.page.searchsorted(pages), -1] = views
        self.dispersion.learn(rows.recent)
        self.totals = self.totals @ _SHIFT
        self.totals[-1] = views.sum()
        lately = rows.recent @ _SUM

        if self.minutes % YOUNG == 1:
            self.peaks = [*self.peaks[-24:], 0]
        young = rows.age < min(YOUNG, self.minutes - 2 * PAST)
        share = lately[young].max(initial=0) / max(self.totals.sum(), 50)
        self.peaks[-1] = max(self.peaks[-1], float(share))

        size = rows.views + lately
        if len(rows) > MAX_PAGES:
            rows = rows[np.sort(np.argsort(size, kind="stable")[-MAX_PAGES:])]
        elif self.minutes % YOUNG == 0:
            rows = rows[size > 0.5]
        self.rows = rows

    def usual(self, row: int) -> float:
        """Views a minute."""
        rows = self.rows
        share = rows.views[row] / max(rows.exposure[row], 1)
        if rows.age[row] < YOUNG and len(self.peaks) > 1:
            benefit = min(0.5 ** (rows.age[row] / PAST - 2), 1)  # until its own share is known
            share = max(share, benefit * median(self.peaks[:-1]))
        own = share * self.total / max(self.weight, 1)
        rest_now = (self.totals - rows.recent[row])[-3:].sum() / 3
        rest_usually = (1 - min(share, 1)) * self.total / max(self.weight, 1)
        # A dip in the rest of the site lowers the bar only so far.
        return float(own * max((rest_now + 1) / (rest_usually + 1), 0.5))
