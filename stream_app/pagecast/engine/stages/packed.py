"""Trails without their padding. Most sessions are short, so this takes a third of the memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pagecast_models.core.arrays import Floats, Ids, Ints, Singles
from pagecast_models.core.table import Table
from pagecast_models.stats.trails import TRAIL_LENGTH, Trails

_COLUMNS = np.arange(TRAIL_LENGTH)
_FILLED = np.arange(TRAIL_LENGTH + 1)[:, None] > _COLUMNS  # by a trail's length


@dataclass
class Heads(Table):
    """One row a trail. Its views are on a tape, from cell `start` on, the latest first."""

    visitor: Ids
    time: Floats
    depth: Ints
    entry: Ids
    start: Ints

    @property
    def lengths(self) -> Ints:
        return np.minimum(self.depth, TRAIL_LENGTH)


@dataclass
class Tape(Table):
    """One cell a view. Spare cells at the end let any trail be read at its full width."""

    pages: Ids
    waits_s: Singles

    @classmethod
    def blank(cls, cells: int = 0) -> Self:
        cells += TRAIL_LENGTH
        return cls(np.zeros(cells, np.uint64), np.zeros(cells, np.float32))

    def trails(self, heads: Heads) -> Trails:
        filled = _FILLED.take(heads.lengths, 0)
        shape = len(self) - TRAIL_LENGTH + 1, TRAIL_LENGTH
        pages = as_strided(self.pages, shape, self.pages.strides * 2)[heads.start] * filled
        waits_s = as_strided(self.waits_s, shape, self.waits_s.strides * 2)[heads.start] * filled
        copies = np.ones(len(heads), np.int64)
        return Trails(heads.visitor, heads.time, heads.depth, heads.entry, pages, waits_s, copies)

    def copy_from(self, other: "Tape", source: Ints, target: Ints, lengths: Ints) -> None:
        """Copy runs of cells, each of which begins at `source` there and at `target` here."""
        cells = np.arange(lengths.sum()) + (source - starts(lengths)).repeat(lengths)
        places = cells + (target - source).repeat(lengths)
        self.pages[places], self.waits_s[places] = other.pages[cells], other.waits_s[cells]


def pack(trails: Trails) -> tuple[Heads, Tape]:
    lengths = np.minimum(trails.depth, TRAIL_LENGTH)
    filled = _FILLED[lengths]
    tape = Tape.concat([Tape(trails.pages[filled], trails.waits_s[filled]), Tape.blank()])
    return Heads(trails.visitor, trails.time, trails.depth, trails.entry, starts(lengths)), tape


def starts(lengths: Ints) -> Ints:
    """Where each run begins, if they follow each other."""
    return np.cumsum(lengths) - lengths
