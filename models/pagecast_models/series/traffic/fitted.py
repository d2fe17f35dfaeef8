"""The traffic model between two batches of learning: fixed weights, and the forecasts by them."""

from dataclasses import dataclass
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
from pagecast_models.series.traffic.features import Features
from pagecast_models.series.traffic.levels import STEP_S
from pagecast_models.series.traffic.mean import tail_mean
from pagecast_models.series.traffic.read_ahead import ReadAhead
from pagecast_models.series.traffic.recent import LAST_STEP
from pagecast_models.series.traffic.summary import counts_of, summarise
from pagecast_models.series.traffic.surge import SurgeForecast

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
    """It is never stored."""

    basis: Basis
    weights: Floats  # [step, feature]
    doubt_weights: Floats  # [step, term]
    scores: Floats  # [step, level]
    surge_shares: Floats  # [step, ...]; see `SurgeTrust`
    skew: Floats  # [step]; see `MeanCalibration`

    def steps(self, threshold: float, read_ahead: ReadAhead, limit: int) -> Forecast:
        """From the end of the history. It is sure to serve until `limit`."""
        basis, time = self.basis, self.basis.history.end
        made = read_ahead.get(time, basis.history.counts(basis.time, time), limit, self._quantiles)
        quantiles, tail = made[:, :-1], known(made[:, -1])
        usual = basis.usual(np.array([time]))[0]
        if np.isnan(quantiles[0, 0]):
            quantiles = known(usual)[:, None] * np.exp(OUTAGE_SPREAD)
        middle = quantiles[:, MEDIAN]
        most = MOST_MEAN * middle + QUIET_ROOM * (np.maximum(known(usual) - middle, 0) + 1)
        mean = (middle + tail).clip(0, most)
        return summarise(time, STEP_S, basis.ready, quantiles, mean, usual, threshold)

    def predict(self, origins: Ints, ahead: Ints) -> Prediction:
        """From `origins`, which are indices into `reference.levels`, for the steps `ahead`."""
        features = Features.of(self.basis.reference, origins, ahead)
        middle = features.middle(self.weights[ahead])
        doubts = doubts_of(features, middle)
        size = np.vecdot(doubts, self.doubt_weights[ahead])
        levels = middle[..., None] + size[..., None] * self.scores[ahead]
        surges = SurgeForecast.of(features, ahead, levels, self.surge_shares[ahead])

        recent, highest = features.recent, self.basis.reference.highest
        busiest = np.fmax.reduce(recent.segments[:, LAST_STEP + 1 :], 1, initial=highest)
        ceiling = CEILING * np.expm1(np.fmax(busiest, recent.since[:, LAST_STEP]))
        ceiling = ceiling[:, None, None]
        quantiles = counts_of(levels, ceiling)
        tail = tail_mean(quantiles)  # before the curves: their upper tail is mostly prior
        rows = surges.origins
        quantiles[rows] = counts_of(surges.blended(self.surge_shares[ahead]), ceiling[rows])
        return Prediction(features, middle, doubts, surges, quantiles, tail)

    def _quantiles(self, minutes: Floats, times: Ints) -> Floats:
        """At `times`, given the `minutes` since `time`. A last column has mean less median."""
        levels = self.basis.reference.levels
        levels.write(self.basis.time, minutes)
        made = self.predict((times - levels.start) // WINDOW_S, np.arange(STEPS))
        return np.dstack((made.quantiles, self.skew * made.tail))
