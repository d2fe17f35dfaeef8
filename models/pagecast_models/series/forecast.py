"""The one type of forecast that every series model gives."""

from dataclasses import dataclass

import numpy as np

from pagecast_models.core.arrays import Floats

STEPS = 24  # in a forecast
LEVELS = np.array([0.001, 0.01, 0.05, 0.12, 0.22, 0.35, 0.5, 0.65, 0.78, 0.88, 0.95, 0.99, 0.999])
NO_SPIKES = 1e15  # a threshold that is never passed
LOW, MEDIAN, HIGH = LEVELS.searchsorted([0.05, 0.5, 0.95])
BETWEEN_LEVELS = np.diff(LEVELS) / (LEVELS[-1] - LEVELS[0])


@dataclass
class Forecast:
    """Arrays have an entry for each step. The first step is `[time, time + step_s)`."""

    time: int
    step_s: int
    ready: bool  # enough has been seen to trust it
    mean: Floats
    low: Floats  # with `high`, the central 90%, in whole numbers
    high: Floats
    quantiles: Floats  # [step, level], at LEVELS
    usual: Floats  # what to expect if nothing were going on
    trend: float  # the series' level, in counts a step
    spike: Floats  # the part of `mean` that is due to a spike
    threshold: float  # a step with a higher count is a spike
    spike_probability: Floats
    peak: Floats | None = None  # the top of the 90% range of each step's busiest minute

    @property
    def median(self) -> Floats:
        return self.quantiles[:, MEDIAN]

    @property
    def busiest_share(self) -> Floats:
        """The share of each step's count that falls in its busiest minute. It needs `peak`."""
        assert self.peak is not None
        return np.asarray(self.peak / np.maximum(self.high, 1) + 1e-9)

    def quantile(self, level: float) -> Floats:
        """The count that each step stays at or below with probability `level`."""
        place = float(np.interp(level, LEVELS, range(len(LEVELS))))
        below = min(int(place), len(LEVELS) - 2)
        lower, upper = self.quantiles[:, below : below + 2].T
        return np.asarray(lower + (place - below) * (upper - lower))

    def chance_above(self, count: Floats | float) -> Floats:
        """The probability that each step has more than `count`: one number, or one a step."""
        return tail_of(self.quantiles, count)

    def rate_to_plan(self, startup_s: float) -> float:
        """The count a second to have capacity for, if capacity takes `startup_s` to start.

        It is the highest top of the range from now until what is ordered comes into service.
        Capacity is given up at once, so a fall that is only foreseen must not lower it.
        """
        steps, ahead = np.arange(len(self.high)), startup_s / self.step_s
        then = np.interp(ahead, steps, self.high)
        return float(self.high[steps <= ahead].max(initial=then)) / self.step_s


def tail_of(quantiles: Floats, count: Floats | float) -> Floats:
    """The probability of more than `count`, between the quantiles along the last axis.

    >>> tail_of(100 * LEVELS[None], 79.9).round(2)
    array([0.2])
    """
    edge = np.floor(np.minimum(count, 1e18)) + 0.5  # counts are whole, and quantiles are not
    lower, upper = quantiles[..., :-1], quantiles[..., 1:]
    if (upper[..., -1] <= edge).all():
        return np.zeros(upper.shape[:-1])
    above = (upper - np.asarray(edge)[..., None]) / np.maximum(upper - lower, 1e-9)
    chance: Floats = np.vecdot(above.clip(0, 1), BETWEEN_LEVELS)
    return np.minimum(chance, 1)
