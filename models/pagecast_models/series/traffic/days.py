"""Seasonal forecasts: what followed this time of day on earlier days."""

from dataclasses import dataclass
from functools import cache
from math import log
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Ints
from pagecast_models.core.averages import known, median
from pagecast_models.core.calendar import SATURDAY, Calendar
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.series.traffic.analogs import Opinion
from pagecast_models.series.traffic.levels import (
    AGES,
    SEGMENTS,
    SINCE,
    STEP,
    Levels,
    Logs,
    Stretches,
    memory,
    through,
)

DAYS_AGO = np.array([*range(1, 15), 21, 28])
HALF_LIFE_DAYS = 7
OTHER_KIND = 0.1  # the weight of a day of rest for a working day, and the other way round
SMOOTHING = (0, 15, 45)  # minutes to either side of a step

# Days are compared over three spans. Each carries on from the level of its last so many minutes.
MEMORIES = np.array([memory(7), memory(30), memory(240)])
CARRY_ON_FROM = np.array([through(1), through(5), through(30)])
LEVEL_IGNORED = 0.93  # of a constant difference between two days
FLAT_DAY = 0.1  # the weight of an imagined day without change, which wins if no real one is alike

WEEKS = 3  # most of which must have had a weekly peak
PEAK_SPREADS = 8  # median deviations by which it must stand out from other days,
LEAST_PEAK = log(1.3)  # and at least this
KIND_DAYS, LEAST_DAYS, LEAST_DAILY_PEAK = 8, 3, log(3)  # the same for a peak that comes daily


