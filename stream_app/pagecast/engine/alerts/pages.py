"""Is one page about to spike?"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pagecast.engine.alerts.ledger import Outlook
from pagecast.engine.alerts.rates import outlook
from pagecast.engine.messages import Window
from pagecast.settings.alerts import Rule
from pagecast_models.stats.trails import page_id
from pagecast_models.surge.shapes import PAST
from pagecast_models.surge.usual_pages import UsualPages

LEARNING_MINUTES = 2 * PAST
CANDIDATES = 5


@dataclass
class PageWatch:
    usual: UsualPages = field(default_factory=UsualPages)

    def observe(self, window: Window | None) -> None:
        if window is None:
            self.usual.learn(np.zeros(0, np.uint64), np.zeros(0, np.int64))
        else:
            self.usual.learn(window.tally.pages, window.tally.views)

    def rising(self, window: Window, rule: Rule) -> Iterator[Outlook]:
        """The outlooks of the few pages that are furthest above their usual, largest first."""
        if self.usual.minutes < LEARNING_MINUTES:
            return
        rows = self.usual.rows
        now = (rows.recent[:, -2] + rows.recent[:, -1]) / 2
        site = self.usual.totals[:-2].sum() / (PAST - 2)
        expected = rows.views / np.maximum(rows.exposure, 1) * site
        pressure = now / np.minimum(
            np.maximum(rule.floor, rule.rise * expected), rule.capacity or np.inf
        )
        near = ((pressure > 0.3) & (rows.recent[:, -1] > 0)).nonzero()[0]
        for row in near[(-pressure[near]).argsort(kind="stable")[:CANDIDATES]].tolist():
            yield self.outlook(window.names[int(rows.page[row])], rule)

    def outlook(self, page: str, rule: Rule) -> Outlook:
        rows = self.usual.rows
        found = (rows.page == np.uint64(page_id(page))).nonzero()[0]
        counts = rows.recent[found[0]] if len(found) else np.zeros(PAST)
        usual = self.usual.usual(int(found[0])) if len(found) else 0
        return outlook(
            "page", page, counts, self.usual.dispersion.value, usual, rule.threshold(usual)
        )
