"""Where clicks on each page lead: lately, since a front page changes, and in the long run."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.arrays import Floats, Ints
from pagecast_models.warming.pairs import Pairs

HALF_LIVES_S = np.array([1800.0, 3 * 86_400.0])
_PRIOR_CLICKS = 1
_NEGLIGIBLE = 0.01


@dataclass
class Links:
    clicks: Pairs = field(default_factory=lambda: Pairs.empty(len(HALF_LIVES_S)))
    # Merging costs as much for one click as for many, so clicks wait here: (source, target, views).
    waiting: Ints = field(default_factory=lambda: np.zeros((3, 0), np.int64))

    def add(self, source: Ints, target: Ints, views: Ints) -> None:
        self.waiting = np.concatenate([self.waiting, [source, target, views]], axis=1)

    def settle(self) -> None:
        self.clicks.add(*self.waiting)
        self.waiting = self.waiting[:, :0]

    def send(self, page: Ints, clicks: Floats, out: Floats) -> None:
        """Write where `clicks` on each `page` will land into `out`, [half-life, page]."""
        leaving = np.bincount(page, clicks)
        sources = leaving.nonzero()[0]
        links, counts = self.clicks.starting_with(sources)
        source, target = np.arange(len(sources)).repeat(counts), links.right
        for row, weights in zip(out, links.weights.T, strict=True):
            share = leaving[sources] / (np.bincount(source, weights, len(sources)) + _PRIOR_CLICKS)
            row[:] = np.bincount(target, weights * share.take(source), len(row))

    def forget(self, elapsed_s: float, limit: int) -> None:
        weights = self.clicks.weights
        weights *= 0.5 ** (elapsed_s / HALF_LIVES_S)
        weights[weights < _NEGLIGIBLE] = 0
        lasting = weights[:, -1]
        cut = np.partition(lasting, -limit - 1)[-limit - 1] if len(lasting) > limit else 0
        self.clicks.keep(lasting > cut)

    def renumber(self, numbers: Ints) -> None:
        self.settle()
        self.clicks.rename(numbers[self.clicks.left], numbers[self.clicks.right])
