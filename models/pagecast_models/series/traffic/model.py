"""The traffic forecaster: regressions on recent levels, analogs and earlier days.

A forecast is a function of the history and the weights alone, so one that nobody reads is never
made. The weights learn in batches on a fixed grid of times, by making the batch's features again
from the history. A new model catches up in the same way, which is all that a rebuild takes.
"""

from functools import cached_property

import msgspec
import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.series.clock import in_zone
from pagecast_models.series.forecast import (
    HIGH,
    LEVELS,
    LOW,
    STEPS,
    Forecast,
    learned_threshold,
    tail_of,
)
from pagecast_models.series.horizons import ANCHORS, TO_ALL_STEPS
from pagecast_models.series.traffic.centre import Centre
from pagecast_models.series.traffic.features import Features
from pagecast_models.series.traffic.levels import STEP, STEP_S
from pagecast_models.series.traffic.reference import Reference
from pagecast_models.series.traffic.review import Review
from pagecast_models.series.traffic.spread import ErrorSpread
from pagecast_models.series.traffic.week import HOURS, WeekAhead
from pagecast_models.stats.profile import Profile
from pagecast_models.stats.series import SeriesHistory

ALL_STEPS = np.arange(STEPS)
READY_HOURS = 4
YOUNG_S, YOUNG_BATCH_S, BATCH_S = 3 * DAY_S, HOUR_S, 6 * HOUR_S
HALF_LIFE_S = 10 * DAY_S
CATCH_UP_S = 14 * DAY_S  # at most
# The share of the distribution that each quantile stands for in the mean. The outermost have none.
MEAN_WEIGHTS = np.diff([0, 0, *(LEVELS[1:-2] + LEVELS[2:-1]) / 2, 1, 1])
CEILING = 6  # times the busiest step yet: no quantile is higher
OUTAGE_SPREAD = 0.3 * np.log(LEVELS / (1 - LEVELS)) / 2  # around the profile


