"""A page view together with the session that led to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xxhash

from pagecast_models.arrays import Floats, Ids, Ints
from pagecast_models.table import Table

TRAIL_LENGTH = 8
NO_PAGE = 0


def page_id(page: str) -> int:
    """The id of a page: the same in every process, so that no vocabulary has to be shared."""
    return xxhash.xxh3_64_intdigest(page.encode())


@dataclass
class Trails(Table):
    """One row a view. Column 0 of `pages` is the view itself, column 1 the one before it."""

    visitor: Ids
    time: Floats
    depth: Ints  # views so far in the session, this one included
    entry: Ids  # the session's first page
    pages: Ids  # [row, TRAIL_LENGTH], NO_PAGE before the session began
    waits_s: Floats  # [row, TRAIL_LENGTH], float32: the wait that ended at each of those views

    @classmethod
    def empty(cls) -> Self:
        ids, wide = np.zeros(0, np.uint64), (0, TRAIL_LENGTH)
        pages, waits_s = np.zeros(wide, np.uint64), np.zeros(wide, np.float32)
        return cls(ids, np.zeros(0), np.zeros(0, np.int64), ids, pages, waits_s)  # type: ignore[arg-type]
