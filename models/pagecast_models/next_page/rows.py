"""A bounded table of counts, with a row for each hashed key."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints, Singles
from pagecast_models.core.decay import abandoned
from pagecast_models.core.sorting import run_starts
from pagecast_models.core.table import Column, inserted

FORGOTTEN = 0.02  # a row whose worth has decayed below this is dropped
KEPT_WHEN_FULL = 0.8  # of the limit, so that pruning is not needed every time
FIRST, LAST = range(2)
_LAST_KEY = np.iinfo(np.uint64).max


@dataclass
class KeyedRows:
    """Each key has a row of `counts` and of `ids`. Row 0, all zeros, stands for unknown keys."""

    keys: Ids  # sorted, and closed by _LAST_KEY
    rows: Ints  # of each key
    counts: Singles
    ids: Ids
    used_at: Ints  # [row, (FIRST, LAST)], by `now_s`
    now_s: int = 0  # the site's uptime, set by the owner

    @classmethod
    def of(cls, counts: tuple[int, ...], ids: int = 0) -> Self:
        """An empty store whose rows have these shapes."""
        return cls(
            np.array([_LAST_KEY], np.uint64),
            np.zeros(1, np.int64),
            np.zeros((1, *counts), np.float32),
            np.zeros((1, ids), np.uint64),
            np.zeros((1, 2), np.int64),
        )

    def __len__(self) -> int:
        return len(self.keys) - 1

    def find(self, keys: Ids) -> Ints:
        at = self.keys.searchsorted(keys)
        rows: Ints = self.rows[at] * (self.keys[at] == keys)
        return rows

    def admit(self, keys: Ids) -> Ints:
        """The rows of keys that are in use now; new ones start at zero."""
        rows = self.find(keys)
        if not rows.all():
            new = np.sort(keys[rows == 0])
            self._add(new[run_starts(new)])
            rows = self.find(keys)
        self.used_at[rows, LAST] = self.now_s
        return rows

    def prune(self, worth: Floats | Singles | Ints, limit: int) -> None:
        """Given each row's worth, drop what is abandoned or does not fit."""
        keys, rows = self.keys[:-1], self.rows[:-1]
        first, last = self.used_at[rows].T
        kept = (worth[rows] >= FORGOTTEN) & ~abandoned(last - first, self.now_s - last)
        if len(keys) > limit:
            order = np.argsort(worth[rows] * kept, kind="stable")
            kept[order[: -int(limit * KEPT_WHEN_FULL)]] = False
        if not kept.all():
            order = np.append(0, rows[kept])
            self.counts, self.ids, self.used_at = (c.take(order, 0) for c in self._columns)
            self.keys = self.keys[np.append(kept, True)]
            self.rows = np.append(np.arange(1, len(order)), 0)

    @property
    def _columns(self) -> tuple[Column, ...]:
        return self.counts, self.ids, self.used_at

    def _add(self, new: Ids) -> None:
        """Give rows to sorted, distinct keys."""
        used, needed = len(self.keys), len(self.keys) + len(new)
        if needed > len(self.counts):
            spare = len(new) + used // 8
            self.counts, self.ids, self.used_at = (_longer(c, spare) for c in self._columns)
        self.used_at[used:needed] = self.now_s
        self.keys, self.rows = inserted(
            self.keys.searchsorted(new), (self.keys, new), (self.rows, np.arange(used, needed))
        )


def _longer(column: Column, rows: int) -> Column:
    return np.concatenate([column, np.zeros((rows, *column.shape[1:]), column.dtype)])
