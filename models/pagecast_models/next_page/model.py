"""The next-page model: counts shortlist pages, a ranker orders them, and timing adds when.

This is candidate generation followed by ranking, as in Covington, Adams and Sargin, "Deep Neural
Networks for YouTube Recommendations" (2016). Pages and their names come from the site's statistics.
"""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from math import ceil, inf

import numpy as np
from numpy.typing import ArrayLike

from pagecast_models.core.arrays import Floats, Ids, Shared
from pagecast_models.core.decay import decay
from pagecast_models.core.keys import largest, unpack
from pagecast_models.core.units import HOUR_S, WEEK_S, WINDOW_S
from pagecast_models.next_page import waits
from pagecast_models.next_page.choices import Choices
from pagecast_models.next_page.facets import describe
from pagecast_models.next_page.ranker import Ranker
from pagecast_models.next_page.rows import KeyedRows
from pagecast_models.next_page.sampling import Backlog, TrainingBatch
from pagecast_models.next_page.shortlist import CANDIDATES, Contexts
from pagecast_models.next_page.timing import Timing
from pagecast_models.stats.half_lives import DAY
from pagecast_models.stats.site import StatsReader
from pagecast_models.stats.trails import Trails

MAX_PAGES = 20_000  # the sampled clicks could say nothing of more
ROWS_A_PAGE, SPARE_ROWS = 2, 1000  # the size of each table of counts
RANKED_CLICKS = 32  # a window's clicks that the ranker learns from
BUSY_VIEWS = 64  # a minute: with about half as many clicks, they make a site busy
# On a busy site, a ranker that has taken so many steps learns so many clicks, and only this often.
PRACTISED_STEPS, PRACTISED_CLICKS, PRACTISED_EVERY_S = 1000, 128, 600
READY_AFTER_CLICKS = 500
# A small training batch costs as much as a large one, so a ready model waits for either of these.
BATCH_VIEWS, BATCH_EVERY_S = 48, 300
FULL_BATCH_VIEWS = 384  # about as many as a batch has room for
# Once it has learned so many clicks, the model of a busy site waits for larger batches.
STEADY_AFTER_CLICKS, STEADY_BATCH_VIEWS = 10_000, 576
HALF_LIFE_S = WEEK_S
DECAY_EVERY_S = HOUR_S


@dataclass(frozen=True)
class Answers:
    """One row a view. Its candidates, leaving and the pages not listed add up to 1."""

    pages: Ids  # [view, candidate], best first
    probability: Floats  # 0 where there is no candidate
    exit_probability: Floats
    wait_s: Floats  # [view, (low, median, high)]


