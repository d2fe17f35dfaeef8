"""The traffic model between two batches of learning: fixed weights, and the forecasts by them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.units import HOUR_S, WINDOW_S
from pagecast_models.series.forecast import (
    HIGH,
    LEVELS,
    LOW,
    MEDIAN,
    STEPS,
    Forecast,
    tail_of,
)
from pagecast_models.series.traffic.doubts import doubts_of
from pagecast_models.series.traffic.features import Features
from pagecast_models.series.traffic.levels import STEP, STEP_S
from pagecast_models.series.traffic.mean import tail_mean
from pagecast_models.series.traffic.read_ahead import ReadAhead
from pagecast_models.series.traffic.recent import LAST_STEP
from pagecast_models.series.traffic.reference import HOUR, Reference
from pagecast_models.series.traffic.surge import SurgeForecast
from pagecast_models.series.traffic.week import HOURS, WeekAhead
from pagecast_models.stats.profile import Profile
from pagecast_models.stats.series import SeriesHistory

READY_HOURS, WEEK_READY_DAYS = 4, 7
CEILING = 6  # times the busiest step yet: no quantile is higher
# A wide range's upper tail is a guess, so the mean is kept near the median; at most MOST_MEAN
# times it. A quiet site's median is far below its usual, so QUIET_ROOM times that gap is added.
MOST_MEAN, QUIET_ROOM = 1.15, 5
OUTAGE_SPREAD = 0.15 * np.log(LEVELS / (1 - LEVELS))  # of a level, around the profile's


class Prediction(NamedTuple):
    """Arrays are [origin, step, ...], and NaN in an outage."""

    features: Features
    middle: Floats  # the regression's level
    doubts: Floats
    surges: SurgeForecast
    quantiles: Floats  # of the count
    tail: Floats  # see `tail_mean`


@dataclass
class Fitted:
    """Serves from `time` until `due`. It is never stored."""

    time: int
    due: int
    history: SeriesHistory
    calendar: Calendar
    weights: Floats  # [step, feature]
    doubt_weights: Floats  # [step, term]
    scores: Floats  # [step, level]
    surge_shares: Floats  # [step, ...]; see `SurgeTrust`
    skew: Floats  # [step]; see `MeanCalibration`

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(self.history, self.time, self.due - self.time, self.calendar)

    def steps(self, threshold: float, read_ahead: ReadAhead) -> Forecast:
        time = self.history.end
        minutes = self.history.counts(self.time, time)
        made = read_ahead.get(time, minutes, self.due, self._quantiles)
        quantiles, tail = made[:, :-1], known(made[:, -1])
        usual = self._usual[len(minutes) :: STEP][:STEPS]
        if np.isnan(quantiles[0, 0]):
            quantiles = known(usual)[:, None] * np.exp(OUTAGE_SPREAD)
        middle = quantiles[:, MEDIAN]
        most = MOST_MEAN * middle + QUIET_ROOM * (np.maximum(known(usual) - middle, 0) + 1)
        mean = (middle + tail).clip(0, most)
        return _forecast(time, STEP_S, self._ready, quantiles, mean, usual, threshold)

    def week(self, threshold: float) -> Forecast | None:
        if (week := self._week) is None:
            return None
        time, ready = self.history.hours_end, week.profile.days >= WEEK_READY_DAYS
        levels, usual = week.levels(time), week.usual(time + HOUR_S * HOURS)
        hourly = threshold * HOUR / STEP
        quantiles, peaks = _counts(levels, np.inf), week.peaks(time, levels)
        return _forecast(
            time,
            HOUR_S,
            ready,
            quantiles,
            quantiles[:, MEDIAN] + tail_mean(quantiles),
            usual,
            hourly,
            peaks,
        )

    def predict(self, origins: Ints, ahead: Ints) -> Prediction:
        """From `origins`, which are indices into `reference.levels`, for the steps `ahead`."""
        features = Features.of(self.reference, origins, ahead)
        middle = features.middle(self.weights[ahead])
        doubts = doubts_of(features, middle)
        size = np.vecdot(doubts, self.doubt_weights[ahead])
        levels = middle[..., None] + size[..., None] * self.scores[ahead]
        surges = SurgeForecast.of(features, ahead, levels, self.surge_shares[ahead])

        recent, highest = features.recent, self.reference.highest
        busiest = np.fmax.reduce(recent.segments[:, LAST_STEP + 1 :], 1, initial=highest)
        ceiling = CEILING * np.expm1(np.fmax(busiest, recent.since[:, LAST_STEP]))
        ceiling = ceiling[:, None, None]
        quantiles = _counts(levels, ceiling)
        tail = tail_mean(quantiles)  # before the curves: their upper tail is mostly prior
        rows = surges.origins
        quantiles[rows] = _counts(surges.blended(self.surge_shares[ahead]), ceiling[rows])
        return Prediction(features, middle, doubts, surges, quantiles, tail)

    def _quantiles(self, minutes: Floats, times: Ints) -> Floats:
        """At `times`, given the `minutes` since `time`. A last column has mean less median."""
        levels = self.reference.levels
        levels.write(self.time, minutes)
        made = self.predict((times - levels.start) // WINDOW_S, np.arange(STEPS))
        return np.dstack((made.quantiles, self.skew * made.tail))

    @cached_property
    def _ready(self) -> bool:
        seen = np.isfinite(self.history.counts(self.history.start, self.time, HOUR_S))
        return bool(seen.sum() >= READY_HOURS)

    @cached_property
    def _week(self) -> WeekAhead | None:
        profile = Profile.of(self.history, self.time, self.calendar)
        return WeekAhead(self.time, profile, self.history) if profile else None

    @cached_property
    def _usual(self) -> Floats:
        """The profile's count for the step from each minute since `time`; NaN without one."""
        minutes = np.arange((self.due - self.time) // WINDOW_S + STEP * STEPS)
        if self._week is None:
            return np.full(len(minutes), np.nan)
        hours = np.arange(-1, len(minutes) // HOUR + 1)
        counts = self._week.usual(self.time + HOUR_S * hours) * STEP / HOUR
        return np.asarray(np.interp(minutes + STEP / 2, HOUR * (hours + 0.5), counts))


def _counts(levels: Floats, ceiling: Floats | float) -> Floats:
    return np.asarray(np.minimum(np.expm1(levels.clip(0, 40)), ceiling))


def _forecast(
    time: int,
    step_s: int,
    ready: bool,
    quantiles: Floats,
    mean: Floats,
    usual: Floats,
    threshold: float,
    peak: Floats | None = None,
) -> Forecast:
    usual = known(usual, mean)
    return Forecast(
        time,
        step_s,
        ready,
        mean,
        low=np.rint(quantiles[:, LOW]),
        high=np.maximum(np.rint(quantiles[:, HIGH]), np.ceil(mean - 0.05)),
        quantiles=quantiles,
        usual=usual,
        trend=float(usual.sum()) / len(usual),
        spike=np.maximum(mean - usual, 0) * (mean > threshold),
        threshold=threshold,
        spike_probability=tail_of(quantiles, threshold),
        peak=peak,
    )
