"""Weights for the hints, and the spread of the errors, learned from past forecasts."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.distributions import Dispersion, winsorised
from pagecast_models.core.keys import values_at
from pagecast_models.core.ridge import Ridge
from pagecast_models.visits.hints import PRIORS

KEEP = decay(1, half_life=1000)  # by lesson
LEAST_VARIANCE = 0.02
LEVERAGE = 0.005
UNLISTED_STEP = 0.01


@dataclass
class Lesson:
    """A forecast that waits for the truth."""

    due: int
    ids: Ids  # sorted
    chain: Floats
    hints: Floats  # [hint, page]
    mean: Floats
    total: float
    actual: Floats
    actual_total: int = 0


@dataclass
class Blend:
    """One horizon's ridge regression, weighted by the counts' variance."""

    horizon_s: int
    weights: Floats = field(default_factory=lambda: PRIORS[:, 0].copy())
    ridge: Ridge = field(default_factory=lambda: Ridge.of(len(PRIORS)))
    pages: Dispersion = field(default_factory=Dispersion)
    total: Dispersion = field(default_factory=Dispersion)
    unlisted: float = 0.0  # the share by which the site gets more than its pages' forecasts
    waiting: list[Lesson] = field(default_factory=list)

    def learn(self, end: int, pages: Ids, views: Ints) -> None:
        """Take a window's views, and learn from the forecasts whose horizon it completes."""
        for lesson in self.waiting:
            lesson.actual += values_at(lesson.ids, pages, views)
            lesson.actual_total += int(views.sum())
        while self.waiting and self.waiting[0].due <= end:
            lesson = self.waiting.pop(0)
            self._learn_weights(lesson)
            self.pages.learn(lesson.mean, lesson.actual)
            self._learn_total(np.array([lesson.total]), np.array([float(lesson.actual_total)]))

    def _learn_weights(self, lesson: Lesson) -> None:
        variance = self.pages.variance(lesson.mean) + LEAST_VARIANCE
        target = lesson.mean + winsorised(lesson.actual - lesson.mean, variance, 5) - lesson.chain
        # A hint far larger than the noise is an outlier, which may not settle a weight alone.
        weight = 1 / (variance + LEVERAGE * np.square(lesson.hints).max(0))
        self.ridge.learn(lesson.hints.T, target, weight, KEEP)
        self.weights = self.ridge.solve(PRIORS[:, 1] ** -2, prior=PRIORS[:, 0])

    def _learn_total(self, mean: Floats, actual: Floats) -> None:
        error = winsorised(actual - mean, self.total.variance(mean), 3)[0]
        self.unlisted = max(self.unlisted + UNLISTED_STEP * float(error / (mean[0] + 10)), 0.0)
        self.total.learn(mean, actual)
