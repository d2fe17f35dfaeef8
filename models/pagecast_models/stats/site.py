"""Everything that has been observed of one site's pages. Models read it and never change it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.keys import values_at
from pagecast_models.core.sorting import locate
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats import dwell
from pagecast_models.stats.cold_start import ColdStart
from pagecast_models.stats.half_lives import DAY, KEEP, SCALES, TINY, exposure_s
from pagecast_models.stats.pages import Pages
from pagecast_models.stats.presence import Presence
from pagecast_models.stats.public import DistinctVisitors, PrivatePages
from pagecast_models.stats.recent import RecentViews
from pagecast_models.stats.rises import Rises
from pagecast_models.stats.tally import ViewTally
from pagecast_models.stats.trails import page_id
from pagecast_models.stats.transitions import Transitions

TRANSITIONS_PER_PAGE = 12  # their cap, as a multiple of the cap on pages
LEAST_TRANSITIONS = 10_000  # the lowest that cap can be
PRUNED_TO = 0.9  # of that cap, so that pruning is not needed in every window
SWEEP_WINDOWS = 60  # between two searches for counts that have decayed to nothing

_ESTIMATES = "phases", "readers", "jumps", "uploads"


@dataclass
class SiteStats:
    """The sufficient statistics of the site's Markov chain, updated once a window.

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
    views: Floats = field(default_factory=lambda: np.zeros(SCALES))  # evicted pages' too
    windows: int = 0  # up to the latest with a view, outages aside
    silent: int = 0  # windows since then
    swept: int = 0  # `windows` at the latest sweep

    @property
    def uptime_s(self) -> int:
        """A clock that stands still in an outage."""
        return (self.windows + self.silent) * WINDOW_S

    # Estimates that several models read. Each is kept until what it rests on changes.

    @cached_property
    def phases(self) -> Floats:
        return dwell.phases(self.pages)

    @cached_property
    def readers(self) -> Floats:
        return self.presence.readers(self.phases, self.time)

    @cached_property
    def jumps(self) -> csr_array:
        return self.transitions.jump_matrix(self.pages.departures, self.windows)

    @cached_property
    def uploads(self) -> tuple[Ints, Bools, Floats]:
        return self.cold_start.expected(self.pages, exposure_s(self.windows + self.silent))

    def observe(
        self,
        end: int,
        tally: ViewTally,
        names: dict[int, str],
        uploaded: Sequence[str],
        max_pages: int,
        timeout_s: int,
    ) -> None:
        """Count the window that ends at `end`. `names` are those of the pages viewed in it."""
        self.time, self.in_outage, cold_start = end, False, self.cold_start
        self._drop("readers", "uploads")
        if names:
            self._renumber(self.pages.admit(names, self.uptime_s))
        if announced := {page_id(name): name for name in uploaded}:
            self.publish(announced)
            cold_start.follow(np.array(list(announced), np.uint64), self.pages)
        if len(tally.pages):
            self._count(tally)
        elif self.windows:  # before the first view, requests may be a history of bare counts
            self.silent += 1
        self.recent.add(tally.pages, tally.views)
        self.presence.expire(end, timeout_s)
        if len(cold_start.followed):
            views = values_at(cold_start.followed.ids, tally.pages, tally.views)
            cold_start.learn(views, self.pages)
        self._trim(max_pages)

    def publish(self, names: dict[int, str]) -> None:
        """Add pages that are known to be public."""
        self._renumber(self.pages.admit(names, self.uptime_s))
        self.pages.public[self.pages.find(np.array(list(names), np.uint64))[0]] = True

    def count_visitors(self, visitors: DistinctVisitors, needed: int, max_pages: int) -> None:
        """Take the latest window's visitors. A page that has had `needed` becomes public."""
        self.private.observe(self.time, visitors, self.pages, needed, max_pages)

    def skip(self, end: int) -> None:
        """Pass a window of an outage. Neither it nor the silence that led to it ages a count."""
        if not self.in_outage:
            self.silent, self.presence = 0, Presence()
            self._drop("readers", "uploads")
        self.time, self.in_outage = end, True

    def amend(self, end: int, tally: ViewTally, names: dict[int, str], sign: int) -> None:
        """Add late views to the past window that ends at `end`, or retract some with a sign of -1.

        They count as much as they would by now, had they come in time. Call it just before
        `observe`, since models keep what they derive from the counts until `time` moves.
        """
        self._renumber(self.pages.admit(names, self.uptime_s))
        ago = (self.time - end) // WINDOW_S
        self._add(end, tally, sign, age=max(ago - self.silent, 0))
        if not self.in_outage:
            self.recent.amend(ago, tally.pages, sign * tally.views)
        if sign < 0:  # an outage or an eviction since then leaves less than is retracted
            pages = self.pages
            for counts in pages.views, pages.entries, pages.departures, pages.undecided:
                np.maximum(counts, TINY, out=counts)

    def _count(self, tally: ViewTally) -> None:
        self.decay(self.silent + 1)
        viewed = self._add(self.time, tally)
        self.pages.windows[viewed] += 1
        self.rises.observe(self, viewed)

    def _add(self, end: int, tally: ViewTally, sign: int = 1, age: int = 0) -> Ints:
        """Add a window that is `age` windows old. Returns the positions of the pages viewed."""
        self._drop(*_ESTIMATES)
        pages, weight = self.pages, sign * KEEP[:, None] ** age
        viewed, known = pages.find(tally.pages)
        views, clicks = tally.views[known], tally.clicks
        target = tally.pages.searchsorted(clicks.key.view(np.uint64))
        entries = views - np.bincount(target, clicks.count, len(known))[known]

        self.clicks += sign * int(clicks.count.sum())
        self.views += weight[:, 0] * tally.views.sum()
        pages.views[:, viewed] += weight * views
        pages.entries[:, viewed] += weight * entries
        undecided = weight[DAY] * dwell.OUTLASTS_OWN_WINDOW * dwell.OUTLASTS_WINDOW**age
        pages.undecided[:, viewed] += undecided * views

        source, left = locate(pages.ids, clicks.page)
        if (linked := left & known[target]).any():
            source, count = source[linked], clicks.count[linked]
            pages.departures += weight * np.bincount(source, count, len(pages))
            reached = viewed[known.cumsum()[target[linked]] - 1]
            self.transitions.add(source, reached, count[:, None] * weight.T, self.windows)
            page, left = pages.find(tally.waits.page)
            waits = tally.waits.key[left], weight[DAY] * tally.waits.count[left]
            dwell.learn_waits(pages, page, *waits)
        page, known = pages.find(tally.presence.page)
        changes = tally.presence.key[known], sign * tally.presence.count[known]
        self.presence.change(page, *changes, end)
        return viewed

    def decay(self, windows: int) -> None:
        """Age the counts, and move `windows` on by as many."""
        pages, keep = self.pages, KEEP[:, None] ** windows
        self.windows, self.silent = self.windows + windows, 0
        self.views *= keep[:, 0]
        for counts, left in (
            (pages.views, keep),
            (pages.entries, keep),
            (pages.departures, keep),
            (pages.stays, keep[DAY]),
            (pages.undecided, keep[DAY] * dwell.OUTLASTS_WINDOW**windows),
        ):
            counts *= left
            counts += TINY

    def _trim(self, max_pages: int) -> None:
        """Keep within the caps, and now and then drop what has decayed to nothing."""
        max_transitions = max(TRANSITIONS_PER_PAGE * max_pages, LEAST_TRANSITIONS)
        if due := self.windows - self.swept >= SWEEP_WINDOWS:
            self.swept = self.windows
        if due or len(self.pages) > max_pages:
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


class StatsReader:
    """A model of a site's pages. Its dataclass fields are its own weights, and may be dropped.

    `stats` is not a field, so it is not stored with the model: its owner calls `read` again.
    """

    @cached_property
    def stats(self) -> SiteStats:
        return SiteStats()

    def read(self, stats: SiteStats) -> None:
        self.stats = stats
