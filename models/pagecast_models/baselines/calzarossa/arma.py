"""The seasonal ARMA (1, 2) x (1, 0) of the irregular part."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, signal
from statsmodels.tsa.statespace.tools import constrain_stationary_univariate as stationary

from pagecast_models.core.arrays import Floats, Ints

FADE = 0.95  # bounds the MA roots: at 1, the first error would never be forgotten


@dataclass(frozen=True)
class SeasonalArma:
    period: int
    ar: float
    ma: tuple[float, float]
    seasonal_ar: float

    @classmethod
    def fit(cls, values: Floats, period: int) -> "SeasonalArma":
        """By conditional least squares, which unlike a Kalman filter is quick for any period."""

        def model(free: Floats) -> "SeasonalArma":
            ar, ma, seasonal = (stationary(part).tolist() for part in np.split(free, [1, 3]))
            return cls(period, ar[0], (-ma[0] * FADE, -ma[1] * FADE**2), seasonal[0])

        scaled = values / max(float(values.std()), 1e-9)
        return model(optimize.least_squares(lambda x: model(x).shocks(scaled), np.zeros(4)).x)

    def shocks(self, values: Floats) -> Floats:
        """The error of each one-step forecast."""
        seasonal = np.zeros(self.period + 1)
        seasonal[0], seasonal[-1] = 1, -self.seasonal_ar
        errors: Floats = signal.lfilter(np.convolve([1, -self.ar], seasonal), [1, *self.ma], values)
        return errors

    def forecast(self, values: Floats, origins: Ints, steps: int) -> Floats:
        """[origin, step], each row from `values[:origin]`. An origin is more than a period in."""
        shocks, lag = self.shocks(values), self.period
        paths = values[origins[:, None] + np.arange(-lag - 1, 0)]
        paths = np.column_stack([paths, np.zeros((len(origins), steps))])
        last, before = shocks[origins - 1], shocks[origins - 2]
        carried = [self.ma[0] * last + self.ma[1] * before, self.ma[1] * last]
        for step in range(steps):
            at = lag + 1 + step
            season = self.seasonal_ar * (paths[:, at - lag] - self.ar * paths[:, at - lag - 1])
            paths[:, at] = self.ar * paths[:, at - 1] + season + (carried[step] if step < 2 else 0)
        return paths[:, lag + 1 :]
