"""Weights for pairs of small integers: a sparse matrix that is cheap to add a few cells to."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.arrays import Bools, Floats, Ints
from pagecast_models.sorting import run_starts

_SHIFT = 32


@dataclass
class Pairs:
    keys: Ints  # sorted
    weights: Floats  # [pair, column]

    @classmethod
    def empty(cls, columns: int) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros((0, columns)))

    @property
    def left(self) -> Ints:
        return self.keys >> _SHIFT

    @property
    def right(self) -> Ints:
        return self.keys & (1 << _SHIFT) - 1

    def add(self, left: Ints | int, right: Ints, amounts: Ints) -> None:
        """To every column. A pair may be named more than once."""
        keys = left << _SHIFT | right
        at, found = self._search(keys)
        if not found.all():
            new = np.sort(keys[~found])
            merged = np.concatenate([self.keys, new[run_starts(new)]])
            order = merged.argsort(kind="stable")  # nearly sorted, which this sort is quick at
            blank = np.zeros((len(merged) - len(self.keys), self.weights.shape[1]))
            self.keys = merged[order]
            self.weights = np.concatenate([self.weights, blank]).take(order, axis=0)
            at = self.keys.searchsorted(keys)
        for column in self.weights.T:
            np.add.at(column, at, amounts.astype(float))

    def find(self, left: Ints | int, right: Ints) -> tuple[Ints, Bools]:
        return self._search(left << _SHIFT | right)

    def starting_with(self, left: Ints) -> tuple["Pairs", Ints]:
        """The pairs of each of `left` in turn, and how many each has."""
        starts = self.keys.searchsorted(left << _SHIFT)
        counts = self.keys.searchsorted(left + 1 << _SHIFT) - starts
        at = (starts + counts - counts.cumsum()).repeat(counts)
        at += np.arange(len(at))
        return Pairs(self.keys[at], self.weights.take(at, axis=0)), counts

    def keep(self, kept: Bools) -> None:
        self.keys, self.weights = self.keys.compress(kept), self.weights.compress(kept, axis=0)

    def rename(self, left: Ints, right: Ints) -> None:
        """Give the pairs new numbers in the same order, and drop those with a negative one."""
        self.keys = left << _SHIFT | right
        self.keep((left >= 0) & (right >= 0))

    def _search(self, keys: Ints) -> tuple[Ints, Bools]:
        at = self.keys.searchsorted(keys)
        return at, self.keys.take(at, mode="clip") == keys if len(self.keys) else at > 0
