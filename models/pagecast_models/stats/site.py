"""Everything that has been observed of one site's pages. Models read it and never change it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.keys import values_at
from pagecast_models.core.matrices import Matrix
from pagecast_models.core.sorting import ranked
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.stats import dwell
from pagecast_models.stats.adding import Addition
from pagecast_models.stats.cold_start import ColdStart
from pagecast_models.stats.forward_decay import HALF_LIVES
from pagecast_models.stats.half_lives import KEEP, SCALES, exposure_s
from pagecast_models.stats.pages import (
    STAYS,
    Pages,
)
from pagecast_models.stats.presence import Presence
from pagecast_models.stats.public import DistinctVisitors, PrivatePages
from pagecast_models.stats.recent import RecentViews
from pagecast_models.stats.rises import Rises
from pagecast_models.stats.tally import NO_VIEWS, ViewTally
from pagecast_models.stats.trails import page_id
from pagecast_models.stats.transitions import Transitions

TRANSITIONS_PER_PAGE = 12  # their cap, as a multiple of the cap on pages
LEAST_TRANSITIONS = 10_000  # the lowest that cap can be
PRUNED_TO = 0.9  # of that cap, so that pruning is not needed in every window
SWEEP_EVERY_S = DAY_S  # between two searches for counts that have decayed to nothing

_ESTIMATES = "phases", "readers", "jumps", "uploads"


@dataclass
class SiteStats:
    """The sufficient statistics of the site's Markov chain.

    Windows without a view are only counted in `silent`. Their decay is applied when a view ends
    the silence, since until then it may prove to be an outage, which must age nothing.
    """

    time: int = 0  # everything before it has been counted
    in_outage: bool = False
    pages: Pages = field(default_factory=Pages)
    transitions: Transitions = field(default_factory=Transitions)
    presence: Presence = field(default_factory=Presence)
    cold_start: ColdStart = field(default_factory=ColdStart)
    recent: RecentViews = field(default_factory=RecentViews)
    rises: Rises = field(default_factory=Rises)
    private: PrivatePages = field(default_factory=PrivatePages)
    clicks: int = 0  # ever made
    # [half-life, (views, pages' first views)] of the whole site, held like the pages' counts.
    totals: Floats = field(default_factory=lambda: np.zeros((SCALES, 2)))
    windows: int = 0  # up to the latest with a view, outages aside
    silent: int = 0  # windows since then

    @property
    def uptime_s(self) -> int:
        """A clock that stands still in an outage."""
        return (self.windows + self.silent) * WINDOW_S

    @property
    def views(self) -> Floats:
        """By half-life, as of the latest. Those of evicted pages count too."""
        return self.totals[:, 0] * HALF_LIVES.left(self.windows)[:, 0]

    @property
    def first_views(self) -> Floats:
        """The same for the pages that were viewed for the first time."""
        return self.totals[:, 1] * HALF_LIVES.left(self.windows)[:, 0]

    def rates(self, at: Ints) -> Floats:
        """The views a second of the pages at some positions, as [half-life, page]."""
        per_s = KEEP**self.silent / exposure_s(self.windows + self.silent)
        return self.pages.views.take(at, 1) * per_s[:, None]

    # Estimates that several models read. Each is kept until what it rests on changes.

    @cached_property
    def phases(self) -> Floats:
        return dwell.phases(self.pages)

    @cached_property
    def readers(self) -> Floats:
        return self.presence.readers(self.phases, self.time)

    @cached_property
    def jumps(self) -> Matrix:
        return self.transitions.jump_matrix(self.pages.departures, self.windows)

    @cached_property
    def uploads(self) -> tuple[Ints, Bools, Floats]:
        return self.cold_start.expected(self.pages, exposure_s(self.windows + self.silent))

    def stops(self, tally: ViewTally, max_pages: int) -> Ints:
        """The starts of the coming windows that must each be the last of a call to `observe`.

        Cut there, and wherever a sweep is due or uploads are followed, any batches give the same
        counts.
        """
        pages = max(len(self.pages), len(self.private.visitors)) + len(ranked(tally.pages)[0])
        links = len(self.transitions.keys) + len(tally.clicks)
        if pages > max_pages or links > _max_transitions(max_pages):
            return np.unique(tally.start)
        return self.rises.possible(self, tally)

    def observe(
        self,
        start: int,
        end: int,
        tally: ViewTally,
        names: dict[int, str],
        uploaded: Sequence[str],
        max_pages: int,
        timeout_s: int,
    ) -> None:
        """Count the windows from `start` to `end`. `names` are those of the pages viewed."""
        self.time, self.in_outage, cold_start = end, False, self.cold_start
        self._drop("readers", "uploads")
        if announced := {page_id(name): name for name in uploaded}:
            self.publish(announced)
            cold_start.follow(np.array(list(announced), np.uint64), self.pages)
        if len(tally.pages):
            # Before the first view, requests may be a history of bare counts, and age nothing.
            start = start if self.windows else int(tally.start[0])
            self._count(start, tally, names)
        elif self.windows:
            self.silent += (end - start) // WINDOW_S
        if self.windows:
            self.recent.add(start, end, tally)
        if len(self.presence.keys):
            self.presence.expire(end, timeout_s)
        if len(cold_start.followed):
            views = values_at(cold_start.followed.ids, tally.pages, tally.views)
            cold_start.learn(views, self.pages)
        self._trim(max_pages)

    def publish(self, names: dict[int, str]) -> None:
        """Add pages that are known to be public."""
        ids = self._admit_now(names)
        self.pages.public[self.pages.find(ids)[0]] = True

    def count_visitors(self, visitors: DistinctVisitors, needed: int, max_pages: int) -> None:
        """Take the latest windows' visitors. A page that has had `needed` becomes public."""
        self.private.observe(self.time, visitors, self.pages, needed, max_pages)

    def skip(self, end: int) -> None:
        """Pass a window of an outage. Neither it nor the silence that led to it ages a count."""
        if not self.in_outage:
            self.silent, self.presence = 0, Presence()
            np.minimum(self.pages.first_seen, self.uptime_s, out=self.pages.first_seen)
            self._drop("readers", "uploads")
        self.time, self.in_outage = end, True

    def amend(self, tally: ViewTally, names: dict[int, str], sign: int) -> None:
        """Add late views to their past windows, or retract some with a sign of -1.

        They count as much as they would by now, had they come in time. Call it just before
        `observe`, since models keep what they derive from the counts until `time` moves.
        """
        self._admit_now(names)
        zero = self.time - (self.windows + self.silent + 1) * WINDOW_S
        self._add(Addition(self, tally, zero, self.windows, is_late=True, sign=sign))
        for start, pages, views in () if self.in_outage else tally.by_window():
            self.recent.amend((self.time - start) // WINDOW_S - 1, pages, sign * views)
        if sign < 0:  # an outage or an eviction since then leaves less than is retracted
            for counts in self.pages.counts[: STAYS.start], self.transitions.counts:
                np.maximum(counts, 0, out=counts)

    def decay(self, windows: int) -> None:
        """Age the counts, and move `windows` on by as many."""
        self._add(Addition(self, NO_VIEWS, 0, self.windows + windows))
        self.silent = 0

    def _admit_now(self, names: dict[int, str]) -> Ids:
        ids = np.array(list(names), np.uint64)
        self._renumber(self.pages.admit(ids, names, np.full(len(ids), self.uptime_s)))
        return ids

    def _count(self, start: int, tally: ViewTally, names: dict[int, str]) -> None:
        zero, last = start - self.uptime_s - WINDOW_S, int(tally.start[-1])
        self._renumber(self.pages.admit(tally.pages, names, tally.start - zero - WINDOW_S))
        viewed = self._add(Addition(self, tally, zero, (last - zero) // WINDOW_S))
        self.silent = (self.time - last) // WINDOW_S - 1
        if not self.silent:
            self.rises.observe(self, viewed[tally.start.searchsorted(last) :])

    def _add(self, addition: Addition) -> Ints:
        self._drop(*_ESTIMATES)
        return addition.make()

    def _trim(self, max_pages: int) -> None:
        """Keep within the caps, and now and then drop what has decayed to nothing."""
        due, max_transitions = self.time % SWEEP_EVERY_S == 0, _max_transitions(max_pages)
        if (due and len(self.pages)) or len(self.pages) > max_pages:
            spared = self.cold_start.followed.ids
            self._renumber(self.pages.evict(max_pages, spared, self.uptime_s))
        if due or len(self.transitions.keys) > max_transitions:
            self.transitions.prune(int(PRUNED_TO * max_transitions), self.windows)
            self._drop("jumps")

    def _renumber(self, position: Ints | None) -> None:
        if position is not None:
            self.transitions.renumber(position)
            self.presence.renumber(position)
            self._drop(*_ESTIMATES)

    def _drop(self, *estimates: str) -> None:
        for name in estimates:
            vars(self).pop(name, None)


def _max_transitions(max_pages: int) -> int:
    return max(TRANSITIONS_PER_PAGE * max_pages, LEAST_TRANSITIONS)


class StatsReader:
    """A model of a site's pages. Its dataclass fields are its own weights, and may be dropped.

    `stats` is not a field, so it is not stored with the model: its owner calls `read` again.
    """

    @cached_property
    def stats(self) -> SiteStats:
        return SiteStats()

    def read(self, stats: SiteStats) -> None:
        self.stats = stats
