"""From the quantiles of traffic to a `Forecast`, for two hours and for the week alike."""

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known
from pagecast_models.series.forecast import HIGH, LOW, Forecast, tail_of


def counts_of(levels: Floats, ceiling: Floats | float = np.inf) -> Floats:
    return np.asarray(np.minimum(np.expm1(levels.clip(0, 40)), ceiling))


def summarise(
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