class Derived:
    """What has been worked out from the history since the model last learned."""

    def __init__(self, model: "TrafficModel", history: SeriesHistory, calendar: Calendar) -> None:
        self.time, self.history, self.given = model.time, history, calendar
        self.calendar = calendar if calendar.zone else in_zone(calendar, model.review.zone)
        self.weights = TO_ALL_STEPS @ model.centre.weights
        self.doubt_weights = TO_ALL_STEPS @ model.spread.weights
        self.scores = TO_ALL_STEPS @ model.spread.scores()
        self.ready = int((history.hours >= 0).sum()) >= READY_HOURS

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(self.history, self.time, BATCH_S, self.calendar)

    @cached_property
    def week(self) -> WeekAhead | None:
        profile = Profile.of(self.history, self.time, self.calendar)
        return WeekAhead(self.time, profile, self.history) if profile else None

    @cached_property
    def usual(self) -> Floats:
        """The profile's count for the step from each minute since `time`; NaN without one."""
        minutes = np.arange(BATCH_S // WINDOW_S + STEP * STEPS)
        if self.week is None:
            return np.full(len(minutes), np.nan)
        hours = np.arange(-1, len(minutes) // 60 + 1)
        counts = self.week.usual(self.time + HOUR_S * hours) * STEP_S / HOUR_S
        return np.asarray(np.interp(minutes + STEP / 2, 60 * hours + 30, counts))


class TrafficModel(msgspec.Struct, tag="traffic", dict=True):
    """Its fields are what it has learned. It reads the history afresh at each call.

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
            vars(self).pop("derived", None)

    def forecast(
        self, history: SeriesHistory, calendar: Calendar, threshold: float | None = None
    ) -> Forecast:
        """Two hours from `history.end`. Without a `threshold` for spikes, one is learned."""
        derived = self._catch_up(history, calendar)
        reference, time = derived.reference, history.end
        reference.levels.write(self.time, history.counts(self.time, time))
        origins = np.array([reference.levels.index(time)])
        levels = self._levels(derived, origins)[0]
        usual = derived.usual[(time - self.time) // WINDOW_S :: STEP][:STEPS]
        if np.isnan(levels[0, 0]):
            levels = np.log1p(known(usual))[:, None] + OUTAGE_SPREAD
        if threshold is None:
            threshold = learned_threshold(
                float(known(np.fmax(reference.peak, usual.max()), np.expm1(levels.max())))
            )
        return _forecast(time, STEP_S, derived.ready, levels, usual, threshold)

    def week(
        self, history: SeriesHistory, calendar: Calendar, threshold: float | None = None
    ) -> Forecast | None:
        """168 hours from the one under way. `threshold` is for five minutes, as in `forecast`."""
        derived, time = self._catch_up(history, calendar), history.hours_end
        if (week := derived.week) is None:
            return None
        levels, usual = week.levels(time), week.usual(time + HOUR_S * HOURS)
        threshold = learned_threshold(derived.reference.peak) if threshold is None else threshold
        ready, hourly = week.profile.days >= 7, threshold * HOUR_S / STEP_S
        return _forecast(time, HOUR_S, ready, levels, usual, hourly, week.peaks(time, levels))

    def _levels(self, derived: Derived, origins: Ints) -> Floats:
        """[origin, step, level]: the quantiles of each step's level; NaN in an outage."""
        features = Features.of(derived.reference, origins, ALL_STEPS)
        middle = features.base + np.vecdot(features.inputs, derived.weights)
        size = np.vecdot(features.doubts, derived.doubt_weights)
        highest = np.fmax(features.highest, derived.reference.highest)[:, None, None]
        levels = middle[..., None] + size[..., None] * derived.scores
        return np.asarray(np.minimum(levels, np.log1p(CEILING * np.expm1(highest))))

    def _catch_up(self, history: SeriesHistory, calendar: Calendar) -> Derived:
        """Learn every batch that is due."""
        self.began = self.began or history.start
        if self.time < (earliest := max(self.began, history.hours_end - CATCH_UP_S)):
            self.time = earliest
        while True:
            derived: Derived | None = vars(self).get("derived")
            if derived is None or (derived.time, derived.given) != (self.time, calendar):
                derived = vars(self)["derived"] = Derived(self, history, calendar)
            batch_s = YOUNG_BATCH_S if self.time - self.began < YOUNG_S else BATCH_S
            due = (self.time // batch_s + 1) * batch_s
            if due > history.end:
                return derived
            self._learn(derived.reference, history, due)
            self.time = due
            if due % DAY_S == 0:
                self.review = self.review.again(history, due, calendar)

    def _learn(self, reference: Reference, history: SeriesHistory, until: int) -> None:
        """Learn from the origins whose last step has ended since `time`, up to `until`."""
        levels = reference.levels
        levels.write(self.time, history.counts(self.time, until))
        origins = np.arange(levels.index(self.time), levels.index(until), STEP) - STEP * STEPS
        features = Features.of(reference, origins, ANCHORS)
        begins = origins[:, None] + STEP * ANCHORS
        change = (levels.between(begins, begins + STEP) - features.base).T
        valid, kept = 1.0 * ~np.isnan(change), decay(until - self.time, HALF_LIFE_S)
        traffic = valid * np.exp(known(features.base.T))
        errors = self.centre.learn(features.inputs.swapaxes(0, 1), known(change), traffic, kept)
        self.spread.learn(features.doubts.swapaxes(0, 1), errors, valid, kept)


def _forecast(
    time: int,
    step_s: int,
    ready: bool,
    levels: Floats,
    usual: Floats,
    threshold: float,
    peak: Floats | None = None,
) -> Forecast:
    quantiles = np.expm1(levels.clip(0, 40))
    mean = np.vecdot(quantiles, MEAN_WEIGHTS)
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
        trend=float(usual.mean()),
        spike=np.where(mean > threshold, np.maximum(mean - usual, 0), 0),
        threshold=threshold,
        spike_probability=tail_of(quantiles, threshold),
        peak=peak,
    )
