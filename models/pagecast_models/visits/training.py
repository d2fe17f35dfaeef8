"""What is learned from past forecasts, for one horizon: the weights and the dispersion."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids
from pagecast_models.core.decay import decay
from pagecast_models.core.distributions import Dispersion, winsorised
from pagecast_models.core.ridge import Ridge
from pagecast_models.stats.tally import ViewTally
from pagecast_models.visits.features import PRIOR_DEVIATIONS, PRIOR_WEIGHTS

KEEP = decay(1, half_life=1000)  # of the regression's past, at each example
LEAST_VARIANCE = 0.02  # so that the quietest pages do not outweigh the rest
LEVERAGE = 0.005  # limits the weight of a page whose features dwarf its noise
WINSORISED_AT = 5  # standard deviations


@dataclass
class Example:
    """A forecast of the busiest pages, kept until its horizon has passed."""

    due: int
    ids: Ids  # sorted
    chain: Floats
    features: Floats  # [feature, page]
    corrected: Floats  # the chain's views and the weighted features
    mean: Floats  # those, calibrated
    calm: Bools  # not surging: a surge's errors are for its curves to cover, not the dispersion
    total: float | None  # None in a surge
    actual: Floats
    actual_total: int = 0


@dataclass
class Horizon:
    """A ridge regression on the features, weighted by the inverse of the counts' variance."""

    horizon_s: int
    weights: Floats = field(default_factory=PRIOR_WEIGHTS.copy)
    ridge: Ridge = field(default_factory=lambda: Ridge.of(len(PRIOR_WEIGHTS)))
    pages: Dispersion = field(default_factory=Dispersion)
    total: Dispersion = field(default_factory=Dispersion)
    waiting: list[Example] = field(default_factory=list)

    def learn(self, end: int, tally: ViewTally) -> None:
        """Take the views up to `end`, and learn from the examples whose horizon has passed."""
        for example in self.waiting if len(tally.pages) else ():
            example.actual += tally.views_of(example.ids, 0, example.due)
            example.actual_total += int(tally.views[tally.start < example.due].sum())
        while self.waiting and self.waiting[0].due <= end:
            example = self.waiting.pop(0)
            self._learn_weights(example)
            self.pages.learn(example.mean[example.calm], example.actual[example.calm])
            if example.total is not None:
                self.total.learn(np.array([example.total]), np.array([float(example.actual_total)]))

    def _learn_weights(self, example: Example) -> None:
        mean = example.corrected
        variance = self.pages.variance(mean) + LEAST_VARIANCE
        target = mean + winsorised(example.actual - mean, variance, WINSORISED_AT) - example.chain
        weight = 1 / (variance + LEVERAGE * np.square(example.features).max(0))
        self.ridge.learn(example.features.T, target, weight, KEEP)
        self.weights = self.ridge.solve(PRIOR_DEVIATIONS**-2, prior=PRIOR_WEIGHTS)
