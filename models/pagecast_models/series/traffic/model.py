"""The traffic forecaster: regressions on recent levels, analogs and earlier days.

A forecast is a function of the history and the weights alone, so one that nobody reads is never
made. The weights learn in batches (see `schedule.py`), by making the batch's features again
from the history. A new model catches up in the same way, which is all that a rebuild takes.
"""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.series.clock import in_zone
from pagecast_models.series.forecast import MEDIAN, NO_SPIKES, STEPS, Forecast
from pagecast_models.series.horizons import ANCHORS, TO_ALL_STEPS
from pagecast_models.series.traffic import schedule
from pagecast_models.series.traffic.basis import Basis
from pagecast_models.series.traffic.centre import Centre
from pagecast_models.series.traffic.fitted import Fitted
from pagecast_models.series.traffic.levels import STEP, STEP_S
from pagecast_models.series.traffic.mean import MeanCalibration
from pagecast_models.series.traffic.read_ahead import ReadAhead
from pagecast_models.series.traffic.recent import LAST_HOUR
from pagecast_models.series.traffic.review import Review, Zones
from pagecast_models.series.traffic.spread import ErrorSpread
from pagecast_models.series.traffic.surge import SurgeTrust
from pagecast_models.stats.series import SeriesHistory

EXAMPLE_EVERY = 5  # minutes
HALF_LIFE_S = 10 * DAY_S
CATCH_UP_S = 14 * DAY_S  # at most


@dataclass
class _Kept:
    """What is worked out from the history, and kept for as long as it serves."""

    asked: tuple[int, Calendar] | None = None  # the hour and the calendar that `basis` is for
    basis: Basis | None = None
    fitted: Fitted | None = None


