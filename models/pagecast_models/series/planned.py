"""The effect of planned events on a series, as a factor for each minute.

This is intervention analysis (Box and Tiao, 1975) with a multiplicative effect. The model is shown
the history divided by the effect, and its forecast is multiplied by it. So an event that is under
way is not counted twice, and one that is over is not taken for an ordinary day. Only as much of an
effect is taken out as came true, or an event that flopped would leave a hole in the history.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known
from pagecast_models.core.calendar import Occasion
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.series.counterfactual import PRIOR_COUNT, STEP_S, day_from, measured
from pagecast_models.series.forecast import HIGH, LEVELS, LOW, MEDIAN, Forecast, tail_of
from pagecast_models.stats.series import GAP, SeriesHistory

BUILD_UP_S, TAIL_S = HOUR_S, 5 * HOUR_S  # that are learned, before an event and after it
REMEMBERED = 5  # events of a kind
NEGLIGIBLE = 0.2  # a smaller change of the logarithm is put down to chance
DOUBT = 0.2  # the standard deviation of an effect's logarithm, as a share of it
PROOF_MINUTES = 2, 15  # an event under way is judged by whichever of these spans was the busier


@dataclass
class Effects:
    """Derived from the occasions and the history, so it is never stored."""

    occasions: tuple[Occasion, ...] = ()  # in order
    _without: SeriesHistory = field(default_factory=SeriesHistory)
    _as_planned: SeriesHistory = field(default_factory=SeriesHistory)  # less the whole effects
    _curves: dict[Occasion, Floats] = field(default_factory=dict)
    _days: dict[Occasion, Floats] = field(default_factory=dict)

    def forget(self) -> None:
        """The history has been amended."""
        self._without.end, self._curves, self._days = 0, {}, {}

    def removed(self, history: SeriesHistory) -> SeriesHistory:
        """The history as it would have been without the events."""
        if not self.occasions:
            return history
        without, end = self._without, history.hours_end
        if without.hours_end != end:
            self._curves, self._days = {}, {}  # more of the earlier events may be known by now
            factors = self._factors(history, history.start, end)
            hourly, kept = _hours(factors).mean(1), slice(len(factors) - len(history.minutes), None)
            self._as_planned = SeriesHistory(
                end, _less(history.hours, hourly), _less(history.minutes, factors[kept])
            )
            ordinary = self._ordinary(history.start, end)
            without.hours = _less(history.hours, hourly, _hours(ordinary).sum(1))
            without.minutes = _less(history.minutes, factors[kept], ordinary[kept])
        factors = self._factors(history, end, history.end)
        counts = np.array(history.open, np.int64)
        without.open = _less(counts, factors, self._ordinary(end, history.end)).tolist()
        without.end = history.end
        return without

    def applied(self, forecast: Forecast, history: SeriesHistory) -> Forecast:
        """To a forecast that was made from `removed(history)`. Its `usual` stays as it is."""
        if not self.occasions:
            return forecast
        end = forecast.time + len(forecast.mean) * forecast.step_s
        minutes = self._factors(history, forecast.time, end).reshape(len(forecast.mean), -1)
        if (minutes == 1).all():
            return forecast
        planned = minutes.mean(1)
        minutes = self._tempered(minutes, history, forecast.time)
        factor = minutes.mean(1)
        # The doubt about the effect adds to the model's own, as variances of logarithms do.
        logs = np.log1p(forecast.quantiles)
        own, doubt = logs - logs[:, [MEDIAN]], DOUBT * np.log(planned)[:, None] * ndtri(LEVELS)
        widened = np.exp(np.sign(LEVELS - 0.5) * np.hypot(own, doubt) - own)
        quantiles = forecast.quantiles * factor[:, None] * widened
        mean, changed = forecast.mean * factor, planned != 1
        high = np.ceil(np.maximum(quantiles[:, HIGH], mean))
        return replace(
            forecast,
            mean=mean,
            low=np.where(changed, np.floor(quantiles[:, LOW]), forecast.low),
            high=np.where(changed, high, forecast.high),
            quantiles=quantiles,
            spike=forecast.spike + mean - forecast.mean,
            spike_probability=tail_of(quantiles, forecast.threshold),
            peak=None
            if forecast.peak is None
            else np.rint(forecast.peak * minutes.max(1) * widened[:, HIGH]),
        )

    def _tempered(self, factors: Floats, history: SeriesHistory, now: int) -> Floats:
        """What is left of the events under way at `now` is cut to what they have lately done."""
        ends = [one.end for one in self.occasions if one.start < now < one.end + TAIL_S]
        if not ends:
            return factors
        start = now - max(PROOF_MINUTES) * WINDOW_S
        counts, planned = history.counts(start, now), self._factors(history, start, now)
        promised = planned * _without(counts, planned, self._ordinary(start, now))
        totals = (np.nansum([counts[-n:], promised[-n:]], 1) + PRIOR_COUNT for n in PROOF_MINUTES)
        shortfall = max(np.log(came / due) for came, due in totals)
        logs = np.log(factors).ravel()
        later = [one.start for one in self.occasions if one.start >= now]
        rest = logs[: (min([max(ends) + TAIL_S, *later]) - now) // WINDOW_S]
        rest[:] = np.clip(rest + shortfall, np.minimum(rest, 0), np.maximum(rest, 0))
        return np.exp(logs).reshape(factors.shape)

    def _ordinary(self, start: int, end: int) -> Floats:
        """What each minute near an event would have brought without it. NaN if that is unknown."""
        counts: Floats = np.full((end - start) // WINDOW_S, np.nan)
        for occasion in reversed(self.occasions):  # of two that overlap, the earlier knows better
            origin = (occasion.start - BUILD_UP_S) // HOUR_S * HOUR_S
            first, last = max(origin, start), min(occasion.end + TAIL_S, end)
            if first < last:
                if occasion not in self._days:
                    self._days[occasion] = day_from(self._as_planned, origin)
                steps = (np.arange(first, last, WINDOW_S) - origin) % DAY_S // STEP_S
                counts[(first - start) // WINDOW_S :][: len(steps)] = self._days[occasion][steps]
        return counts / (STEP_S // WINDOW_S)

    def _factors(self, history: SeriesHistory, start: int, end: int) -> Floats:
        """For each minute. Where events overlap, the largest effect counts."""
        logs = np.zeros((end - start) // WINDOW_S)
        for occasion in self.occasions:
            first = occasion.start - BUILD_UP_S
            if first < end and occasion.end + TAIL_S > start:
                at = (first - start) // WINDOW_S
                part = logs[max(at, 0) :]
                curve = self._curve(history, occasion)[max(-at, 0) :][: len(part)]
                part = part[: len(curve)]
                part[:] = np.where(np.abs(curve) > np.abs(part), curve, part)
        return np.exp(logs)

    def _curve(self, history: SeriesHistory, occasion: Occasion) -> Floats:
        """The logarithm of its factor for each minute, from its build-up to the end of its tail."""
        if occasion not in self._curves:
            offsets = np.arange(-BUILD_UP_S, occasion.end - occasion.start + TAIL_S, WINDOW_S)
            if occasion.factor is None:
                curve = self._learned(history, occasion, offsets)
            else:
                during = (offsets >= 0) & (offsets < occasion.end - occasion.start)
                curve = np.log(occasion.factor) * during
            self._curves[occasion] = curve
        return self._curves[occasion]

    def _learned(self, history: SeriesHistory, occasion: Occasion, offsets: Ints) -> Floats:
        """Only whole hours before its own build-up are read, so it never sees its own effect."""
        known_until = min(history.hours_end, (occasion.start - BUILD_UP_S) // HOUR_S * HOUR_S)
        earlier = [
            one
            for one in self.occasions
            if one.kind == occasion.kind and history.start <= one.start and one.end <= known_until
        ][-REMEMBERED:]
        if not earlier:
            return np.zeros(len(offsets))
        steps = (offsets + BUILD_UP_S) // STEP_S
        origins = (one.start - BUILD_UP_S for one in earlier)
        seen = [measured(history, origin, int(steps[-1]) + 1, known_until) for origin in origins]
        actual, expected = np.nansum(seen, axis=0) + PRIOR_COUNT
        curve: Floats = np.log(actual / expected)[steps]
        return np.where(np.abs(curve) > NEGLIGIBLE, curve, 0)


def _hours(minutes: Floats) -> Floats:
    return minutes.reshape(-1, HOUR_S // WINDOW_S)


def _without(counts: Floats, factors: Floats, ordinary: Floats | float) -> Floats:
    """As near to `ordinary` as anything from none to all of the effect can bring the counts.

    >>> _without(np.array([600.0, 500, 200, 50]), np.full(4, 5.0), 100)
    array([120., 100., 100.,  50.])
    """
    divided = counts / factors
    return known(np.clip(ordinary, np.fmin(counts, divided), np.fmax(counts, divided)), divided)


def _less(counts: Ints, factors: Floats, ordinary: Floats | float = np.nan) -> Ints:
    """`_without`, rounded so that the total is kept, which matters where counts are small."""
    exact = _without(np.maximum(counts, 0.0), factors, ordinary)
    totals = np.rint(np.cumsum(exact)).astype(np.int64)
    return np.where(counts == GAP, GAP, np.diff(totals, prepend=0))
