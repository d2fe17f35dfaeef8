"""Trails without their padding. Most sessions are short, so this takes a third of the memory."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pagecast_models.arrays import Bools, Floats, Ids, Ints
from pagecast_models.trails import TRAIL_LENGTH, Singles, Trails

_COLUMNS = np.arange(TRAIL_LENGTH)


@dataclass
class PackedTrails:
    """`pages` and `waits_s` hold each row's filled columns, one row after another."""

    visitor: Ids
    time: Floats
    depth: Ints
    entry: Ids
    pages: Ids
    waits_s: Singles

    def __len__(self) -> int:
        return len(self.visitor)

    @classmethod
    def of(cls, trails: Trails) -> Self:
        filled = trails.depth[:, None] > _COLUMNS
        head = trails.visitor, trails.time, trails.depth, trails.entry
        return cls(*head, trails.pages[filled], trails.waits_s[filled])

    def trails(self, rows: Ints) -> Trails:
        lengths, found = _lengths(self.depth), Trails.blank(len(rows))
        found.visitor, found.time = self.visitor[rows], self.time[rows]
        found.depth, found.entry = self.depth[rows], self.entry[rows]
        filled = found.depth[:, None] > _COLUMNS
        places = ((lengths.cumsum()[rows] - lengths[rows])[:, None] + _COLUMNS)[filled]
        found.pages[filled], found.waits_s[filled] = self.pages[places], self.waits_s[places]
        return found

    def splice(self, kept: Bools, new: "PackedTrails", at: Ints) -> None:
        """Keep the `kept` rows, and put each of `new` before row `at`. A column at a time."""
        is_new = np.zeros(int(kept.sum()) + len(new), bool)
        is_new[kept.nonzero()[0].searchsorted(at) + np.arange(len(new))] = True
        kept_cells = kept.repeat(_lengths(self.depth))
        self.visitor = _woven(self.visitor[kept], new.visitor, is_new)
        self.time = _woven(self.time[kept], new.time, is_new)
        self.depth = _woven(self.depth[kept], new.depth, is_new)
        self.entry = _woven(self.entry[kept], new.entry, is_new)
        new_cells = is_new.repeat(_lengths(self.depth))
        self.pages = _woven(self.pages[kept_cells], new.pages, new_cells)
        self.waits_s = _woven(self.waits_s[kept_cells], new.waits_s, new_cells)


def _lengths(depth: Ints) -> Ints:
    return np.minimum(depth, TRAIL_LENGTH)


def _woven(old: Any, new: Any, is_new: Bools) -> Any:
    column = np.empty(len(is_new), old.dtype)
    column[~is_new], column[is_new] = old, new
    return column
