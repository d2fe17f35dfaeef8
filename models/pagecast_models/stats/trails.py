"""A page view together with the session that led to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import xxhash

from pagecast_models.core.arrays import Floats, Ids, Ints, Singles
from pagecast_models.core.table import Table

TRAIL_LENGTH = 12  # the views of a session that are kept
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
    waits_s: Singles  # [row, TRAIL_LENGTH]: the wait that ended at each of those views, or 0
    copies: Ints  # how many views the row stands for: 1, except in a sample

    @classmethod
    def blank(cls, rows: int) -> Self:
        """Rows of zeros, to be filled in."""
        return cls(
            visitor=np.zeros(rows, np.uint64),
            time=np.zeros(rows),
            depth=np.zeros(rows, np.int64),
            entry=np.zeros(rows, np.uint64),
            pages=np.zeros((rows, TRAIL_LENGTH), np.uint64),
            waits_s=np.zeros((rows, TRAIL_LENGTH), np.float32),
            copies=np.ones(rows, np.int64),
        )

    @classmethod
    def empty(cls) -> Self:
        return cls.blank(0)

    @classmethod
    def of_path(cls, path: Sequence[str]) -> Self:
        """The trail of a session of which only the pages are known, oldest first."""
        trail = cls.blank(1)
        latest = [page_id(page) for page in reversed(path[-TRAIL_LENGTH:])]
        trail.depth[0], trail.entry[0] = len(path), page_id(path[0])
        trail.pages[0, : len(latest)] = latest
        trail.waits_s[0, : len(path) - 1] = np.nan
        return trail

    def rewound(self) -> Self:
        """The trails as they were one view earlier, less their oldest page."""
        pages, waits_s = np.zeros_like(self.pages), np.zeros_like(self.waits_s)
        pages[:, :-1], waits_s[:, :-1] = self.pages[:, 1:], self.waits_s[:, 1:]
        time = self.time - self.waits_s[:, 0]
        return type(self)(
            self.visitor, time, self.depth - 1, self.entry, pages, waits_s, self.copies
        )