@dataclass(frozen=True)
class EarlierDays:
    """Arrays are [origin, ..., day], and NaN for what was not seen."""

    levels: Logs  # the three below, side by side
    segments: Logs  # see `levels.SEGMENTS`
    since: Logs
    sequels: Logs  # [origin, smoothing, step, day]
    same_kind: Bools  # both are working days, or both days of rest
    ago: Ints  # [day]
    weekly: Ints  # the last days that are whole weeks ago

    @classmethod
    def of(cls, levels: Levels, origins: Ints, ahead: Ints, calendar: Calendar) -> Self:
        ago = DAYS_AGO[: 1 + DAYS_AGO.searchsorted(len(levels.totals) * WINDOW_S // DAY_S)]
        back = np.concatenate(((0,), ago))
        times = levels.start + WINDOW_S * origins[:, None] - DAY_S * back
        wall = calendar.wall(times)
        shift = wall - times  # differs between two days if the clocks have changed
        then = (times[:, 1:] + shift[:, :1] - shift[:, 1:] - levels.start) // WINDOW_S
        rest = calendar.weekday(wall[:, :1] // DAY_S - back) >= SATURDAY

        found = levels.around(then, _stretches(*ahead.tolist()))
        segments, since, sequels = _parts(found)
        sequels += 0 * sequels[:, :1]  # a step that was not seen has no smoothed level either
        weekly = (ago % 7 == 0).nonzero()[0][:WEEKS]
        return cls(found, segments, since, sequels, rest[:, 1:] == rest[:, :1], ago, weekly)

    def changes(self, segment: int) -> Logs:
        """From the level since `segment` to each step."""
        return self.sequels[:, 0] - self.since[:, segment, None]

    def means(self) -> tuple[Logs, Logs, Logs]:
        """Of the segments, the levels since them, and the sequels; by recency and kind of day."""
        weights = (decay(self.ago, HALF_LIFE_DAYS) * (OTHER_KIND + self.same_kind))[..., None]
        weights = weights.astype(np.float32)
        sums, seen = (part @ weights for part in _filled(self.levels))
        return _parts((sums / np.where(seen > 0, seen, np.nan))[..., 0])

    def similar(self, segments: Logs, since: Logs) -> Opinion:
        """The days' changes since CARRY_ON_FROM, weighted by how like today they have been."""
        flat = segments - since[:, through(30), None]
        apart = known(np.concatenate((segments[..., None] - self.segments, flat[..., None]), -1))
        distance = MEMORIES @ np.square(apart) - LEVEL_IGNORED * np.square(MEMORIES @ apart)
        likeness = 1 / np.square(distance + 1e-6)  # [origin, source, day]

        starts, started = _filled(self.since.take(CARRY_ON_FROM, axis=1))
        weights, flat_weight = likeness[..., :-1] * started, FLAT_DAY * likeness[..., -1:]
        ends, ended = (part.swapaxes(1, 2) for part in _filled(self.sequels[:, 0]))
        total = weights @ ended + flat_weight
        change = (weights @ ends - (weights * starts) @ ended) / total
        strays = self.sequels[:, None, 0] - starts[:, :, None]
        strays -= change[..., None]
        strays = np.fmax(np.abs(strays, out=strays), 0) @ weights[..., None]
        return Opinion(change, (strays[..., 0] + flat_weight * np.abs(change)) / total)

    def habitual_rise(self) -> Logs:
        """The rise of the last half hour that most days, or most weeks, have had by about now."""
        now = np.fmax(self.since[:, through(2)], self.sequels[:, 0, 0])
        rises = now - self.segments[:, through(30)]
        return np.fmax(median(rises), np.maximum(self._most_weeks(rises), 0))

    def appointment(self) -> Logs:
        """A great change since the last 15 minutes that earlier days agree on; else NaN.

        They are the recent days of today's kind, or this weekday where it differs from the others.
        """
        changes = self.changes(through(15))
        kind = np.where(self.same_kind[:, None, :KIND_DAYS], np.float32(1), np.nan)
        alike = changes[..., :KIND_DAYS] * kind
        daily = median(alike)
        enough = _stands_out(daily, alike, daily, LEAST_DAILY_PEAK, LEAST_DAYS)
        daily = np.where(enough, daily, np.nan)
        if len(self.weekly) < WEEKS - 1:
            return daily
        ordinary = median(changes)
        agreed = self._most_weeks(changes, ordinary[..., None])
        return np.where(
            _stands_out(agreed, changes, ordinary, LEAST_PEAK), ordinary + agreed, daily
        )

    def _most_weeks(self, changes: Logs, ordinary: Logs | float = 0) -> Logs:
        """How far from `ordinary` two of the last three weeks have gone, on the same side."""
        weeks = known(changes.take(self.weekly, axis=-1) - ordinary)
        one, two, three = (weeks[..., at] if at < len(self.weekly) else 0 for at in range(WEEKS))
        return np.maximum(np.minimum(one, two), np.minimum(np.maximum(one, two), three))


@cache
def _stretches(*ahead: int) -> Stretches:
    begins = STEP * np.array(ahead)
    return Stretches(SEGMENTS, SINCE, *((begins - by, begins + STEP + by) for by in SMOOTHING))


def _parts(levels: Logs) -> tuple[Logs, Logs, Logs]:
    """The segments, the levels since them, and the sequels, from the columns of `_stretches`."""
    size = len(AGES)
    sequels = levels[:, 2 * size :].reshape(len(levels), len(SMOOTHING), -1, *levels.shape[2:])
    return levels[:, :size], levels[:, size : 2 * size], sequels


def _filled(levels: Logs) -> tuple[Logs, Logs]:
    """The levels with 0 for what was not seen; and 1 for what was."""
    return np.fmax(levels, 0), (levels >= 0).astype(np.float32)


def _stands_out(peak: Logs, days: Logs, middle: Logs, least: float, least_days: int = 1) -> Bools:
    """Whether a peak is above `least`, and far beyond the scatter of `days` about their middle."""
    great: Bools = np.abs(peak) > least
    if great.any():
        strays = np.abs(days[great] - middle[great, None])
        clear = np.abs(peak[great]) > PEAK_SPREADS * median(strays)
        great[great.nonzero()] = clear & (np.isfinite(strays).sum(1) >= least_days)
    return great
