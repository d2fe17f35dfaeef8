"""The open sessions of one site, as a table sorted by visitor."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.arrays import Floats, Ids
from pagecast_models.trails import TRAIL_LENGTH, Trails

_BACK = np.arange(TRAIL_LENGTH)


@dataclass
class Sessions:
    """`open` holds the trail of each visitor's latest view."""

    open: Trails = field(default_factory=Trails.empty)
    started: int = 0

    def advance(
        self, time: Floats, visitor: Ids, page: Ids, end: int, timeout_s: int, cap: int
    ) -> tuple[Trails, Trails]:
        """Take the views of the window that ends at `end`.

        Returns the trail of each view, and the last trail of each session that ended.
        """
        # Ties go by page, not by arrival, which differs with the partitioning.
        order = np.lexsort((page, time, visitor))
        time, visitor, page = time[order], visitor[order], page[order]
        first = np.ones(len(time), bool)
        first[1:] = visitor[1:] != visitor[:-1]

        old = self.open
        at = np.searchsorted(old.visitor, visitor)
        resumed = at < len(old)
        near = at[resumed]
        heads = np.maximum.accumulate(np.where(first, np.arange(len(time)), 0))
        resumed[resumed] = (old.visitor[near] == visitor[resumed]) & (
            time[heads][resumed] - old.time[near] <= timeout_s
        )
        viewed = _extend(old, at, resumed, heads, time, visitor, page)
        self.started += int((first & ~resumed).sum())

        ended = old.time < end - timeout_s
        ended[at[resumed]] = False
        kept = ~ended
        kept[at[resumed]] = False
        merged = Trails.concat([old[kept], viewed[np.roll(first, -1)]])
        self.open = _capped(merged[np.argsort(merged.visitor, kind="stable")], cap)
        return viewed, old[ended]


def _extend(old, at, resumed, heads, time, visitor, page) -> Trails:  # type: ignore[no-untyped-def]
    """Each view's trail: this window's views, then those of the session it resumes."""
    rows = np.arange(len(time))
    position = rows - heads
    before = old[at[resumed]]

    previous = np.where(position > 0, time[rows - 1], time)
    previous[resumed] = np.where(position[resumed] > 0, previous[resumed], before.time)
    depth, entry = position + 1, page[heads]
    depth[resumed] += before.depth
    entry[resumed] = before.entry

    beyond = _BACK - position[:, None] - 1  # the column of the older trail, where not negative
    source = np.where(beyond < 0, rows[:, None] - _BACK, -1)
    older = len(time) + np.arange(len(before))[:, None] * TRAIL_LENGTH + beyond[resumed]
    source[resumed] = np.where(beyond[resumed] < 0, source[resumed], older)
    pages = np.concatenate([page, before.pages.ravel(), np.zeros(1, np.uint64)])
    waits_s = np.concatenate([time - previous, before.waits_s.ravel(), [0]], dtype=np.float32)
    return Trails(visitor, time, depth, entry, pages[source], waits_s[source])


def _capped(sessions: Trails, cap: int) -> Trails:
    """Under a flood of visitors, forget those with one view first, and the oldest of them."""
    if len(sessions) <= cap:
        return sessions
    return sessions[np.sort(np.lexsort((sessions.time, sessions.depth > 1))[-cap:])]
