"""Each page's views in the next few ticks, from arrivals, live readers and fresh uploads.

The views are a sum of Poisson sources. Each source's weight is the views that it explains over
those that it predicted, which is expectation-maximisation with one step a tick.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pagecast_models.arrays import Floats, Ids, Ints
from pagecast_models.trails import NO_PAGE
from pagecast_models.units import TICK_S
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
_OF_ALL_VIEWS = np.array([[False], [False], [True], [True]])  # or of arrivals alone
_SHARE_KEPT = np.array([_kept(half_life_s) for half_life_s in (43_200, 1800, 43_200, 120)])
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
        sources, first_share = self._sources
        spans = np.full(len(sources), float(AHEAD_TICKS))
        spans[_CLICKS] = 1 / (first_share or 1)
        views: Floats = np.einsum("s,sp->p", self._weights() * spans, sources)
        return views

    def observe(self, tick: int, moves: Moves | None, uploaded: list[int], max_pages: int) -> None:
        """Learn a tick. `filled_at` follows a cache that visitors alone fill, for AHEAD_TICKS."""
        forecast = None if self.idle else self._sources[0]
        page, views = np.zeros((2, 0), np.int64)
        source, stay, onward = page, page, np.zeros(0, bool)
        self.counts *= _SHARE_KEPT[:, None]
        self.levels *= _LEVEL_KEPT
        if moves is not None:
            page, views, arrived = self._number(moves.page), moves.views, moves.source == NO_PAGE
            counted = np.where(arrived | _OF_ALL_VIEWS, views, 0.0)
            for counts, amounts in zip(self.counts, counted, strict=True):
                np.add.at(counts, page, amounts)
            self.levels += counted.sum(1)
            self.filled_at[page[tick - self.filled_at[page] > AHEAD_TICKS]] = tick
            self.readers.enter(tick, page, arrived.astype(np.int64), views)
            onward = ~arrived
            source, stay = self._number(moves.source[onward]), moves.stay[onward]
            self.links.add(source, page[onward], views[onward])
        if len(self.readers):
            self.readers.leave(tick, source, stay, views[onward])
        if forecast is not None:
            self._reweigh(forecast, page, views)
        if len(self.fresh):
            self.fresh.learn(tick, np.bincount(page, views, len(self.ids)).astype(float))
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
    def _sources(self) -> tuple[Floats, float]:
        """Each source's views in the next tick, and that tick's share of the readers' clicks."""
        sources = np.zeros((len(_PRIOR_WEIGHTS), len(self.ids)))
        levels = self.levels * ((1 - _LEVEL_KEPT) / (1 - _LEVEL_KEPT**self.ticks))
        np.multiply(self.counts, (levels / (self.counts.sum(1) + 1))[:, None], sources[_SHARES])
        page, clicks, first_share = self.readers.predict(self.tick)
        self.links.send(page, clicks * first_share, sources[_CLICKS])
        if len(self.fresh):
            self.fresh.predict(self.tick, sources[_UPLOADS])
        return sources, first_share

    @cached_property
    def _index(self) -> tuple[Ids, Ints]:
        """The ids in order, and their numbers."""
        order = self.ids.argsort()
        return self.ids[order], order

    def _weights(self) -> Floats:
        explained: Floats = self.explained + _PRIOR_VIEWS * _PRIOR_WEIGHTS
        return explained / (self.predicted + _PRIOR_VIEWS)

    def _reweigh(self, sources: Floats, page: Ints, views: Ints) -> None:
        known = page < sources.shape[1]
        parts = sources[:, page[known]] * self._weights()[:, None]
        self.explained += (parts * (views[known] / (parts.sum(0) + 1e-6))).sum(1)
        self.predicted += sources.sum(1)

    def _number(self, ids: Ids) -> Ints:
        known, numbers = self._index
        at = known.searchsorted(ids)
        missing = known.take(at, mode="clip") != ids if len(known) else at == 0
        if not missing.any():
            return numbers[at]
        new = np.unique(ids[missing])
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
