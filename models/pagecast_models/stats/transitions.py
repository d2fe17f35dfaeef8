"""Transition counts: the clicks from each page to each page."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.keys import pack, unite, unpack, widen
from pagecast_models.core.matrices import Matrix, matrix
from pagecast_models.stats.forward_decay import HALF_LIVES
from pagecast_models.stats.half_lives import DAY, HOUR, SCALES, TINY

FORGOTTEN = 0.01  # clicks: what is left of one after a week
DAY_PRIOR_CLICKS = 2  # added to a page's clicks, so that a single click proves little
HOUR_PRIOR_CLICKS = 20  # how much the last hour's transitions lean on the day's


@dataclass
class Transitions:
    """Pages are given by position. `now` is always the site's `windows`."""

    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (target, source), sorted
    # [half-life, row], held as of the landmark before `now`.
    counts: Floats = field(default_factory=lambda: np.zeros((SCALES, 0)))

    def admit(self, source: Ints, target: Ints) -> Ints:
        """The rows of some pairs of pages. New ones start at 0."""
        self.keys, rows, at = unite(self.keys, pack(target, source))
        self.counts = widen(self.counts, rows, axis=1)
        return at

    def at(self, rows: Ints, now: int) -> Floats:
        """The [row, half-life] counts of some rows."""
        return (self.counts.take(rows, 1) * HALF_LIVES.left(now) + TINY).T

    def faded(self, now: int, scale: int) -> Floats:
        """The count of every row at one half-life."""
        faded: Floats = self.counts[scale] * HALF_LIVES.left(now)[scale] + TINY
        return faded

    def jump_matrix(self, departures: Floats, now: int) -> Matrix:
        """[target, source]: where a click leads, by the last hour's counts shrunk to the day's."""
        (target, source), pages = unpack(self.keys), departures.shape[1]
        usual = self.faded(now, DAY) / (departures[DAY] + DAY_PRIOR_CLICKS)[source]
        lately = self.faded(now, HOUR) + HOUR_PRIOR_CLICKS * usual
        shares = lately / (departures[HOUR] + HOUR_PRIOR_CLICKS)[source]
        return matrix(shares, target, source, (pages, pages))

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
            self.keys, self.counts = self.keys[kept], self.counts.compress(kept, 1)
