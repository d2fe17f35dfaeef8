"""What followed each context, for its few commonest successors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Singles
from pagecast_models.core.sorting import run_starts
from pagecast_models.next_page.rows import KeyedRows

SLOW, MEDIUM, FAST = range(3)
MEMORY_CLICKS = np.array([2000, 100, 10])  # how many of a context's clicks each count reflects
OPEN_SHARE = 0.25  # of the slots: the weakest, which a newcomer takes whatever its count


@dataclass
class Successors:
    """A row has a fixed number of slots, and a last one that counts all of the context's clicks.

    A new successor takes the slot with the lowest medium count, so a new article shows at once,
    as in the Space-Saving algorithm of Metwally and others. Only OPEN_SHARE of the slots go to
    newcomers with lower counts, so a flood of unique pages cannot push out the real ones.
    """

    table: KeyedRows

    @classmethod
    def of(cls, slots: int) -> Self:
        return cls(KeyedRows.of((slots + 1, len(MEMORY_CLICKS)), slots))

    def read(self, contexts: Ids) -> tuple[Ids, Singles, Singles]:
        """The successors [..., slot], their counts [..., slot, memory] and totals [..., memory]."""
        rows = self.table.find(contexts)
        counts = self.table.counts.take(rows, 0)
        return self.table.ids.take(rows, 0), counts[..., :-1, :], counts[..., -1, :]

    def learn(self, contexts: Ids, targets: Ids, weight: Floats) -> None:
        slots = self.table.ids.shape[1]
        order = np.lexsort((targets, contexts))
        contexts, targets = contexts[order], targets[order]
        heads = run_starts(contexts, targets)
        weight, targets = np.add.reduceat(weight[order], heads), targets[heads]
        distinct = contexts[run_starts(contexts)]
        owner = distinct.searchsorted(contexts[heads])

        rows = self.table.admit(distinct)
        ids, counts = self.table.ids.take(rows, 0), self.table.counts.take(rows, 0)
        total = np.bincount(owner, weight)[:, None]
        keep = np.exp(-np.minimum(total / MEMORY_CLICKS, 20), dtype=np.float32)
        counts *= keep[:, None].repeat(counts.shape[1], 1)  # quicker than broadcasting it
        counts[:, -1] += total
        held, slot = divmod(np.flatnonzero(ids.take(owner, 0) == targets[:, None]), slots)
        counts[owner[held], slot] += weight[held, None]

        # Each context's strongest newcomer meets its weakest slot, and so on.
        new = np.ones(len(targets), bool)
        new[held] = False
        order = new.nonzero()[0][np.lexsort((-weight[new], owner[new]))]
        rank = np.arange(len(order)) - owner[order].searchsorted(owner[order])
        order, rank = order[rank < slots], rank[rank < slots]
        owner, targets, weight = owner[order], targets[order], weight[order]
        slot = counts[:, :-1, MEDIUM].argsort(kind="stable")[owner, rank]
        wins = (rank < slots * OPEN_SHARE) | (weight > counts[owner, slot, MEDIUM])
        ids[owner[wins], slot[wins]] = targets[wins]
        counts[owner[wins], slot[wins]] = weight[wins, None]
        self.table.ids[rows], self.table.counts[rows] = ids, counts

    @property
    def size(self) -> int:
        return len(self.table)

    def decay(self, keep: float) -> None:
        self.table.counts *= keep

    def prune(self, limit: int) -> None:
        self.table.prune(self.table.counts[:, -1, SLOW], limit)
