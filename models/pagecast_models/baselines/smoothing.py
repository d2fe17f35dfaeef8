"""river's two forecasters, set up so that they stay finite on any series of counts."""

from math import isnan
from typing import Any

import numpy as np
from river import compose, linear_model, time_series

from pagecast_models.core.arrays import Floats

HEADROOM = 2  # a forecast is at most this many times the largest count so far


class _BestOf:
    """Follows the member with the least error one step ahead. Naive for the first season."""

    def __init__(self, season: int, members: list[Any]) -> None:
        self.season, self.members = season, members
        self.errors = np.zeros(len(members))
        self.seen = 0
        self.last = self.largest = 0.0

    def learn(self, count: float) -> None:
        if isnan(count):
            count = float(self.forecast(1)[0])
        elif self.seen > self.season and len(self.members) > 1:
            self.errors += [(member.forecast(1)[0] - count) ** 2 for member in self.members]
        for member in self.members:
            member.learn_one(count)
        self.seen, self.last, self.largest = self.seen + 1, count, max(self.largest, count)

    def forecast(self, steps: int) -> Floats:
        if self.seen <= self.season:
            return np.full(steps, float(self.last))
        counts: Floats = np.nan_to_num(self.members[int(self.errors.argmin())].forecast(steps))
        return np.clip(counts, 0, HEADROOM * self.largest)


class HoltWinters(_BestOf):
    """Additive Holt-Winters, which chooses its smoothing from the data."""

    def __init__(self, season: int) -> None:
        members = [
            time_series.HoltWinters(alpha, 0.001, gamma, season)  # type: ignore[no-untyped-call]
            for alpha in (0.02, 0.1, 0.3, 0.6)
            for gamma in (0.1, 0.3)
        ]
        super().__init__(season, members)


class Snarimax(_BestOf):
    """SNARIMAX (2, 0, 1) x (0, 1, 1), by least squares: the default gradient descent diverges."""

    def __init__(self, season: int) -> None:
        with_intercept = compose.FuncTransformer(lambda lags: {"intercept": 1, **lags})
        regressor = with_intercept | linear_model.BayesianLinearRegression()
        model = time_series.SNARIMAX(2, 0, 1, m=season, sd=1, sq=1, regressor=regressor)
        super().__init__(season, [model])
