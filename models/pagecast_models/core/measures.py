"""How wrong a forecast was. Lower is better."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints

TAIL = 0.05  # of the outcomes should fall on each side of an interval
OVERLOAD = 0.002  # the share of requests that a tuned autoscaler may leave without capacity
LEAST_RATE_PER_S = 1 / 86_400  # so that a view of a page forecast at 0 has a finite cost


def deviance(actual: Floats | Ints, mean: Floats, horizon_s: int) -> Floats:
    """The Poisson deviance of each forecast count."""
    mean = np.maximum(mean, LEAST_RATE_PER_S * horizon_s)
    surprise = actual * np.log(np.where(actual > 0, actual / mean, 1))
    result: Floats = 2 * (surprise + mean - actual)
    return result


def interval_score(actual: Floats | Ints, low: Floats | Ints, high: Floats | Ints) -> Floats:
    """The width of each 90% interval, plus a penalty for the distance by which it missed."""
    result: Floats = high - low + np.abs(actual - np.clip(actual, low, high)) / TAIL
    return result


@dataclass(frozen=True)
class Errors:
    """The usual summaries of actual minus forecast."""

    me: float
    mad: float
    mape: float | None  # in percent, over the outcomes that were not 0
    mse: float
    rmse: float

    @classmethod
    def of(cls, actual: Floats, forecast: Floats) -> Self:
        error = actual - forecast
        relative = np.abs(error[actual > 0]) / actual[actual > 0]
        mape = float(100 * relative.mean()) if len(relative) else None
        mse = float(np.mean(error**2))
        return cls(float(error.mean()), float(np.abs(error).mean()), mape, mse, mse**0.5)


def headroom(actual: Floats, plan: Floats) -> float:
    """The least factor on `plan` at which only OVERLOAD of `actual` exceeds it."""
    plan = np.maximum(plan, 1e-9)
    order = np.argsort(-actual / plan)
    # If the k steps that are shortest of capacity are the overloaded ones, the factor follows.
    factors = (actual[order].cumsum() - OVERLOAD * actual.sum()) / plan[order].cumsum()
    return float(factors.max())


def spare_capacity(actual: Floats, plan: Floats) -> float:
    """Capacity beyond the load, as a share of it, once `plan` has its `headroom`.

    >>> round(spare_capacity(np.array([10.0, 30.0]), plan=np.ones(2)), 2)
    0.5
    """
    return float(headroom(actual, plan) * plan.sum() / actual.sum() - 1)
