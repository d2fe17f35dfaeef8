"""A correction of the next step by hour of the day: a morning tells more of noon than a night."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.decay import decay
from pagecast_models.core.ridge import Ridge
from pagecast_models.series.uploads.regression import jitter

KEEP = decay(1, half_life=120)  # for each day
NEIGHBOUR = 0.3  # the weight of the hour before and the hour after
STIFFNESS = 60
SHARE = 0.5  # of the correction that is applied, as each hour has few examples


@dataclass
class HourlyCorrection:
    """A ridge regression for each hour, on the errors of the one that all hours share."""

    moments: Floats = field(default_factory=lambda: np.zeros(0))
    examples: Floats = field(default_factory=lambda: np.zeros(24))
    hour: int = 0
    row: Floats = field(default_factory=lambda: np.zeros(0))  # the features, then the forecast

    def correct(self, hour: int, features: Floats, forecast: float) -> float:
        self.hour, self.row = hour, np.concatenate((features, (forecast,)))
        if not len(self.moments):
            self.moments = np.zeros((24, len(self.row), len(self.row)))
        own = self.moments[hour]
        pooled = own + NEIGHBOUR * (self.moments[hour - 1] + self.moments[(hour + 1) % 24])
        noise = pooled[-1, -1] / (1 + 2 * NEIGHBOUR) / max(self.examples[hour], 1)
        ridge = Ridge(pooled[:-1, :-1], pooled[:-1, -1])
        return forecast + SHARE * float(features @ ridge.solve(STIFFNESS * noise + jitter(ridge)))

    def learn(self, count: float) -> None:
        row = np.concatenate((self.row[:-1], count - self.row[-1:]))
        self.moments[self.hour] *= KEEP
        self.moments[self.hour] += row[:, None] * row
        self.examples[self.hour] = self.examples[self.hour] * KEEP + 1
