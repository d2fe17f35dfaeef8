"""Transition counts: the clicks from each page to each page."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.keys import pack, row_starts, unite, unpack, widen
from pagecast_models.stats.half_lives import DAY, HOUR, KEEP, SCALES, TINY

FORGOTTEN = 0.01  # clicks: what is left of one after a week
DAY_PRIOR_CLICKS = 2  # added to a page's clicks, so that a single click proves little
HOUR_PRIOR_CLICKS = 20  # how much the last hour's transitions lean on the day's

_LOG_KEEP = np.log(KEEP)


@dataclass
class Transitions:
    """Pages are given by position. A row is decayed only when it changes, to keep windows cheap."""

    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (target, source), sorted
    stamps: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # last used, in windows
    counts: Floats = field(default_factory=lambda: np.zeros((0, SCALES)))  # as they were then

    def add(self, source: Ints, target: Ints, clicks: Floats, now: int) -> None:
        """Count [pair, scale] clicks between distinct pairs of pages, in window number `now`."""
        self.keys, rows, at = unite(self.keys, pack(target, source))
        self.stamps, self.counts = widen(self.stamps, rows), widen(self.counts, rows)
        self.counts[at] = np.maximum(self.at(at, now) + clicks, TINY)
        self.stamps[at] = now

    def at(self, rows: Ints, now: int) -> Floats:
        """The [row, scale] counts of some rows."""
        return self.counts.take(rows, 0) * _left(now - self.stamps[rows], _LOG_KEEP)

    def faded(self, now: int, scale: int) -> Floats:
        """The count of every row at one half-life."""
        return self.counts[:, scale] * _left(now - self.stamps, _LOG_KEEP[scale])

    def jump_matrix(self, departures: Floats, now: int) -> csr_array:
        """[target, source]: where a click leads, by the last hour's counts shrunk to the day's."""
        source, pages = unpack(self.keys)[1], departures.shape[1]
        usual = self.faded(now, DAY) / (departures[DAY] + DAY_PRIOR_CLICKS)[source]
        lately = self.faded(now, HOUR) + HOUR_PRIOR_CLICKS * usual
        shares = lately / (departures[HOUR] + HOUR_PRIOR_CLICKS)[source]
        return csr_array((shares, source, row_starts(self.keys, pages)), (pages, pages))

    def renumber(self, position: Ints) -> None:
        """Follow the pages to their new positions; -1 is gone."""
        target, source = unpack(self.keys)
        self.keys = pack(position[target], position[source])
        self._keep(self.keys >= 0)

    def prune(self, cap: int, now: int) -> None:
        """Forget the rows that have decayed to nothing, and the weakest beyond `cap`."""
        counts = self.faded(now, DAY)
        kept = counts > FORGOTTEN
        if len(counts) > cap:
            kept[np.argsort(-counts, kind="stable")[cap:]] = False
        self._keep(kept)

    def _keep(self, kept: Bools) -> None:
        if not kept.all():
            self.keys, self.stamps = self.keys[kept], self.stamps[kept]
            self.counts = self.counts.compress(kept, 0)


def _left(ages: Ints, log_keep: Floats) -> Floats:
    """The share that is left at each age. A busy site has far fewer ages than rows."""
    if (span := ages.max(initial=0) + 1) < len(ages):
        return _left(np.arange(span), log_keep).take(ages, 0)
    left: Floats = np.exp(np.maximum(np.multiply.outer(ages, log_keep), np.log(TINY)))
    return left
