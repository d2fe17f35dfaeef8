"""Late views: put each in its place in its session, and say which counts that changes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast.engine.messages import Rows, Windows
from pagecast.engine.stages.sessions import Sessions
from pagecast_models.core.arrays import Bools, Floats, Ids
from pagecast_models.core.sorting import locate, run_starts
from pagecast_models.core.table import Table
from pagecast_models.stats.tally import ViewTally
from pagecast_models.stats.trails import TRAIL_LENGTH, Trails


@dataclass
class _SortedViews(Table):
    """Views, in order of visitor and time."""

    time: Floats
    visitor: Ids
    page: Ids
    is_late: Bools

    @classmethod
    def of(cls, trails: Trails) -> Self:
        """The views that the trails remember."""
        known = np.arange(TRAIL_LENGTH) < trails.depth[:, None]
        ago_s = trails.waits_s.cumsum(1, float) - trails.waits_s
        visitor = trails.visitor.repeat(known.sum(1))
        # Waits are kept in single precision, which must not move a view out of its minute.
        time = trails.time[:, None] - ago_s
        time = np.where(ago_s > 0, time.round(3), time)[known]
        return cls(time, visitor, trails.pages[known], np.zeros(len(time), bool)).sorted()

    def sorted(self) -> Self:
        return self[np.lexsort((self.page, self.time, self.visitor))]

    def trails(self, timeout_s: int) -> Trails:
        """The trail of each view, if these were all that there are."""
        rows, waits_s = np.arange(len(self)), np.diff(self.time, prepend=0)
        begins = waits_s > timeout_s
        begins[run_starts(self.visitor)] = True
        waits_s[begins] = 0
        first = np.maximum.accumulate(rows * begins)
        earlier = rows[:, None] - np.arange(TRAIL_LENGTH)
        known = earlier >= first[:, None]
        return Trails(
            self.visitor,
            self.time,
            depth=rows - first + 1,
            entry=self.page[first],
            pages=self.page.take(earlier, mode="clip") * known,
            waits_s=waits_s.astype(np.float32).take(earlier, mode="clip") * known,
            copies=np.ones(len(self), np.int64),
        )


def insert_late(
    sessions: Sessions, views: Rows, start: int, timeout_s: int
) -> tuple[Trails, Trails]:
    """Add views from before `start`, the first open window. Returns trails to add and to retract.

    A late B between A and C adds the clicks from A to B and from B to C, and retracts that from
    A to C. A session remembers its last TRAIL_LENGTH views, so it is mended that far back.
    """
    at, is_open = locate(sessions.latest.visitor, np.unique(views.visitor))
    heads = sessions.latest[at[is_open]]
    known = _SortedViews.of(sessions.tape.trails(heads))
    late = _SortedViews(views.time, views.visitor, views.page, np.ones(len(views), bool))
    merged = _SortedViews.concat([known, late]).sorted()
    before, after = known.trails(timeout_s), merged.trails(timeout_s)
    sessions.started += int((after.depth == 1).sum() - (before.depth == 1).sum())

    latest = after[np.append(run_starts(after.visitor)[1:], len(after)) - 1]
    deep = heads[heads.depth > TRAIL_LENGTH]
    rows = latest.visitor.searchsorted(deep.visitor)
    latest.depth[rows] += deep.depth - TRAIL_LENGTH
    latest.entry[rows] = deep.entry
    sessions.replace(latest[latest.time >= start - timeout_s])

    follows_late = np.append(False, merged.is_late[:-1]) & (after.depth > 1)
    return after[merged.is_late | follows_late], before[follows_late[~merged.is_late]]


def past_windows(viewed: Trails, names: dict[int, str]) -> Windows | None:
    """The tally of views in closed minutes. Only the late ones' pages have names."""
    if not len(viewed):
        return None
    tally = ViewTally.count(viewed)
    named = {page: names[page] for page in tally.pages.tolist() if page in names}
    return Windows(named, tally, Trails.empty())
