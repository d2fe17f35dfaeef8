"""The uploads forecaster: feeds the decomposition from the history, and revises the open hour."""

from dataclasses import replace

import msgspec
import numpy as np

from pagecast_models.core.averages import known, mean
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.distributions import chance_above
from pagecast_models.core.units import HOUR_S, WEEK_S
from pagecast_models.series.forecast import NO_SPIKES, Forecast
from pagecast_models.series.uploads.decomposition import NORMAL_SCORES, Decomposition
from pagecast_models.series.uploads.hours import Hours
from pagecast_models.series.uploads.spread import NORMAL_SCORE, TINY, gamma_quantiles, interval
from pagecast_models.stats.series import PER_HOUR, SeriesHistory

REBUILD_S = 8 * WEEK_S


class UploadsModel(msgspec.Struct, tag="uploads"):
    """Its fields are what it has learned. A new one rebuilds itself from the last eight weeks.

    >>> history = SeriesHistory()
    >>> history.add(WEEK_S, 2)
    >>> history.fill(WEEK_S + 100 * HOUR_S, 2)
    >>> round(float(UploadsModel().forecast(history, Calendar()).mean[0]))
    120
    """

    parts: Decomposition | None = None
    latest: Forecast | None = None

    @property
    def periods_s(self) -> tuple[int, ...]:
        return self.parts.periods.found_s if self.parts else ()

    @property
    def spike_shape(self) -> str | None:
        return self.parts.spikes.shape() if self.parts else None

    def amend(self, minute: int, count: int) -> None:
        """A count came late. What was learned from its hour stays, but later forecasts see it."""
        hours = self.parts.history if self.parts else Hours(0)
        if -len(hours) <= (at := (minute - hours.end) // HOUR_S) < 0 and hours.seen[at]:
            hours.clean[at] += count

    def forecast(
        self, history: SeriesHistory, calendar: Calendar, threshold: float = NO_SPIKES
    ) -> Forecast | None:
        """A day from the start of the open hour. None until an hour has ended."""
        end = history.hours_end
        if self.parts is None:
            self.parts = Decomposition(Hours(max(history.start, end - REBUILD_S)))
        parts, hours = self.parts, self.parts.history
        if hours.end < end - HOUR_S:  # hours of which nothing was seen need no forecasts
            seen = np.isfinite(history.counts(hours.end, end - HOUR_S, HOUR_S))
            unseen = int(np.append(seen, True).argmax())
            if unseen and (parts.learned or len(hours)):
                parts.jump(unseen)
        while hours.end < end:
            minutes = history.counts(hours.end, hours.end + HOUR_S)
            if np.isnan(minutes).all():  # older hours are kept without their minutes
                minutes[:] = history.counts(hours.end, hours.end + HOUR_S, HOUR_S) / PER_HOUR
            if np.isnan(minutes).any():
                parts.skip(guess=PER_HOUR * float(known(mean(minutes))))
            else:
                parts.learn(minutes)
            self.latest = parts.forecast(calendar, threshold)
        return self.latest

    def revised(self, history: SeriesHistory) -> Forecast | None:
        """The open hour alone, now that part of it has been counted.

        Half of the variance beyond Poisson's is taken as doubt about the hour's rate, which the
        count so far lessens. The rest is clumping, which says nothing about what is to come.
        """
        parts, hour = self.parts, self.latest
        if not (parts and parts.issued and hour and hour.time == history.hours_end):
            return None
        minutes = known(history.counts(hour.time, history.end))
        so_far, elapsed = float(minutes.sum()), parts.arrivals.elapsed(hour.time, minutes)
        expected, variance, left = hour.mean[:1] + TINY, parts.issued.variance, 1 - elapsed
        doubt = np.maximum(variance - expected, 0) / 2
        clumping = variance - doubt
        gain = doubt / (elapsed * doubt + clumping)
        coming = left * (expected + gain * (so_far - elapsed * expected))
        spread = coming * clumping / expected + left**2 * doubt * (1 - elapsed * gain) + TINY
        low, high = interval(coming, spread, np.full((1, 2), NORMAL_SCORE))
        return replace(
            hour,
            mean=so_far + coming,
            low=so_far + low,
            high=so_far + high,
            quantiles=so_far + gamma_quantiles(coming, spread, NORMAL_SCORES),
            spike_probability=chance_above(hour.threshold - so_far, coming, spread),
            usual=hour.usual[:1],
            spike=left * hour.spike[:1],
        )
