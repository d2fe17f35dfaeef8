"""The traffic model between two batches of learning: fixed weights, and the forecasts by them."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known
from pagecast_models.core.units import WINDOW_S
from pagecast_models.series.forecast import (
    LEVELS,
    MEDIAN,
    STEPS,
    Forecast,
)
from pagecast_models.series.traffic.basis import Basis
from pagecast_models.series.traffic.doubts import doubts_of
from pagecast_models.series.traffic.features import Features, weighed
from pagecast_models.series.traffic.levels import STEP_S, Logs, counts_of
from pagecast_models.series.traffic.mean import tail_mean
from pagecast_models.series.traffic.read_ahead import Made, ReadAhead
from pagecast_models.series.traffic.recent import LAST_STEP
from pagecast_models.series.traffic.summary import Forecasts
from pagecast_models.series.traffic.surge import SurgeForecast

CEILING = 6  # times the busiest step yet: no quantile is higher
QUIET_CEILING = 1.5  # a quiet site's busiest step is a freak already, unless it is the last
# A wide range's upper tail is a guess, so the mean is kept near the median; at most MOST_MEAN
# times it. A quiet site's median is far below its usual, so QUIET_ROOM times that gap is added.
MOST_MEAN, QUIET_ROOM = 1.15, 5
OUTAGE_SPREAD = 0.15 * np.log(LEVELS / (1 - LEVELS))  # of a level, around the profile's


class Prediction(NamedTuple):
    """Arrays are [origin, step, ...], and NaN in an outage."""

    features: Features
    middle: Logs  # the regression's level
    doubts: Logs  # [term, origin, step]
    surges: SurgeForecast
    quantiles: Floats  # of the count
    tail: Floats  # see `tail_mean`


@dataclass
class Fitted:
    """It is never stored."""

    basis: Basis
    weights: Logs  # [feature, step]
    doubt_weights: Logs  # [term, step]
    scores: Logs  # [step, level]
    surge_shares: Logs  # [step, ...]; see `SurgeTrust`
    skew: Logs  # [step]; see `MeanCalibration`

    def steps(self, threshold: float, read_ahead: ReadAhead, limit: int) -> Forecast:
        """From the end of the history. It is sure to serve until `limit`."""
        basis, time = self.basis, self.basis.history.end
        minutes = basis.history.counts(basis.time, time)
        return read_ahead.get(time, minutes, limit, self._forecasts)(threshold)

    def predict(self, origins: Ints, ahead: Ints) -> Prediction:
        """From `origins`, which are indices into `reference.levels`, for the steps `ahead`."""
        features = Features.of(self.basis.reference, origins, ahead)
        middle = features.middle(self.weights.take(ahead, axis=1))
        doubts = doubts_of(features, middle)
        size = weighed(doubts, self.doubt_weights.take(ahead, axis=1))
        levels = middle[..., None] + size[..., None] * self.scores[ahead]
        surges = SurgeForecast.of(features, ahead, levels, self.surge_shares[ahead])

        recent, highest = features.recent, self.basis.reference.highest
        busiest = np.fmax.reduce(recent.segments[:, LAST_STEP + 1 :], 1, initial=highest)
        room = CEILING + features.typical.quiet * (QUIET_CEILING - CEILING)
        ceiling = np.fmax(room * np.expm1(busiest), CEILING * np.expm1(recent.since[:, LAST_STEP]))
        ceiling = ceiling[:, None, None]
        quantiles = np.minimum(counts_of(levels), ceiling, dtype=float)
        tail = tail_mean(quantiles)  # before the curves: their upper tail is mostly prior
        if len(rows := surges.origins):
            blended = surges.blended(self.surge_shares[ahead])
            quantiles[rows] = np.minimum(counts_of(blended), ceiling[rows])
        return Prediction(features, middle, doubts, surges, quantiles, tail)

    def _forecasts(self, minutes: Floats, times: Ints) -> list[Made]:
        """At `times`, given the `minutes` since the basis."""
        basis, levels = self.basis, self.basis.reference.levels
        levels.write(basis.time, minutes)
        made = self.predict((times - levels.start) // WINDOW_S, np.arange(STEPS))
        quantiles, usual = made.quantiles, basis.usual(times)
        expected, out = known(usual), np.isnan(quantiles[:, 0, 0])
        quantiles[out] = expected[out, :, None] * np.exp(OUTAGE_SPREAD)
        middle = quantiles[..., MEDIAN]
        most = MOST_MEAN * middle + QUIET_ROOM * (np.maximum(expected - middle, 0) + 1)
        mean = (middle + known(self.skew * made.tail)).clip(0, most)
        batch = Forecasts(times, STEP_S, basis.ready, quantiles, mean, usual)
        return [partial(batch.one, row) for row in range(len(times))]
