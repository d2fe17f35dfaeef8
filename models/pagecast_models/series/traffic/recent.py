"""The last six hours before each origin, and whether they hold a surge or a break."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.averages import known, mean, median
from pagecast_models.series.traffic.levels import AGES, STEP, Levels, through

LAST_STEP, LAST_HOUR = through(STEP), through(60)
BEFORE, LATELY = slice(through(30), through(90) + 1), slice(through(10), through(20) + 1)
BREAK_JUMPS = 14  # a break is a jump of this many times the typical one,
LEAST_BREAK = np.log(2)  # and at least this,
RISE_MINUTES, FALL_MINUTES = 30, 5  # that has lasted this long


@dataclass(frozen=True)
class Recent:
    """Arrays have a row for each origin. All are levels, or differences of levels."""

    segments: Floats  # see `Levels.before`
    since: Floats
    hour: Floats  # the last hour's median
    unrest: Floats  # how far from that the last 20 minutes were
    offset: Floats  # the last five minutes, above that
    before: Floats  # the lower of the medians from 20 to 90 and from 5 to 20 minutes ago
    rises: Floats  # [origin, 2]: the last two minutes, above each of those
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
            before=np.fmin(before, lately),
            rises=since[:, through(2), None] - np.array([before, lately]).T,
            jumps=since[:, :-1] - segments[:, 1:],
        )

    def since_break(self, typical: Floats) -> Ints:
        """The oldest segment since the level last changed abruptly and lastingly, if it did."""
        poisson = np.exp(-np.maximum(self.since[:, :-1], self.segments[:, 1:]) / 2)
        least = np.maximum(BREAK_JUMPS * np.maximum(typical, poisson / 2), LEAST_BREAK)
        lasted = AGES[:-1] >= np.where(self.jumps > 0, RISE_MINUTES, FALL_MINUTES)
        broken = (np.abs(self.jumps) > least) & lasted
        return np.where(broken.any(1), broken.argmax(1), len(AGES) - 1)


@dataclass(frozen=True)
class Today:
    """The recent levels, relative to `base`. What came before a break says little of what follows,
    so the level since the break stands in for it."""

    base: Floats  # [origin, 1]: the level of the last five minutes; NaN in an outage
    segments: Floats
    since: Floats
    minutes: Floats
    unbroken: Bools  # [origin, 1]

    @classmethod
    def of(cls, recent: Recent, minutes: Floats, typical_jumps: Floats) -> Self:
        oldest = recent.since_break(typical_jumps)
        age, after = AGES[oldest, None], recent.since[np.arange(len(oldest)), oldest, None]
        since = np.where(age < AGES, after, recent.since)
        base = np.where(np.isnan(recent.segments[:, :1]), np.nan, since[:, LAST_STEP, None])
        segments = np.where(age < AGES, after, known(recent.segments, after))
        minutes = np.where(np.arange(minutes.shape[1]) < age, known(minutes, base), after)
        return cls(base, segments - base, since - base, minutes - base, age == AGES[-1])
