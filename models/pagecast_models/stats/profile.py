"""The daily and weekly profile: what each hour of the week usually comes to.

A robust backfitting of log counts, in the manner of STL (Cleveland et al., 1990): a level that
moves from day to day, plus the shape of all days, of working days or days of rest, and of each
weekday. Each finer shape is shrunk towards the coarser one while it rests on few days.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import REWEIGHTINGS, known, mean, median, robust_mean
from pagecast_models.core.calendar import SATURDAY, Calendar
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.stats.series import SeriesHistory

DAYS = 84
HALF_LIFE_DAYS = 28
LEVEL_HALF_LIFE_DAYS = 1  # to either side of a day
ROUNDS = 2
FIRST_NOISE = 0.1  # of an hour's log count, until a round has measured it
KIND_PRIOR_DAYS = 0.3  # on which a kind of day was like all others
WEEKDAY_PRIOR_DAYS = 3  # on which a weekday was like the others of its kind
WILD = 5  # noises: a weekday is taken to differ by no more, unless the weeks agree by
AGREED = 4  # times their own scatter, or the noise
SMOOTHING = 0.25  # towards the hours before and after, but by no more than the noise
RESTS = np.arange(7) >= SATURDAY


@dataclass(frozen=True)
class Profile:
    """All values are log(1 + an hour's count)."""

    calendar: Calendar
    shape: Floats  # [weekday, hour of the site's clock]
    residuals: Floats  # of each hour before the profile's time, from `shape`; NaN in a gap
    noise: float  # the median size of a residual, apart from the level
    days: float  # that were seen

    @classmethod
    def of(cls, history: SeriesHistory, time: int, calendar: Calendar) -> Self | None:
        """From the whole hours before `time`. None if none was seen."""
        times = np.arange(max(history.start, time - DAYS * DAY_S), time, HOUR_S)
        values = np.log1p(history.counts(time - HOUR_S * len(times), time, HOUR_S))
        if np.isnan(values).all():
            return None
        day, hour = np.divmod(calendar.wall(times) // HOUR_S, 24)
        grid = np.full((day[-1] - day[0] + 1, 24), np.nan)
        grid[day - day[0], hour] = values
        shape, noise = _fit(grid, calendar.weekday(np.arange(day[0], day[-1] + 1)))
        residuals = values - shape[calendar.weekday(day), hour]
        return cls(calendar, shape, residuals, noise, np.isfinite(values).sum() / 24)

    def of_hours(self, starts: Ints) -> Floats:
        day, hour = np.divmod(self.calendar.wall(starts) // HOUR_S, 24)
        return self.shape[self.calendar.weekday(day), hour]

    def level(self, half_life_days: float) -> float:
        """How far above `shape` the series has been of late."""
        ages = np.arange(len(self.residuals))[::-1]
        weights = decay(ages, 24 * half_life_days) + 1e-300
        return float(robust_mean(self.residuals, weights, self.noise))


class _Groups:
    """Numbered groups of days. It averages [day, hour] to [group, hour]; 0 if none was seen."""

    def __init__(self, numbers: Ints, count: int, weights: Floats) -> None:
        self.numbers, self.weights = numbers, weights
        self.members: Floats = 1.0 * (numbers == np.arange(count)[:, None])
        self.days: Floats = self.members @ weights

    def means(self, values: Floats, weights: Floats) -> Floats:
        return self.members @ (values * weights) / (self.members @ weights + 1e-300)

    def robust_means(self, values: Floats, noise: float) -> Floats:
        """Huber's estimates, as in `robust_mean`."""
        middles = self.means(values, self.weights)
        for _ in range(REWEIGHTINGS):
            errors = np.abs(values - middles.take(self.numbers, axis=0))
            middles = self.means(values, self.weights / np.maximum(errors, noise))
        return middles


def _fit(grid: Floats, weekdays: Ints) -> tuple[Floats, float]:
    """`grid` is [day, hour], oldest first. Returns the shape and the noise."""
    ages = np.arange(len(grid))[::-1]
    recency = decay(ages, HALF_LIFE_DAYS)[:, None] * np.isfinite(grid)
    nearness = decay(np.abs(ages[:, None] - ages), LEVEL_HALF_LIFE_DAYS)
    every_day, kinds, by_weekday = (
        _Groups(numbers, count, recency)
        for numbers, count in ((0 * weekdays, 1), (1 * RESTS[weekdays], 2), (weekdays, 7))
    )
    counts = known(grid)
    levels, noise = np.zeros((len(grid), 1)), FIRST_NOISE
    for _ in range(ROUNDS):
        overall = every_day.robust_means(counts - levels, noise)
        overall = np.where(every_day.days > 0, overall, overall[every_day.days > 0].mean())
        by_kind = kinds.robust_means(counts - levels - overall, noise)
        by_kind *= kinds.days / (kinds.days + KIND_PRIOR_DAYS)
        shape = overall + by_kind[1 * RESTS]
        shape += _own_parts(counts - levels - shape[weekdays], by_weekday, noise)
        residuals = grid - shape[weekdays]
        levels = known(mean(median(residuals), nearness))[:, None]
        noise = float(median(np.abs(residuals - levels).ravel())) + 1e-3
    neighbours = (np.roll(shape, 1) + np.roll(shape, -1)) / 2
    return shape + SMOOTHING * (neighbours - shape).clip(-noise, noise), noise


def _own_parts(rest: Floats, weekdays: _Groups, noise: float) -> Floats:
    """Each weekday's own part of `rest`, shrunk towards 0.

    An hour on which the weeks clearly agree, such as that of a weekly newsletter, is not shrunk.
    """
    own, days = weekdays.robust_means(rest, noise), weekdays.days
    shrunk = own.clip(-WILD * noise, WILD * noise) * days / (days + WEEKDAY_PRIOR_DAYS)
    strays = weekdays.means(np.abs(rest - own[weekdays.numbers]), weekdays.weights)
    weeks = weekdays.members @ (weekdays.weights > 0)
    agreed = (weeks > 1) & (np.abs(own) > AGREED * np.maximum(strays, noise))
    return np.where(agreed, own, shrunk)
