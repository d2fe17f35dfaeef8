"""Integer counts of what the sessions did in one window. They add in any order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.arrays import Ids, Ints
from pagecast_models.trails import Trails


@dataclass
class ViewTally:
    pages: Ids  # sorted: the pages viewed in the window
    views: Ints  # how often each was

    @classmethod
    def count(cls, end: int, viewed: Trails, still_open: Trails, ended: Trails) -> Self:
        return cls(*np.unique(viewed.pages[:, 0], return_counts=True))

    @classmethod
    def merge(cls, tallies: Sequence[Self]) -> Self:
        pages, index = np.unique(np.concatenate([t.pages for t in tallies]), return_inverse=True)
        return cls(
            pages, np.bincount(index, np.concatenate([t.views for t in tallies])).astype(int)
        )
