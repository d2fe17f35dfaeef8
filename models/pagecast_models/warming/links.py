"""Where clicks on each page lead: lately, since a front page changes, and in the long run."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.keys import pack, row_starts, unite, unpack, widen

HALF_LIVES_S = np.array([[1800.0], [3 * 86_400.0]])
_PRIOR_CLICKS = 1
_NEGLIGIBLE = 0.01


@dataclass
class Links:
    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (source, target), sorted
    clicks: Floats = field(default_factory=lambda: np.zeros((len(HALF_LIVES_S), 0)))
    # Merging costs as much for one click as for many, so clicks wait here: keys, and how many.
    waiting: list[tuple[Ints, Ints]] = field(default_factory=list)

    def add(self, source: Ints, target: Ints, views: Ints) -> None:
        if len(source):
            self.waiting.append((pack(source, target), views))

    def settle(self) -> None:
        if self.waiting:
            keys, views = map(np.concatenate, zip(*self.waiting, strict=True))
            self.keys, rows, at = unite(self.keys, keys)
            self.clicks, self.waiting = widen(self.clicks, rows, axis=1), []
            self.clicks += np.bincount(at, views, len(self.keys))
            vars(self).pop("_matrices", None)

    def send(self, clicks: Floats, out: Floats) -> None:
        """Write where the `clicks` made on each page will land into `out`, [half-life, page]."""
        for row, (matrix, made) in enumerate(self._matrices):
            out[row, : matrix.shape[0]] = matrix @ (clicks[: len(made)] / made)

    def forget(self, elapsed_s: float, limit: int) -> None:
        self.clicks *= 0.5 ** (elapsed_s / HALF_LIVES_S)
        self.clicks[self.clicks < _NEGLIGIBLE] = 0
        lasting = self.clicks[-1]
        cut = np.partition(lasting, -limit - 1)[-limit - 1] if len(lasting) > limit else 0
        self._keep(lasting > cut)

    def renumber(self, numbers: Ints) -> None:
        """Pages get new numbers, in the same order; -1 drops one."""
        self.settle()
        source, target = unpack(self.keys)
        self.keys = pack(numbers[source], numbers[target])
        self._keep(self.keys >= 0)

    @cached_property
    def _matrices(self) -> list[tuple[csc_array, Floats]]:
        """For each half-life, the clicks as [target, source], and all those of each source."""
        if not len(self.keys):
            return []
        source, target = unpack(self.keys)
        shape = target.max() + 1, source[-1] + 1
        starts = row_starts(self.keys, shape[1])
        linked = (starts[1:] > starts[:-1]).nonzero()[0]
        made = np.zeros((len(self.clicks), shape[1]))
        made[:, linked] = np.add.reduceat(self.clicks, starts[linked], axis=1)
        matrices = (csc_array((clicks, target, starts), shape) for clicks in self.clicks)
        return list(zip(matrices, made + _PRIOR_CLICKS, strict=True))

    def _keep(self, kept: Bools) -> None:
        self.keys, self.clicks = self.keys[kept], self.clicks.compress(kept, axis=1)
        vars(self).pop("_matrices", None)
