"""The week ahead, by the hour: the profile, plus today's departure from it as that fades.

Ranges are the quantiles of how far the series has strayed from its profile over the same lead.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known, mean, median, robust_mean
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.series.forecast import HIGH, LEVELS, MEDIAN, Forecast
from pagecast_models.series.horizons import interpolation
from pagecast_models.series.traffic.levels import counts_of
from pagecast_models.series.traffic.mean import tail_mean
from pagecast_models.series.traffic.summary import Forecasts
from pagecast_models.stats.profile import Profile
from pagecast_models.stats.series import PER_HOUR, SeriesHistory

HOURS = np.arange(168)
READY_DAYS = 7
LEVEL_HALF_LIFE_DAYS = 14
# Departures from that level, each being what the one before it leaves: the half-life of the hours
# that it is averaged over, the share of it that goes on, and its half-life from now on if it is
# upwards and if it is downwards. Rises are mostly events, which pass; falls more often last.
DEPARTURES = ((10, 0.9, 48, 400), (3, 0.7, 8, 16))
# The same for a departure at one time of day, in days.
HABIT_HALF_LIFE_DAYS, HABIT_SHARE, HABIT_DAYS = 3, 0.6, 14

LEADS = np.array([1, 4, 24, 96])  # hours, at which the range is measured
PRIOR_SPREAD = np.array([0.15, 0.25, 0.3, 0.35])[:, None] * ndtri(LEVELS)  # of log counts
TO_ALL_HOURS = interpolation(LEADS - 1, len(HOURS))
PRIOR_HOURS = 48
FIT_DAYS = 1  # the profile has seen the hours that it is judged on, which flatters it this much
PEAK_DAYS = 28


@dataclass(frozen=True)
class WeekAhead:
    """Fitted to the hours before `time`. It serves for some hours more."""

    time: int
    profile: Profile
    history: SeriesHistory

    @cached_property
    def level(self) -> float:
        return self.profile.level(LEVEL_HALF_LIFE_DAYS)

    def usual(self, starts: Ints) -> Floats:
        """The count of the hours that begin at `starts`, if nothing were going on."""
        return np.maximum(np.expm1(self.profile.of_hours(starts) + self.level), 0)

    def forecast(self, time: int, threshold: float) -> Forecast:
        """The week from the hour at `time`. An hour above `threshold` is a spike."""
        levels, usual = self._levels(time), self.usual(time + HOUR_S * HOURS)
        quantiles, ready = counts_of(levels), self.profile.days >= READY_DAYS
        mean, peaks = quantiles[:, MEDIAN] + tail_mean(quantiles), self._peaks(time, levels)
        rows = (part[None] for part in (quantiles, mean, usual, peaks))
        return Forecasts(np.array([time]), HOUR_S, ready, *rows).one(0, threshold)

    def _levels(self, time: int) -> Floats:
        """[hour, level]: quantiles of log(1 + count), for the week from the hour at `time`."""
        profile = self.profile
        newer = np.log1p(self.history.counts(self.time, time, HOUR_S))
        newer -= profile.of_hours(np.arange(self.time, time + 1, HOUR_S))[:-1]
        recent = np.concatenate((profile.residuals, newer))[: -len(HOURS) - 1 : -1] - self.level
        middle = profile.of_hours(time + HOUR_S * HOURS) + self.level
        middle += self._habit[(HOURS + (time - self.time) // HOUR_S) % 24]
        seen_ago = int(np.isfinite(recent).argmax())
        faded = np.zeros(len(HOURS))
        for memory, share, up, down in DEPARTURES:
            weights = decay(HOURS[: len(recent)], memory)
            departure = share * known(robust_mean(recent, weights, profile.noise))
            left = decay(HOURS + seen_ago, up if departure > 0 else down)
            middle += departure * left
            faded += departure * (1 - left)
            recent = recent - departure
        # The range has room for a departure that does not fade after all.
        stays = np.maximum(faded[:, None] * ndtri(LEVELS), 0) / ndtri(LEVELS[HIGH])
        return np.asarray(middle[:, None] + np.sign(self._spread) * np.hypot(self._spread, stays))

    def _peaks(self, time: int, levels: Floats) -> Floats:
        """The top of the 90% range of each hour's busiest minute, given the hours' `levels`."""
        slope, by_hour, doubt = self._peak_fit
        middle = slope * levels[:, MEDIAN] + by_hour[(time // HOUR_S + HOURS) % 24]
        top = middle + np.hypot(slope * (levels[:, HIGH] - levels[:, MEDIAN]), doubt)
        return np.ceil(np.maximum(np.expm1(top), np.expm1(levels[:, HIGH]) / PER_HOUR) - 1e-6)

    @cached_property
    def _habit(self) -> Floats:
        """For 24 hours from `time`: how that time of day has lately differed from the profile."""
        noise, residuals = self.profile.noise, self.profile.residuals[-24 * HABIT_DAYS :]
        days = np.full((HABIT_DAYS, 24), np.nan)
        days.flat[-len(residuals) :] = residuals
        days -= median(days)[:, None]
        weights = decay(np.arange(HABIT_DAYS)[::-1, None], HABIT_HALF_LIFE_DAYS)
        return HABIT_SHARE * known(robust_mean(days, weights, noise, axis=0))

    @cached_property
    def _spread(self) -> Floats:
        residuals, rows = self.profile.residuals, []
        flattery = np.sqrt(1 + FIT_DAYS / max(self.profile.days, 1))
        sums, seen = (
            np.append(0, part.cumsum()) for part in (known(residuals), residuals < np.inf)
        )
        for lead, prior in zip(LEADS, PRIOR_SPREAD, strict=True):
            # The forecast for a lead rests on about as many hours before its origin.
            origins = np.maximum(np.arange(len(residuals)) - lead + 1, 0)
            first = np.maximum(origins - lead, 0)
            hours = seen[origins] - seen[first]
            errors = residuals - (sums[origins] - sums[first]) / np.maximum(hours, 1)
            errors = errors[(hours > 0) & np.isfinite(errors)]
            share = len(errors) / (len(errors) + PRIOR_HOURS)
            found = np.quantile(errors, LEVELS) if len(errors) else prior
            rows.append(share * flattery * (found - found[MEDIAN]) + (1 - share) * prior)
        return np.asarray(TO_ALL_HOURS @ np.array(rows))

    @cached_property
    def _peak_fit(self) -> tuple[float, Floats, float]:
        """An hour's busiest minute by its count and its time of day, on log scales; and the 95%
        quantile of the error."""
        start = max(self.time - PEAK_DAYS * DAY_S, self.history.start) // DAY_S * DAY_S
        minutes = np.full((((self.time - start) // DAY_S + 1) * 24, PER_HOUR), np.nan)
        counts = self.history.counts(start, self.time)
        minutes.flat[: len(counts)] = counts
        hours, peaks = np.log1p([minutes.sum(1), minutes.max(1)])
        if np.isnan(hours).all():
            return 1, np.full(24, -np.log(PER_HOUR)), 0
        x, y = hours - mean(hours), peaks - mean(peaks)
        slope = float(((mean(x * y) + 0.01) / (mean(x * x) + 0.01)).clip(0.5, 1))
        rest = (peaks - slope * hours).reshape(-1, 24)
        overall, days = median(rest.ravel()), np.isfinite(rest).sum(0)
        by_hour = overall + known(median(rest, axis=0) - overall) * days / (days + 2)
        return slope, by_hour, float(np.nanquantile(rest - by_hour, LEVELS[HIGH]))