class TrafficModel(msgspec.Struct, tag="traffic", dict=True):
    """Its fields are what it has learned. A forecast first learns the batches that are due.

    >>> history = SeriesHistory()
    >>> history.add(DAY_S, 200)
    >>> history.fill(2 * DAY_S, 200)
    >>> round(float(TrafficModel().forecast(history, Calendar()).median[0]))
    1000
    """

    time: int = 0  # when it last learned
    began: int = 0
    centre: Centre = msgspec.field(default_factory=Centre)
    spread: ErrorSpread = msgspec.field(default_factory=ErrorSpread)
    trust: SurgeTrust = msgspec.field(default_factory=SurgeTrust)
    mean: MeanCalibration = msgspec.field(default_factory=MeanCalibration)
    zones: Zones = msgspec.field(default_factory=Zones)

    @property
    def periods_s(self) -> tuple[int, ...]:
        """As of the last forecast, like `spike_shape`."""
        return self._kept.basis.review.periods_s if self._kept.basis else ()

    @property
    def spike_shape(self) -> str | None:
        return self._kept.basis.review.spike_shape if self._kept.basis else None

    def amend(self, minute: int, count: int) -> None:
        """The history has changed at `minute`."""
        if self._kept.asked and minute < self._kept.asked[0]:
            del self._kept

    def forecast(
        self,
        history: SeriesHistory,
        calendar: Calendar,
        threshold: float = NO_SPIKES,
        read_ahead: ReadAhead | None = None,
    ) -> Forecast:
        """Two hours from `history.end`. A step above `threshold` is a spike."""
        basis, kept = self._basis(history, calendar), self._kept
        if not (kept.fitted and kept.fitted.basis is basis):
            self._catch_up(history, calendar)
            kept.fitted = self._fitted(basis)
        limit = schedule.next_chance(history.end, self.began)
        return kept.fitted.steps(threshold, read_ahead or ReadAhead(), limit)

    def usual(self, history: SeriesHistory, calendar: Calendar) -> Floats | None:
        """The forecast's `usual`, at no cost of learning. None until a whole hour was seen."""
        basis = self._basis(history, calendar)
        return basis.usual(np.array([history.end]))[0] if basis.week else None

    def week(
        self, history: SeriesHistory, calendar: Calendar, threshold: float = NO_SPIKES
    ) -> Forecast | None:
        """168 hours from the one under way. `threshold` is for five minutes, as in `forecast`."""
        week = self._basis(history, calendar).week
        return week.forecast(history.hours_end, threshold * HOUR_S / STEP_S) if week else None

    @cached_property
    def _kept(self) -> _Kept:
        return _Kept()

    def _basis(self, history: SeriesHistory, calendar: Calendar) -> Basis:
        if self._kept.basis and self._kept.basis.history is not history:
            del self._kept
        kept, asked = self._kept, (history.hours_end, calendar)
        if not kept.basis or kept.asked != asked:
            self.began = self.began or history.start
            time = schedule.as_of(history, self.began)
            kept.asked, kept.basis = asked, self._basis_at(time, history, calendar)
        return kept.basis

    def _basis_at(self, time: int, history: SeriesHistory, calendar: Calendar) -> Basis:
        """Whatever is at hand and still holds is used again."""
        if calendar.zone is None:
            calendar = in_zone(calendar, self.zones.at(history, time))
        review, kept = Review(time // DAY_S * DAY_S, history, calendar), self._kept
        for basis in (kept.basis, kept.fitted and kept.fitted.basis):
            if basis and (basis.review.time, basis.calendar) == (review.time, calendar):
                if basis.time == time:
                    return basis
                review = basis.review
        return Basis(time, history, calendar, review)

    def _catch_up(self, history: SeriesHistory, calendar: Calendar) -> None:
        self.time = max(self.time, self.began + schedule.FIRST_S, history.hours_end - CATCH_UP_S)
        for end in schedule.batch_ends(history, self.began, self.time):
            if schedule.is_worth_learning(history, self.began, self.time):
                self._learn(self._fitted(self._basis_at(self.time, history, calendar)), end)
            self.time = end

    def _fitted(self, basis: Basis) -> Fitted:
        quiet = basis.reference.typical.quiet
        learned = (
            *(self.centre.weights(quiet), self.spread.weights(quiet), self.spread.scores()),
            *(self.trust.shares(), self.mean.skew()),
        )
        weights, doubts, scores, shares, skew = (
            (TO_ALL_STEPS @ w.reshape(len(w), -1)).reshape(-1, *w.shape[1:]).astype(np.float32)
            for w in learned
        )
        return Fitted(basis, weights.T, doubts.T, scores, shares, skew)

    def _learn(self, fitted: Fitted, end: int) -> None:
        """Learn from the origins whose last step ended between `time` and `end`."""
        levels, span_s = fitted.basis.reference.levels, end - self.time
        levels.write(self.time, fitted.basis.history.counts(self.time, end))
        origins = (
            levels.index(self.time) - STEP * STEPS + np.arange(0, span_s // WINDOW_S, EXAMPLE_EVERY)
        )
        features, middle, doubts, surges, quantiles, tail = fitted.predict(origins, ANCHORS)
        begins = origins[:, None] + STEP * ANCHORS
        actual = levels.between(begins, begins + STEP).astype(float)
        # An origin with less than an hour behind it is unlike those to come.
        valid = 1.0 * np.isfinite(actual + middle + features.recent.segments[:, LAST_HOUR, None]).T
        errors, kept = known(actual - middle).T, decay(span_s, HALF_LIFE_S)
        traffic, change = (
            valid * np.exp(known(middle).T.clip(0, 40)),
            known(actual - features.base).T,
        )
        quiet = features.typical.quiet
        inputs, doubts = (part.T.astype(float, order="C") for part in (features.inputs, doubts))
        self.centre.learn(inputs, change, errors, traffic, kept, quiet)
        self.spread.learn(doubts, errors, valid, kept, quiet)
        self.trust.learn(surges, actual, valid, kept)
        self.mean.learn(quantiles[..., MEDIAN], tail, np.expm1(actual), valid, span_s)
