"""What is learned from past forecasts, for one horizon: the weights and the dispersion."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.distributions import Dispersion, winsorised
from pagecast_models.core.ridge import Ridge
from pagecast_models.stats.tally import ViewTally
from pagecast_models.visits.features import PRIOR_DEVIATIONS, PRIOR_WEIGHTS

TRAINED_S = {60: 1, 300: 1, 600: 1, 3600: 6}  # horizon: it is part of one example in so many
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


def between(values: Floats, horizons_s: Sequence[float]) -> Floats:
    """Interpolate what has been learned at the first trained horizons, along the first axis."""
    before, past = _places_among_trained(*horizons_s)
    lower = values.take(before, 0, mode="clip")
    if past is None:
        return lower
    return lower + (past * (values.take(before + 1, 0, mode="clip") - lower).T).T


@lru_cache(maxsize=64)
def _places_among_trained(*horizons_s: float) -> tuple[Ints, Floats | None]:
    past, before = np.modf(np.interp(horizons_s, list(TRAINED_S), range(len(TRAINED_S))))
    return before.astype(np.int64), past if past.any() else None
