"""Each page's views in the next few ticks, from arrivals, live readers and fresh uploads.

The views are a sum of Poisson sources. Each source's weight is the views that it explains over
those that it predicted, which is expectation-maximisation with one step a tick.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.sorting import locate
from pagecast_models.core.units import TICK_S
from pagecast_models.stats.trails import NO_PAGE
from pagecast_models.warming.fresh import Fresh
from pagecast_models.warming.links import Links
from pagecast_models.warming.moves import Moves
from pagecast_models.warming.readers import AHEAD_TICKS, Readers

TIDY_TICKS = 40
LINKS_A_PAGE = 10
FADED_VIEWS = 0.005  # a page is forgotten some four days after its last view
NEVER = -(2**40)


def _kept(half_life_s: float, ticks: int = 1) -> float:
    return float(0.5 ** (ticks * TICK_S / half_life_s))


# The sources: four moving shares of the site's level, two of clicks, and one of uploads.
_SHARES, _CLICKS, _UPLOADS = slice(0, 4), slice(4, 6), 6
_COUNTED = np.array([[0.0, 1], [0, 1], [1, 1], [1, 1]])  # [share, views by a click or on arrival]
_SHARE_KEPT = np.array([[_kept(half_life_s)] for half_life_s in (43_200, 1800, 43_200, 120)])
_LEVEL_KEPT = _kept(900)
_PRIOR_WEIGHTS = np.array([0.25, 0.25, 0.25, 0.25, 0.25, 0.5, 1.0])
_PRIOR_VIEWS = 20


@dataclass
class Demand:
    """Pages are numbered in the order in which they were first seen."""

    tick: int = 0  # the next one
    ticks: int = 0  # how many were observed
    ids: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    filled_at: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # see `observe`
    counts: Floats = field(default_factory=lambda: np.zeros((4, 0)))  # [share, page]
    levels: Floats = field(default_factory=lambda: np.zeros(4))
    explained: Floats = field(default_factory=lambda: np.zeros(7))  # by source
    predicted: Floats = field(default_factory=lambda: np.zeros(7))
    readers: Readers = field(default_factory=Readers)
    links: Links = field(default_factory=Links)
    fresh: Fresh = field(default_factory=Fresh)

    @property
    def idle(self) -> bool:
        """Nobody has come for some minutes, and nothing is new."""
        return not (len(self.readers) or len(self.fresh))

    def expected(self) -> Floats:
        """Views of each page in the next AHEAD_TICKS."""
        sources, weights, first_share = self._sources
        ahead = weights * AHEAD_TICKS
        ahead[_CLICKS] = weights[_CLICKS] / (first_share or 1)
        return ahead @ sources

    def observe(self, tick: int, moves: Moves | None, uploaded: list[int], max_pages: int) -> None:
        """Learn a tick. `filled_at` follows a cache that visitors alone fill, for AHEAD_TICKS."""
        forecast = None if self.idle else self._sources
        if tick > self.tick:
            self.readers.wait(tick - self.tick)
        self.counts *= _SHARE_KEPT
        self.levels *= _LEVEL_KEPT
        self.readers.expose()
        viewed = self._count(tick, moves) if moves else np.zeros(len(self.ids))
        self.readers.wait(1)
        if forecast is not None:
            self._reweigh(*forecast[:2], viewed)
        if len(self.fresh):
            self.fresh.learn(tick, viewed)
        if uploaded:
            self.fresh.announce(tick, self._number(np.array(uploaded, np.uint64)))

        self.tick, self.ticks = tick + 1, self.ticks + 1
        if self.ticks % AHEAD_TICKS == 0:
            self.links.settle()
        if self.ticks % TIDY_TICKS == 0:
            self._forget(max_pages)
        if len(self.ids) > max_pages:
            self._shrink(max_pages * 9 // 10)
        vars(self).pop("_sources", None)

    @cached_property
    def _sources(self) -> tuple[Floats, Floats, float]:
        """Each source's views in the next tick, its weight, and that tick's share of the clicks."""
        sources = np.zeros((len(_PRIOR_WEIGHTS), len(self.ids)))
        levels = self.levels * ((1 - _LEVEL_KEPT) / (1 - _LEVEL_KEPT**self.ticks))
        np.multiply(self.counts, (levels / (self.counts.sum(1) + 1))[:, None], sources[_SHARES])
        clicks, first_share = self.readers.predict()
        self.links.send(clicks * first_share, sources[_CLICKS])
        if len(self.fresh):
            self.fresh.predict(self.tick, sources[_UPLOADS])
        weights = (self.explained + _PRIOR_VIEWS * _PRIOR_WEIGHTS) / (self.predicted + _PRIOR_VIEWS)
        return sources, weights, first_share

    @cached_property
    def _index(self) -> tuple[Ids, Ints]:
        """The ids in order, and their numbers."""
        order = self.ids.argsort()
        return self.ids[order], order

    def _count(self, tick: int, moves: Moves) -> Floats:
        """Returns the views of each page."""
        arrived = moves.source == NO_PAGE
        onward = (~arrived).nonzero()[0]
        numbers = self._number(np.concatenate([moves.page, moves.source[onward]]))
        page, source, pages = numbers[: len(arrived)], numbers[len(arrived) :], len(self.ids)
        cells = np.bincount(page + pages * arrived, moves.views, 2 * pages)
        entered = cells.astype(float, copy=False).reshape(2, pages)
        self.counts += _COUNTED @ entered
        self.levels += _COUNTED @ entered.sum(1)
        self.filled_at[page[self.filled_at[page] < tick - AHEAD_TICKS]] = tick
        clicks = moves.views[onward]
        self.links.add(source, page[onward], clicks)
        self.readers.enter(entered)
        self.readers.leave(source, moves.stay[onward].astype(np.int64), clicks)
        viewed: Floats = entered[0] + entered[1]
        return viewed

    def _reweigh(self, sources: Floats, weights: Floats, viewed: Floats) -> None:
        over = viewed[: sources.shape[1]] / (weights @ sources + 1e-6)
        self.explained += weights * (sources @ over)
        self.predicted += sources.sum(1)

    def _number(self, ids: Ids) -> Ints:
        known, numbers = self._index
        at, found = locate(known, ids)
        if np.count_nonzero(found) == len(ids):
            return numbers[at]
        new = np.unique(ids[~found])
        self.ids = np.append(self.ids, new)
        self.filled_at = np.append(self.filled_at, np.full(len(new), NEVER))
        self.counts = np.hstack([self.counts, np.zeros((len(self.counts), len(new)))])
        self.readers.grow(len(new))
        del self._index
        return self._number(ids)

    def _forget(self, max_pages: int) -> None:
        self.counts[self.counts < 1e-9] = 0  # subnormal numbers are slow
        self.explained *= _kept(7200, TIDY_TICKS)
        self.predicted *= _kept(7200, TIDY_TICKS)
        self.readers.forget(_kept(3 * 86_400, TIDY_TICKS))
        self.fresh.forget(_kept(86_400, TIDY_TICKS))
        self.links.forget(TIDY_TICKS * TICK_S, LINKS_A_PAGE * max_pages)
        alive = int((self.counts.max(0, initial=0) > FADED_VIEWS).sum()) + len(self.fresh)
        if alive < 0.9 * len(self.ids):
            self._shrink(alive)

    def _shrink(self, pages: int) -> None:
        """Keep the most viewed pages, and uploads before those that were viewed once."""
        worth = self.counts.max(0)
        worth[self.fresh.page] += 1.5
        kept = np.sort(np.argsort(-worth, kind="stable")[:pages])
        numbers = np.full(len(self.ids), -1)
        numbers[kept] = np.arange(pages)
        self.ids, self.filled_at = self.ids[kept], self.filled_at[kept]
        self.counts = self.counts.take(kept, axis=1)
        for part in self.readers, self.links, self.fresh:
            part.renumber(numbers)
        vars(self).pop("_index", None)
