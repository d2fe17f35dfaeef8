"""A site's wall clock, its days of rest and its planned events."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pagecast_models.core.arrays import Ints
from pagecast_models.core.units import DAY_S

SATURDAY, SUNDAY = 5, 6
BLOCK_S = 256 * DAY_S
QUARTER_HOUR_S = 900  # clocks change on a multiple of this


class Occasion(NamedTuple):
    """A planned event, in whole minutes."""

    start: int
    end: int
    kind: str
    factor: float | None  # None: learned from earlier ones of its kind


@dataclass(frozen=True)
class Calendar:
    """`zone` is None when the site's is unknown. `holidays` are local days since 1970."""

    zone: tzinfo | None = None
    holidays: frozenset[int] = frozenset()

    def wall(self, times: Ints) -> Ints:
        """What the site's clock reads, in seconds since its own 1970."""
        if self.zone is None:
            return times
        blocks = int(times.min()) // BLOCK_S, int(times.max()) // BLOCK_S
        changes, offsets = _offsets(self.zone, *blocks)
        return times + offsets[changes.searchsorted(times, side="right")]

    def weekday(self, days: Ints) -> Ints:
        """Monday is 0. A holiday is a Sunday."""
        weekdays = (days + 3) % 7
        if not self.holidays:
            return weekdays
        return np.where(np.isin(days, list(self.holidays)), SUNDAY, weekdays)


@lru_cache(maxsize=64)
def _offsets(zone: tzinfo, first_block: int, last_block: int) -> tuple[Ints, Ints]:
    """When the zone's offset changes, and the offsets before, between and after."""

    def offset(time: int) -> int:
        shift = datetime.fromtimestamp(time, UTC).astimezone(zone).utcoffset()
        return int(shift.total_seconds()) if shift else 0

    start = first_block * BLOCK_S
    changes, offsets = [], [offset(start)]
    for day in range(start, (last_block + 1) * BLOCK_S, DAY_S):
        if offset(day + DAY_S) != offsets[-1]:
            times = range(day, day + DAY_S + 1, QUARTER_HOUR_S)
            changes.append(next(time for time in times if offset(time) != offsets[-1]))
            offsets.append(offset(day + DAY_S))
    return np.array(changes, np.int64), np.array(offsets, np.int64)
