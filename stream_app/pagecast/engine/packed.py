"""Trails without their padding. Most sessions are short, so this takes a third of the memory."""

from dataclasses import dataclass
from typing import Self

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
        filled = np.flatnonzero(trails.depth[:, None] > _COLUMNS)
        head = trails.visitor, trails.time, trails.depth, trails.entry
        return cls(*head, trails.pages.take(filled), trails.waits_s.take(filled))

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
        rows = kept.nonzero()[0]
        rows = np.insert(rows, rows.searchsorted(at), len(self) + np.arange(len(new)))
        lengths = _lengths(np.concatenate([self.depth, new.depth]))
        ends, lengths = lengths.cumsum()[rows], lengths[rows]
        # Cells follow each other, but for a jump at the start of each row.
        cells = np.ones(lengths.sum(), np.int64)
        cells[lengths.cumsum() - lengths] = ends - lengths - np.append(0, ends[:-1] - 1)
        cells.cumsum(out=cells)
        for name, added in vars(new).items():
            source = cells if name in ("pages", "waits_s") else rows
            setattr(self, name, np.concatenate([getattr(self, name), added]).take(source))


def _lengths(depth: Ints) -> Ints:
    return np.minimum(depth, TRAIL_LENGTH)