@dataclass
class NextPageModel(StatsReader):
    contexts: Contexts = field(default_factory=Contexts)
    timing: Timing = field(default_factory=Timing)
    ranker: Shared[Ranker | None] = None  # made at the first click
    backlog: Backlog = field(default_factory=Backlog)
    clicks: int = 0  # learned from
    trained_at: int = 0  # the end of the latest training batch
    decayed_at: int = 0  # by the site's uptime

    @property
    def ready(self) -> bool:
        return self.clicks >= READY_AFTER_CLICKS

    @property
    def tables(self) -> tuple[KeyedRows, ...]:
        contexts, timing = self.contexts, self.timing
        return contexts.singles.table, contexts.pairs.table, timing.rates, timing.links

    def rebuild(self) -> None:
        """Fill a new model's tables from the statistics. The ranker starts from its prior."""
        stats, pages = self.stats, self.stats.pages
        self._set_clocks()
        self.clicks, self.decayed_at = stats.clicks, stats.uptime_s
        clicks = stats.transitions.faded(stats.windows, DAY)
        if len(at := largest(clicks, ROWS_A_PAGE * MAX_PAGES)):
            reached, left = (pages.ids[page] for page in unpack(stats.transitions.keys[at]))
            source, target = describe(np.array([left, reached]), pages, {})
            self.contexts.learn_singles(left, source, target, clicks[at])
        if len(at := largest(pages.views[DAY], MAX_PAGES)):
            facets = describe(pages.ids[at], pages, {})
            self.timing.seed(facets, pages.views[DAY, at], stats.phases[:, at])

    def predict(self, trails: Trails, names: Mapping[int, str], waited_s: ArrayLike = 0) -> Answers:
        """Answer for one or more views, `waited_s` after each. `names` names their new pages."""
        choices = Choices.of(trails, names, self.stats.pages, self.contexts)
        ranker = self.ranker or Ranker.of(len(choices.features))
        share = ranker.predict(choices).astype(float)

        timeout_s = self.timing.timeout_s
        waited = np.minimum(waited_s, np.full(len(trails), float(timeout_s)))[:, None]
        outcome = self.timing.predict(trails, choices.here)
        usual, leaving = outcome[:, :-1], outcome[:, -1]
        to_come = usual * waits.remaining(waited, timeout_s)
        leaving = leaving / (leaving + to_come.sum(axis=1))
        if waited.any():
            share *= self.timing.survival(trails.pages[:, :1], choices.pages, usual, waited) + 1e-12
            share /= share.sum(axis=1, keepdims=True)

        best = np.arange(len(trails))[:, None], np.argsort(-share[:, :-1], kind="stable")
        return Answers(
            choices.pages[best],
            share[best] * (1 - leaving[:, None]),
            leaving,
            waits.quantiles(to_come, waited, timeout_s),
        )

    def wanted(self, is_read: bool) -> tuple[int, float]:
        """Training is due once so many more views have come, or at this time."""
        is_steady = self.clicks >= STEADY_AFTER_CLICKS and self._is_busy
        least = (BATCH_VIEWS if self.ready else 1) if is_read else FULL_BATCH_VIEWS
        views = (STEADY_BATCH_VIEWS if is_steady else least) - self.backlog.views
        if not is_read:
            return views, inf
        if not (self.backlog.views or self.timing.cohorts):
            return 1, inf
        return views, self.trained_at + min(
            BATCH_EVERY_S, self.timing.timeout_s
        ) // WINDOW_S * WINDOW_S

    def learn(
        self,
        viewed: Trails | None,
        names: Mapping[int, str],
        timeout_s: int,
        max_pages: int,
        is_read: bool = True,
    ) -> None:
        """Take the views that the statistics have just counted, or their `sample`."""
        self.timing.timeout_s, (views, time) = timeout_s, self.wanted(is_read)
        if viewed is not None and len(viewed):
            self.backlog.add(viewed, names)
            views -= int(viewed.copies.sum())
        if views <= 0 or self.stats.time >= time:
            self.train(max_pages)

    def train(self, max_pages: int) -> None:
        """Learn the backlog now."""
        backlog, self.backlog, end = self.backlog, Backlog(), self.stats.time
        self._set_clocks()
        rate = self._train(end, backlog) if backlog.views else 1.0
        self.timing.age(end, rate)
        self.trained_at = end
        self._forget(ROWS_A_PAGE * min(max_pages, MAX_PAGES) + SPARE_ROWS)

    def interrupt(self, max_pages: int) -> None:
        """An outage has begun: the clicks of those who are waiting will not be seen."""
        if self.backlog.views >= BATCH_VIEWS:
            self.train(max_pages)
        self.timing.cohorts.clear()
        self.backlog = Backlog()

    @property
    def _is_busy(self) -> bool:
        return self.timing.pace >= BUSY_VIEWS

    def _train(self, end: int, backlog: Backlog) -> float:
        """Returns the rate at which clicks were sampled."""
        viewed = Trails.concat(backlog.trails)
        batch, names = TrainingBatch.of(viewed, end), backlog.names
        windows = max(ceil((end - max(viewed.time.min(), self.trained_at)) / WINDOW_S), 1)
        views, clicks = batch.views, batch.clicks
        facets = describe(views.pages[:, :2], self.stats.pages, names)
        target, source, before = facets[:, 0], facets[:clicks, 1], views[:clicks].rewound()
        if clicks:
            chosen = views.pages[:clicks, 0]
            if ranked := self._clicks_to_rank(end, windows):
                self._rank(before[:ranked], chosen[:ranked], names)
            wait_s = views.waits_s[:clicks, 0].astype(float)
            self.timing.learn_clicks(before, source, chosen, wait_s, batch.weight[:clicks])
        self.timing.learn_views(end, windows * WINDOW_S, views, target, batch.stands_for)
        self.contexts.learn(before.pages, source, target, batch.weight)
        self.clicks += clicks
        return batch.rate

    def _clicks_to_rank(self, end: int, windows: int) -> int:
        if not (self._is_busy and self.ranker and self.ranker.steps >= PRACTISED_STEPS):
            return RANKED_CLICKS * windows
        is_due = end // PRACTISED_EVERY_S > self.trained_at // PRACTISED_EVERY_S
        return PRACTISED_CLICKS if is_due else 0

    def _rank(self, before: Trails, chosen: Ids, names: Mapping[int, str]) -> None:
        """The ranker learns from counts that do not hold these clicks yet."""
        choices = Choices.of(before, names, self.stats.pages, self.contexts)
        listed = (choices.pages == chosen[:, None]) & choices.offered
        listed[:, CANDIDATES] = True
        self.ranker = deepcopy(self.ranker) or Ranker.of(len(choices.features))
        self.ranker.make_room(len(self.stats.pages))
        self.ranker.learn(choices, listed.argmax(axis=1))

    def _set_clocks(self) -> None:
        for table in self.tables:
            table.now_s = self.stats.uptime_s

    def _forget(self, rows: int) -> None:
        counts = self.contexts.singles, self.contexts.pairs, self.timing
        elapsed_s = self.stats.uptime_s - self.decayed_at
        if due := elapsed_s >= DECAY_EVERY_S:
            self.decayed_at = self.stats.uptime_s
            for part in counts:
                part.decay(keep := decay(elapsed_s, HALF_LIFE_S))
            self.ranker = self.ranker and self.ranker.decayed(keep)
        for table in counts:
            if due or table.size > rows:
                table.prune(rows)
