"""The last six hours before each origin, and whether they hold a surge or a break."""

from dataclasses import dataclass
from math import log
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Ints
from pagecast_models.core.averages import known, mean, median
from pagecast_models.series.traffic.levels import (
    AGES,
    SEGMENTS,
    SINCE,
    STEP,
    Levels,
    Logs,
    Stretches,
    through,
)

LAST_STEP, LAST_HOUR = through(STEP), through(60)
BEFORE, LATELY = slice(through(30), through(90) + 1), slice(through(10), through(20) + 1)
BREAK_JUMPS = 14  # a break is a jump of this many times the typical one,
LEAST_BREAK = log(2)  # and at least this,
RISE_MINUTES, FALL_MINUTES = 30, 5  # that has lasted this long
# A peak was a surge if it is this far above both the present and what came before it.
PASSED_RISES, PASSED = 10, log(1.5)  # in typical rises, and at least
MINUTES_AGO, STEPS_AGO = np.arange(60), np.arange(0, 60, STEP)
STRETCHES = Stretches(
    SEGMENTS, SINCE, (-MINUTES_AGO - 1, -MINUTES_AGO), (-STEPS_AGO - STEP, -STEPS_AGO)
)


@dataclass(frozen=True)
class Recent:
    """Arrays have a row for each origin. All are levels, or differences of levels."""

    segments: Logs  # see `levels.SEGMENTS`
    since: Logs
    minutes: Logs  # of the last hour, newest first
    steps: Logs  # the same
    hour: Logs  # the last hour's median
    unrest: Logs  # how far from that the last 20 minutes were
    offset: Logs  # the last five minutes, above that
    before: Logs  # the lower of the medians from 20 to 90 and from 5 to 20 minutes ago
    rises: Logs  # [origin, 2]: the last two minutes, above each of those
    jumps: Logs  # [origin, segment]: it and all newer ones, above the next older one

    @classmethod
    def of(cls, levels: Levels, origins: Ints) -> Self:
        found, size = levels.around(origins, STRETCHES), len(AGES)
        segments, since, rest = found[:, :size], found[:, size : 2 * size], found[:, 2 * size :]
        hour = median(segments[:, : LAST_HOUR + 1])
        before, lately = median(segments[:, BEFORE]), median(segments[:, LATELY])
        return cls(
            segments,
            since,
            rest[:, : len(MINUTES_AGO)],
            rest[:, len(MINUTES_AGO) :],
            hour,
            unrest=mean(np.abs(segments[:, : through(20) + 1] - hour[:, None])),
            offset=since[:, LAST_STEP] - hour,
            before=np.fmin(before, lately),
            rises=since[:, through(2), None] - np.array([before, lately]).T,
            jumps=since[:, :-1] - segments[:, 1:],
        )

    def since_break(self, typical: Logs) -> Ints:
        """The oldest segment since the level last changed abruptly and lastingly, if it did."""
        poisson = np.exp(-np.maximum(self.since[:, :-1], self.segments[:, 1:]) / 2)
        least = np.maximum(BREAK_JUMPS * np.maximum(typical, poisson / 2), LEAST_BREAK)
        lasted = AGES[:-1] >= np.where(self.jumps > 0, RISE_MINUTES, FALL_MINUTES)
        broken = (np.abs(self.jumps) > least) & lasted
        return np.where(broken.any(1), broken.argmax(1), len(AGES) - 1)


@dataclass(frozen=True)
class Today:
    """The recent levels, relative to `base`. What came before a break says little of what follows,
    so the level since the break stands in for it. Nor will a surge that has passed come back."""

    base: Logs  # [origin, 1]: the level of the last five minutes; NaN in an outage
    segments: Logs
    since: Logs
    minutes: Logs
    unbroken: Bools  # [origin, 1]

    @classmethod
    def of(cls, recent: Recent, jumps: Logs, rise: float) -> Self:
        """`jumps` and `rise` are the typical ones."""
        oldest = recent.since_break(jumps)
        age, after = AGES[oldest, None], recent.since[np.arange(len(oldest)), oldest, None]
        since = np.where(age < AGES, after, recent.since)
        base = np.where(np.isnan(recent.segments[:, :1]), np.nan, since[:, LAST_STEP, None])
        segments = np.where(age < AGES, after, known(recent.segments, after))
        minutes = np.where(age > MINUTES_AGO, known(recent.minutes, base), after)
        highest = np.fmax.reduce(recent.segments[:, : through(240)], 1, keepdims=True)
        passed = highest - np.fmax(base, recent.segments[:, -1:]) > max(PASSED_RISES * rise, PASSED)
        most = np.where(passed, np.float32(0), np.inf)
        capped = (np.minimum(levels - base, most) for levels in (segments, since, minutes))
        return cls(base, next(capped), next(capped), next(capped), (age == AGES[-1]) & ~passed)
