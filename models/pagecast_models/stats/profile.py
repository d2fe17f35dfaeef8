"""The daily and weekly profile: what each hour of the week usually comes to.

A robust backfitting of log counts, in the manner of STL (Cleveland et al., 1990): a level that
moves from day to day, plus the shape of all days, of working days or days of rest, and of each
weekday. Each finer shape is shrunk towards the coarser one while it rests on few days.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known, mean, median, robust_mean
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


def _fit(grid: Floats, weekdays: Ints) -> tuple[Floats, float]:
    """`grid` is [day, hour], oldest first. Returns the shape and the noise."""
    ages = np.arange(len(grid))[::-1]
    recency = decay(ages, HALF_LIFE_DAYS)[:, None] * np.isfinite(grid)
    nearness = decay(np.abs(ages[:, None] - ages), LEVEL_HALF_LIFE_DAYS)
    of_kind = (RESTS[weekdays] == np.array([[False], [True]]))[..., None] * recency
    of_weekday = (weekdays == np.arange(7)[:, None])[..., None] * recency
    levels, noise = np.zeros((len(grid), 1)), FIRST_NOISE
    for _ in range(ROUNDS):
        overall = robust_mean(grid - levels, recency, noise, axis=0)
        overall = known(overall, mean(overall))
        by_kind = known(robust_mean((grid - levels - overall)[None], of_kind, noise, axis=1))
        by_kind *= of_kind.sum(1) / (of_kind.sum(1) + KIND_PRIOR_DAYS)
        shape = overall + by_kind[RESTS.astype(int)]
        shape += _by_weekday(grid - levels - shape[weekdays], of_weekday, noise)
        residuals = grid - shape[weekdays]
        levels = known(mean(median(residuals), nearness))[:, None]
        noise = float(median(np.abs(residuals - levels).ravel())) + 1e-3
    neighbours = (np.roll(shape, 1) + np.roll(shape, -1)) / 2
    return shape + SMOOTHING * (neighbours - shape).clip(-noise, noise), noise


def _by_weekday(rest: Floats, weights: Floats, noise: float) -> Floats:
    """Each weekday's own part of `rest`, shrunk towards 0. `weights` is [weekday, ...].

    An hour on which the weeks clearly agree, such as that of a weekly newsletter, is not shrunk.
    """
    own = known(robust_mean(rest[None], weights, noise, axis=1))
    days, weeks = weights.sum(1), np.count_nonzero(weights, axis=1)
    shrunk = own.clip(-WILD * noise, WILD * noise) * days / (days + WEEKDAY_PRIOR_DAYS)
    strays = known(mean(np.abs(rest - own[:, None]), weights, axis=1))
    agreed = (weeks > 1) & (np.abs(own) > AGREED * np.maximum(strays, noise))
    return np.where(agreed, own, shrunk)
