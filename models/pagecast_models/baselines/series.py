"""The naive forecasts of a series of counts."""

from dataclasses import dataclass, field
from math import isnan
from typing import Protocol

import numpy as np

from pagecast_models.core.arrays import Floats


class SeriesModel(Protocol):
    def learn(self, count: float) -> None:
        """Take the next step's count: NaN if it is unknown, as in an outage."""

    def forecast(self, steps: int) -> Floats:
        """The counts of the next `steps` steps. Finite, and never negative."""


@dataclass
class Naive:
    """The last count again."""

    last: float = 0

    def learn(self, count: float) -> None:
        if not isnan(count):
            self.last = count

    def forecast(self, steps: int) -> Floats:
        return np.full(steps, float(self.last))


@dataclass
class SeasonalNaive:
    """The count of one season ago. Naive until a whole season has passed."""

    season: int  # steps
    counts: list[float] = field(default_factory=list)

    def learn(self, count: float) -> None:
        self.counts.append(float(self.forecast(1)[0]) if isnan(count) else count)
        del self.counts[: -self.season]

    def forecast(self, steps: int) -> Floats:
        known = self.counts[:steps] if len(self.counts) == self.season else self.counts[-1:]
        return np.resize(np.array(known, float), steps)
