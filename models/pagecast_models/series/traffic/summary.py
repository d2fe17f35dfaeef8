"""From the quantiles of traffic to a `Forecast`, for two hours and for the week alike."""

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known
from pagecast_models.series.forecast import HIGH, LOW, Forecast, tail_of


class Forecasts:
    """Forecasts that were made together. Arrays are [time, step, ...]."""

    def __init__(
        self,
        times: Ints,
        step_s: int,
        ready: bool,
        quantiles: Floats,
        mean: Floats,
        usual: Floats,
        peak: Floats | None = None,
    ) -> None:
        self._times, self._step_s, self._ready = times.tolist(), step_s, ready
        self._quantiles, self._mean, self._peak = quantiles, mean, peak
        self._low = np.rint(quantiles[..., LOW])
        self._high = np.maximum(np.rint(quantiles[..., HIGH]), np.ceil(mean - 0.05))
        self._usual = known(usual, mean)
        self._trends = (self._usual.sum(1) / mean.shape[1]).tolist()
        self._threshold = np.nan

    def one(self, row: int, threshold: float) -> Forecast:
        """A step above `threshold` is a spike."""
        if threshold != self._threshold:
            self._threshold, self._chances = threshold, tail_of(self._quantiles, threshold)
            self._spikes = np.maximum(self._mean - self._usual, 0) * (self._mean > threshold)
        return Forecast(
            self._times[row],
            self._step_s,
            self._ready,
            self._mean[row],
            self._low[row],
            self._high[row],
            self._quantiles[row],
            self._usual[row],
            self._trends[row],
            self._spikes[row],
            threshold,
            self._chances[row],
            None if self._peak is None else self._peak[row],
        )
