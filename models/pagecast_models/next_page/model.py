"""The next-page model: counts shortlist pages, a ranker orders them, and timing adds when."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from pagecast_models.core.arrays import Bools, Floats, Ids
from pagecast_models.core.store import Store
from pagecast_models.core.units import HOUR_S, WEEK_S, WINDOW_S
from pagecast_models.next_page import waits
from pagecast_models.next_page.catalog import Catalog
from pagecast_models.next_page.choices import Choices
from pagecast_models.next_page.links import CANDIDATES, Links
from pagecast_models.next_page.ranker import Ranker
from pagecast_models.next_page.sampling import Backlog, Lesson
from pagecast_models.next_page.timing import Timing
from pagecast_models.stats.trails import Trails

MAX_PAGES = 20_000  # the sample could say nothing of more
ROWS_A_PAGE, SPARE_ROWS = 2, 1000  # of each table of counts
RANKED_CLICKS = 32  # a window's clicks that the ranker learns from
READY_AFTER_CLICKS = 500
# A lesson costs much the same however small, so a ready model waits for either of these.
LESSON_VIEWS, LESSON_EVERY_S = 48, 300
HALF_LIFE_S = WEEK_S
FADE_EVERY_S = HOUR_S


@dataclass(frozen=True)
class Answers:
    """One row a view. Its candidates, leaving and the pages not listed add up to 1."""

    pages: Ids  # [view, candidate], best first
    probability: Floats  # 0 where there is no candidate
    public: Bools
    exit_probability: Floats
    wait_s: Floats  # [view, (low, median, high)]


@dataclass
class NextPageModel:
    catalog: Catalog = field(default_factory=Catalog)
    links: Links = field(default_factory=Links)
    timing: Timing = field(default_factory=Timing)
    ranker: Ranker | None = None  # made at the first click
    backlog: Backlog = field(default_factory=Backlog)
    clicks: int = 0  # learned from
    unfaded_s: int = 0

    @property
    def ready(self) -> bool:
        return self.clicks >= READY_AFTER_CLICKS

    @property
    def stores(self) -> tuple[Store, ...]:
        singles, pairs, timing = self.links.singles, self.links.pairs, self.timing
        return self.catalog.store, singles.store, pairs.store, timing.rates, timing.links

    def predict(self, trails: Trails, names: Mapping[int, str], waited_s: ArrayLike = 0) -> Answers:
        """Answer for one or more views, `waited_s` after each. `names` names their new pages."""
        choices = Choices.of(trails, names, self.catalog, self.links)
        ranker = self.ranker or Ranker.of(len(choices.features))
        share = ranker.predict(choices).astype(float)

        timeout_s = self.timing.timeout_s
        waited = np.minimum(waited_s, np.full(len(trails), float(timeout_s)))[:, None]
        outcome = self.timing.predict(trails, choices.here)
        usual, leaving = outcome[:, :-1], outcome[:, -1]
        to_come = usual * waits.remaining(waited, timeout_s)
        leaving = leaving / (leaving + to_come.sum(axis=1))
        if waited.any():
            share *= self.timing.patience(trails.pages[:, :1], choices.pages, usual, waited) + 1e-12
            share /= share.sum(axis=1, keepdims=True)

        best = np.arange(len(trails))[:, None], np.argsort(-share[:, :-1], kind="stable")
        return Answers(
            choices.pages[best],
            share[best] * (1 - leaving[:, None]),
            choices.public[best],
            leaving,
            waits.quantiles(to_come, waited, timeout_s),
        )

    def learn(
        self,
        end: int,
        viewed: Trails,
        names: Mapping[int, str],
        public: Container[int],
        timeout_s: int,
        max_pages: int,
    ) -> None:
        """Take the views of the minute that ends at `end`: all of them, or `sample`s."""
        self.timing.timeout_s = timeout_s
        self.backlog.add(viewed, names)
        waited_s = end - self.catalog.store.clock.time
        few = self.ready and self.backlog.views < LESSON_VIEWS
        if few and waited_s < min(LESSON_EVERY_S, timeout_s):
            return
        backlog, self.backlog = self.backlog, Backlog()
        for store in self.stores:
            elapsed_s = store.clock.advance(end)
        rate = self._learn(end, backlog, public) if backlog.views else 1.0
        self.timing.age(end, rate)
        self._forget(elapsed_s, min(max_pages, MAX_PAGES))

    def interrupt(self) -> None:
        """The feed is dead: the clicks of those who are waiting will not be seen."""
        self.timing.cohorts.clear()
        self.backlog = Backlog()

    def _learn(self, end: int, backlog: Backlog, public: Container[int]) -> float:
        """Returns the rate at which clicks were sampled."""
        lesson, names = Lesson.of(Trails.concat(backlog.trails), end), backlog.names
        views, clicks, windows = lesson.views, lesson.clicks, len(backlog.trails)
        facets, _ = self.catalog.describe(views.pages[:, :2], names)
        target, source, before = facets[:, 0], facets[:clicks, 1], views[:clicks].rewound()
        if clicks:
            chosen, ranked = views.pages[:clicks, 0], RANKED_CLICKS * windows
            self._rank(before[:ranked], chosen[:ranked], names)
            wait_s = views.waits_s[:clicks, 0].astype(float)
            self.timing.learn_clicks(before, source, chosen, wait_s, lesson.weight[:clicks])
        self.timing.learn_views(end, windows * WINDOW_S, views, target, lesson.stands_for)
        self.links.learn(before.pages, source, target, lesson.weight)
        self.catalog.learn(target, lesson.weight, names, public)
        self.clicks += clicks
        return lesson.rate

    def _rank(self, before: Trails, chosen: Ids, names: Mapping[int, str]) -> None:
        """The ranker learns from counts that do not hold these clicks yet."""
        choices = Choices.of(before, names, self.catalog, self.links)
        listed = (choices.pages == chosen[:, None]) & choices.offered
        listed[:, CANDIDATES] = True
        self.ranker = self.ranker or Ranker.of(len(choices.features))
        self.ranker.learn(choices, listed.argmax(axis=1))

    def _forget(self, elapsed_s: int, limit: int) -> None:
        self.catalog.age(elapsed_s)
        self.unfaded_s += elapsed_s
        due = self.unfaded_s >= FADE_EVERY_S
        counts = self.links.singles, self.links.pairs, self.timing
        if due:
            keep, self.unfaded_s = 0.5 ** (self.unfaded_s / HALF_LIFE_S), 0
            for part in (self.catalog, *counts, self.ranker):
                if part is not None:
                    part.fade(keep)
        if due or self.catalog.size > limit:
            self.catalog.prune(limit)
        rows = ROWS_A_PAGE * limit + SPARE_ROWS
        for table in counts:
            if due or table.size > rows:
                table.prune(rows)
