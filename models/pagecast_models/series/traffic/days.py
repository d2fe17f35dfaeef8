"""Seasonal forecasts: what followed this time of day on earlier days."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.averages import known, mean, median
from pagecast_models.core.calendar import SATURDAY, Calendar
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, WINDOW_S
from pagecast_models.series.traffic.analogs import Opinion
from pagecast_models.series.traffic.levels import STEP, Levels, level, memory, through

DAYS_AGO = np.array([*range(1, 15), 21, 28])
HALF_LIFE_DAYS = 7
OTHER_KIND = 0.1  # the weight of a day of rest for a working day, and the other way round
SMOOTHING = np.array([0, 15, 45])  # minutes to either side of a step

# Days are compared over three spans. Each carries on from the level of its last so many minutes.
MEMORIES = np.array([memory(7), memory(30), memory(240)])
CARRY_ON_FROM = np.array([through(1), through(5), through(30)])
LEVEL_IGNORED = 0.93  # of a constant difference between two days
FLAT_DAY = 0.1  # the weight of an imagined day without change, which wins if no real one is alike

WEEKS = 3  # most of which must have had a weekly peak
PEAK_SPREADS = 8  # median deviations by which it must stand out from other days,
LEAST_PEAK = np.log(1.3)  # and at least this
KIND_DAYS, LEAST_DAYS, LEAST_DAILY_PEAK = 8, 3, np.log(3)  # the same for a peak that comes daily


@dataclass(frozen=True)
class EarlierDays:
    """Arrays are [origin, day, ...], and NaN for what was not seen."""

    segments: Floats  # see `Levels.before`
    since: Floats
    sequels: Floats  # [..., smoothing, step]
    same_kind: Bools  # both are working days, or both days of rest
    weights: Floats  # for being recent and of today's kind
    weekly: Ints  # the days that are whole weeks ago

    @classmethod
    def of(cls, levels: Levels, origins: Ints, ahead: Ints, calendar: Calendar) -> Self:
        ago = DAYS_AGO[: 1 + DAYS_AGO.searchsorted(len(levels.totals) * WINDOW_S // DAY_S)]
        times = levels.start + WINDOW_S * origins[:, None] - DAY_S * np.append(0, ago)
        wall = calendar.wall(times)
        shift = wall - times  # differs between two days if the clocks have changed
        then = (times[:, 1:] + shift[:, :1] - shift[:, 1:] - levels.start) // WINDOW_S
        rest = calendar.weekday(wall[:, :1] // DAY_S - np.append(0, ago)) >= SATURDAY
        same_kind = rest[:, 1:] == rest[:, :1]
        weights = (decay(ago, HALF_LIFE_DAYS) * (OTHER_KIND + same_kind))[..., None]

        segments, since = levels.before(then)
        begin = then[:, :, None, None] + STEP * ahead
        reach = SMOOTHING[:, None]
        sequels = level(levels.at(begin + (STEP + reach)) - levels.at(begin - reach))
        sequels += 0 * sequels[:, :, :1]  # a step that was not seen has no smoothed level either
        return cls(segments, since, sequels, same_kind, weights, np.flatnonzero(ago % 7 == 0))

    def changes(self, segment: int, smoothing: int = 0) -> Floats:
        """From the level since `segment` to each step."""
        return self.sequels[:, :, smoothing] - self.since[:, :, segment, None]

    def means(self) -> tuple[Floats, Floats, Floats]:
        """Of the segments, the levels since them, and the sequels."""
        sequels = mean(self.sequels, self.weights[..., None], axis=1)
        return mean(self.segments, self.weights, 1), mean(self.since, self.weights, 1), sequels

    def similar(self, segments: Floats, since: Floats) -> Opinion:
        """The days' changes since CARRY_ON_FROM, weighted by how like today they have been."""
        flat = segments - since[:, through(30), None]
        apart = known(np.concatenate((segments[:, None] - self.segments, flat[:, None]), axis=1))
        distance = apart**2 @ MEMORIES.T - LEVEL_IGNORED * (apart @ MEMORIES.T) ** 2
        weights = (distance + 1e-6)[:, :, None] ** -2
        weights[:, -1] *= FLAT_DAY
        changes = self.sequels[:, :, 0, :, None] - self.since[:, :, None, CARRY_ON_FROM]
        changes = np.concatenate((changes, np.zeros_like(changes[:, :1])), axis=1)
        change = mean(changes, weights, axis=1)
        return Opinion(change, mean(np.abs(changes - change[:, None]), weights, axis=1))

    def habitual_rise(self) -> Floats:
        """The rise of the last half hour that most days, or most weeks, have had by about now."""
        now = np.fmax(self.since[:, :, through(2)], self.sequels[:, :, 0, 0])
        rises = now - self.segments[:, :, through(30)]
        weeks = np.sort(known(rises[:, self.weekly[:WEEKS]]))
        weekly = weeks[:, -2] if len(self.weekly) >= WEEKS - 1 else 0
        return np.fmax(median(rises), weekly).clip(0, None)

    def appointment(self) -> Floats:
        """A great change since the last 15 minutes that earlier days agree on; else NaN.

        They are the recent days of today's kind, or this weekday where it differs from the others.
        """
        changes = self.changes(through(15))
        alike = np.where(self.same_kind[..., None], changes, np.nan)[:, :KIND_DAYS]
        daily = median(alike, axis=1)
        scatter = median(np.abs(alike - daily[:, None]), axis=1)
        great = np.abs(daily) > np.maximum(PEAK_SPREADS * scatter, LEAST_DAILY_PEAK)
        daily = np.where(great & (np.isfinite(alike).sum(1) >= LEAST_DAYS), daily, np.nan)
        if len(self.weekly) < WEEKS - 1:
            return daily
        ordinary = median(changes, axis=1)
        beyond = changes - ordinary[:, None]
        weeks = np.sort(known(beyond[:, self.weekly[:WEEKS]]), axis=1)
        agreed = np.maximum(weeks[:, -2], 0) + np.minimum(weeks[:, 1], 0)
        least = np.maximum(PEAK_SPREADS * median(np.abs(beyond), axis=1), LEAST_PEAK)
        return np.where(np.abs(agreed) > least, ordinary + agreed, daily)
