"""The traffic forecaster: regressions on recent levels, analogs and earlier days.

A forecast is a function of the history and the weights alone, so one that nobody reads is never
made. The weights learn in batches on a fixed grid of times, by making the batch's features again
from the history. A new model catches up in the same way, which is all that a rebuild takes.
"""

import msgspec
import numpy as np

from pagecast_models.core.averages import known
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.series.clock import in_zone
from pagecast_models.series.forecast import MEDIAN, NO_SPIKES, STEPS, Forecast
from pagecast_models.series.horizons import ANCHORS, TO_ALL_STEPS
from pagecast_models.series.traffic.centre import Centre
from pagecast_models.series.traffic.fitted import Fitted
from pagecast_models.series.traffic.levels import STEP
from pagecast_models.series.traffic.mean import MeanCalibration
from pagecast_models.series.traffic.read_ahead import ReadAhead
from pagecast_models.series.traffic.recent import LAST_HOUR
from pagecast_models.series.traffic.review import Review
from pagecast_models.series.traffic.spread import ErrorSpread
from pagecast_models.series.traffic.surge import SurgeTrust
from pagecast_models.stats.series import SeriesHistory

# The less it knows, the more often it learns: from each age on, at this interval.
BATCH_S = {0: HOUR_S, 3 * DAY_S: 2 * HOUR_S, 14 * DAY_S: 6 * HOUR_S}
EXAMPLE_EVERY = 5  # minutes
HALF_LIFE_S = 10 * DAY_S
CATCH_UP_S = 14 * DAY_S  # at most


class TrafficModel(msgspec.Struct, tag="traffic", dict=True):
    """Its fields are what it has learned. Each call first learns the batches that are due.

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
    review: Review = msgspec.field(default_factory=Review)

    @property
    def periods_s(self) -> tuple[int, ...]:
        return self.review.periods_s

    @property
    def spike_shape(self) -> str | None:
        return self.review.spike_shape

    def amend(self, minute: int, count: int) -> None:
        """The history has changed at `minute`."""
        if minute < self.time:
            vars(self).pop("fitted", None)

    def forecast(
        self,
        history: SeriesHistory,
        calendar: Calendar,
        threshold: float = NO_SPIKES,
        read_ahead: ReadAhead | None = None,
    ) -> Forecast:
        """Two hours from `history.end`. A step above `threshold` is a spike."""
        return self._catch_up(history, calendar).steps(threshold, read_ahead or ReadAhead())

    def week(
        self, history: SeriesHistory, calendar: Calendar, threshold: float = NO_SPIKES
    ) -> Forecast | None:
        """168 hours from the one under way. `threshold` is for five minutes, as in `forecast`."""
        return self._catch_up(history, calendar).week(threshold)

    def _catch_up(self, history: SeriesHistory, calendar: Calendar) -> Fitted:
        self.began = self.began or history.start
        self.time = max(self.time, self.began, history.hours_end - CATCH_UP_S)
        while (fitted := self._fitted(history, calendar)).due <= history.end:
            self._learn(fitted)
            self.time = fitted.due
            if self.time % DAY_S == 0:
                self.review = self.review.again(history, self.time, calendar)
        return fitted

    def _fitted(self, history: SeriesHistory, calendar: Calendar) -> Fitted:
        kept: dict[tuple[int, Calendar], Fitted] = vars(self).get("fitted", {})
        if (fitted := kept.get((self.time, calendar))) is None:
            batch_s = max(every for age, every in BATCH_S.items() if age <= self.time - self.began)
            due = (self.time // batch_s + 1) * batch_s
            local = calendar if calendar.zone else in_zone(calendar, self.review.zone)
            learned = (
                *(self.centre.weights, self.spread.weights, self.spread.scores()),
                *(self.trust.shares(), self.mean.skew()),
            )
            fitted = Fitted(
                self.time, due, history, local, *(np.tensordot(TO_ALL_STEPS, w, 1) for w in learned)
            )
            vars(self)["fitted"] = {(self.time, calendar): fitted}
        return fitted

    def _learn(self, fitted: Fitted) -> None:
        """Learn from the origins whose last step ended while `fitted` served."""
        levels, span_s = fitted.reference.levels, fitted.due - self.time
        levels.write(self.time, fitted.history.counts(self.time, fitted.due))
        origins = (
            levels.index(self.time) - STEP * STEPS + np.arange(0, span_s // WINDOW_S, EXAMPLE_EVERY)
        )
        features, middle, doubts, surges, quantiles, tail = fitted.predict(origins, ANCHORS)
        begins = origins[:, None] + STEP * ANCHORS
        actual = levels.between(begins, begins + STEP)
        # An origin with less than an hour behind it is unlike those to come.
        valid = 1.0 * np.isfinite(actual + middle + features.recent.segments[:, LAST_HOUR, None]).T
        errors, kept = known(actual - middle).T, decay(span_s, HALF_LIFE_S)
        traffic, change = (
            valid * np.exp(known(middle).T.clip(0, 40)),
            known(actual - features.base).T,
        )
        self.centre.learn(features.inputs.swapaxes(0, 1), change, errors, traffic, kept)
        self.spread.learn(doubts.swapaxes(0, 1), errors, valid, kept)
        self.trust.learn(surges, actual, valid, kept)
        self.mean.learn(quantiles[..., MEDIAN], tail, np.expm1(actual), valid, span_s)
