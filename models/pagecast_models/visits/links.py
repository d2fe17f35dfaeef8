"""Transition counts: the clicks to each page from each page, from each section and in all."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.visits.keys import pack, unite, unpack, widen
from pagecast_models.visits.memory import DAY, KEEP, SCALES, TINY
from pagecast_models.visits.pages import FORGOTTEN, SECTIONS

# Sources are numbered: the sections, the whole site, then the pages.
SITE = SECTIONS
FIRST_PAGE = SITE + 1

_LOG_KEEP = np.log(KEEP)


@dataclass
class Links:
    """A link's counts are faded only when it is used, so a window costs what it changes."""

    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (target, source), sorted
    stamps: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # last used, in windows
    counts: Floats = field(default_factory=lambda: np.zeros((0, SCALES)))  # as they were then

    def add(self, source: Ints, section: Ints, target: Ints, clicks: Ints, now: int) -> None:
        """Count clicks between pages, given by position, in window number `now`."""
        sources = np.array([source + FIRST_PAGE, section, np.full(len(source), SITE)])
        self.keys, rows, at = unite(self.keys, pack(target, sources).ravel())
        self.stamps, self.counts = widen(self.stamps, rows), widen(self.counts, rows)
        added = np.bincount(at, np.concatenate([clicks] * len(sources)))
        at = (added > 0).nonzero()[0]
        self.counts[at] = self.at(at, now) + added[at, None]
        self.stamps[at] = now

    def at(self, rows: Ints, now: int) -> Floats:
        """The [row, scale] counts of some links."""
        return self.counts.take(rows, 0) * _left(now - self.stamps[rows], _LOG_KEEP)

    def faded(self, now: int, scale: int) -> Floats:
        """The count of every link in one memory."""
        return self.counts[:, scale] * _left(now - self.stamps, _LOG_KEEP[scale])

    def renumber(self, position: Ints) -> None:
        """Follow the pages to their new positions; -1 is gone."""
        target, source = unpack(self.keys)
        target = position[target]
        moved = np.where(position < 0, -1, position + FIRST_PAGE)
        source = np.concatenate([np.arange(FIRST_PAGE), moved])[source]
        self.keys = pack(target, source)
        self._keep((target >= 0) & (source >= 0))

    def prune(self, cap: int, now: int) -> None:
        """Forget the links that have faded, and the weakest beyond `cap`."""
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
    """The share that is left at each age. A busy site has far fewer ages than links."""
    if (span := ages.max(initial=0) + 1) < len(ages):
        return _left(np.arange(span), log_keep).take(ages, 0)
    left: Floats = np.exp(np.maximum(np.multiply.outer(ages, log_keep), np.log(TINY)))
    return left
