"""The last six hours before each origin, and whether they hold a surge or a break."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known, mean, median
from pagecast_models.series.traffic.levels import AGES, STEP, Levels, through

LAST_STEP, LAST_HOUR = through(STEP), through(60)
BEFORE, LATELY = slice(through(30), through(90) + 1), slice(through(10), through(20) + 1)
BREAK_JUMPS = 12  # a break is a jump of this many times the typical one,
LEAST_BREAK = np.log(2)  # and at least this


@dataclass(frozen=True)
class Recent:
    """Arrays have a row for each origin. All are levels, or differences of levels."""

    segments: Floats  # see `Levels.before`
    since: Floats
    hour: Floats  # the last hour's median
    unrest: Floats  # how far from that the last 20 minutes were
    offset: Floats  # the last five minutes, above that
    before: Floats  # the median from 20 to 90 minutes ago
    rises: Floats  # [origin, 2]: the last two minutes above that, and above 5 to 20 minutes ago
    jumps: Floats  # [origin, segment]: it and all newer ones, above the next older one

    @classmethod
    def of(cls, levels: Levels, origins: Ints) -> Self:
        segments, since = levels.before(origins)
        hour = median(segments[:, : LAST_HOUR + 1])
        before, lately = median(segments[:, BEFORE]), median(segments[:, LATELY])
        return cls(
            segments,
            since,
            hour,
            unrest=mean(np.abs(segments[:, : through(20) + 1] - hour[:, None])),
            offset=since[:, LAST_STEP] - hour,
            before=known(before, lately),
            rises=since[:, through(2), None] - np.array([before, lately]).T,
            jumps=since[:, :-1] - segments[:, 1:],
        )

    def latest_break(self, typical: Floats) -> tuple[Ints, Floats]:
        """The oldest segment since the latest abrupt change of level, and that change's size.

        Without a break they are the oldest segment of all, and 0.
        """
        higher = np.maximum(self.since[:, :-1], self.segments[:, 1:])
        poisson = np.exp(-higher / 2) * np.sqrt(STEP / AGES[:-1])
        least = np.maximum(BREAK_JUMPS * np.maximum(typical, poisson), LEAST_BREAK)
        broken = np.abs(self.jumps) > least
        broken[:, 0] &= self.jumps[:, 0] > 0  # one quiet minute is more often a hiccup
        found, each = broken.any(1), np.arange(len(broken))
        newest = np.where(found, broken.argmax(1), len(AGES) - 1)
        before = np.minimum(newest + 2, len(AGES) - 1)  # the one between is partly of each
        return newest, known(self.since[each, newest] - self.segments[each, before]) * found
