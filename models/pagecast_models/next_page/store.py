"""Rows of counts, found by key."""

from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from pagecast_models.arrays import Floats, Ids, Ints
from pagecast_models.trails import Singles

Array = TypeVar("Array", Singles, Ids)

FORGOTTEN = 0.02  # a row whose worth has faded below this is dropped
KEPT_WHEN_FULL = 0.8
_LAST_KEY = np.iinfo(np.uint64).max


@dataclass
class Store:
    """Each key has a row of `counts` and of `ids`. Row 0 is all zeros: it answers for the rest."""

    keys: Ids  # sorted, and closed by _LAST_KEY
    rows: Ints  # of each key
    counts: Singles
    ids: Ids

    @classmethod
    def of(cls, counts: tuple[int, ...], ids: int = 0) -> Self:
        """An empty store whose rows have these shapes."""
        return cls(
            np.array([_LAST_KEY], np.uint64),
            np.zeros(1, np.int64),
            np.zeros((1, *counts), np.float32),
            np.zeros((1, ids), np.uint64),
        )

    def __len__(self) -> int:
        return len(self.keys) - 1

    def find(self, keys: Ids) -> Ints:
        at = self.keys.searchsorted(keys)
        rows: Ints = self.rows[at] * (self.keys[at] == keys)
        return rows

    def admit(self, keys: Ids) -> Ints:
        """The rows of sorted, distinct keys; new ones start at zero."""
        rows, used = self.find(keys), len(self.keys)
        new = keys[rows == 0]
        if not len(new):
            return rows
        if used + len(new) > len(self.counts):
            spare = len(new) + used // 8
            self.counts, self.ids = _longer(self.counts, spare), _longer(self.ids, spare)
        rows[rows == 0] = added = np.arange(used, used + len(new))
        at = self.keys.searchsorted(new)
        self.keys, self.rows = np.insert(self.keys, at, new), np.insert(self.rows, at, added)
        return rows

    def prune(self, worth: Floats | Singles, limit: int) -> Ids:
        """Given each row's worth, drop what has faded or does not fit. Returns the keys dropped."""
        keys, rows = self.keys[:-1], self.rows[:-1]
        kept = worth[rows] >= FORGOTTEN
        if len(keys) > limit:
            kept[np.argsort(worth[rows], kind="stable")[: -int(limit * KEPT_WHEN_FULL)]] = False
        if not kept.all():
            order = np.append(0, rows[kept])
            self.counts, self.ids = self.counts[order], self.ids[order]
            self.keys = self.keys[np.append(kept, True)]
            self.rows = np.append(np.arange(1, len(order)), 0)
        return keys[~kept]


def _longer(column: Array, rows: int) -> Array:
    return np.concatenate([column, np.zeros((rows, *column.shape[1:]), column.dtype)])
