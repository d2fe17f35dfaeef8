"""Sums within groups of items, for a grouping that is used many times."""

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.sorting import run_starts


class Groups:
    """Items with the same label form a group. The groups are numbered from 0, in order of label."""

    def __init__(self, labels: Ints) -> None:
        """Labels are below 65,536, as only then are they sorted in linear time."""
        self._order = labels.astype(np.uint16).argsort(kind="stable")
        self._starts = run_starts(labels[self._order])
        number = np.zeros(labels.max(initial=0) + 1, np.int64)
        number[labels[self._order[self._starts]]] = np.arange(len(self._starts))
        self.of: Ints = number[labels]  # each item's group

    def __len__(self) -> int:
        return len(self._starts)

    def sums(self, values: Floats) -> Floats:
        """From [..., item] to [..., group]."""
        return np.add.reduceat(values.take(self._order, -1), self._starts, -1)
