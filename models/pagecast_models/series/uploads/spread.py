"""How far counts stray from their forecast: variances, and central 90% intervals that hold."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.measures import TAIL
from pagecast_models.series.horizons import ANCHORS, TO_ALL_STEPS
from pagecast_models.series.uploads.regression import Pending

NORMAL_SCORE = 1.645
SCORE_RATE = 0.03
SLOW_STEPS, FAST_STEPS = 300, 8
WILD = 12  # variances; a larger squared error counts as this
TINY = 1e-6


def _prior() -> Floats:
    return np.array([[0.4 * np.log1p(ahead), 0.3, 0.3, 1] for ahead in ANCHORS])


@dataclass
class Spread:
    """The variance is the mean times a recent dispersion, times a log-linear correction.

    Each end of each horizon's interval then moves out when it is crossed and in when it is not,
    so it settles where it is crossed one time in twenty.
    """

    pending: Pending = field(default_factory=Pending)
    weights: Floats = field(default_factory=_prior)
    scores: Floats = field(default_factory=lambda: np.full((len(ANCHORS), 2), NORMAL_SCORE))
    slow: float = 1  # dispersions of the next step's error
    fast: float = 1
    steps: int = 0

    def forecast(self, mean: Floats, spike: Floats, level: float) -> tuple[Floats, Floats, Floats]:
        """The variance, low and high of each coming step."""
        features = np.ones((len(mean), 4))
        features[:, 1] = np.log((mean + 1) / (level + 1))
        features[:, 2] = np.log((self.fast + 0.3) / (self.slow + 0.3))
        features[:, 3] = np.log1p((0.4 * spike) ** 2 / (self.slow * mean + 1)) / 4
        correction = np.exp(np.vecdot(features, TO_ALL_STEPS @ self.weights).clip(-4, 8))
        dispersion = self.slow + (0.05 * level + 1) / (self.steps + 1) ** 2  # little is known yet
        variance = mean * np.maximum(dispersion * correction, 0.25) + TINY
        low, high = interval(mean, variance, TO_ALL_STEPS @ self.scores)
        self.pending.push(np.concatenate(((mean, variance, low, high), features.T)).T)
        return variance, low, high

    def learn(self, count: float) -> None:
        due = self.pending.due()
        mean, variance, low, high = due[:, :4].T
        known = variance > 0
        if not known[0] or mean[0] + count < 0.01:  # a sure zero says nothing of the spread
            return
        self.steps += 1
        squared = (count - mean) ** 2
        dispersion = squared[0] / max(mean[0], 0.3)
        if self.steps > 3:
            dispersion = min(dispersion, WILD * max(self.slow, self.fast, 1))
        self.slow += (dispersion - self.slow) / min(self.steps, SLOW_STEPS)
        self.fast += (dispersion - self.fast) / min(self.steps, FAST_STEPS)

        surprise = np.minimum(squared / (variance + TINY), WILD) - 1
        features = due[:, 4:]
        rate = max(0.004, 1 / (self.steps + 20)) / (1 + 0.2 * np.vecdot(features, features))
        self.weights = np.clip(self.weights + (rate * surprise)[:, None] * features, -3, 6)
        crossed = np.array([count < low, count > high]).T
        self.scores = np.clip(self.scores + SCORE_RATE * (crossed - TAIL) * known[:, None], 1, 3)


def gamma_quantiles(mean: Floats, variance: Floats, scores: Floats) -> Floats:
    """[step, score]: at normal scores, by the approximation of Wilson and Hilferty."""
    skew = np.minimum(variance / (9 * mean**2 + TINY), 1)[:, None]
    root = np.maximum(1 - skew + scores * np.sqrt(skew), 0)
    return np.asarray(mean[:, None] * root * root * root)


def interval(mean: Floats, variance: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Whole-number quantiles, at the normal scores below and above in each row of `scores`."""
    low, high = gamma_quantiles(mean, variance, scores * [-1, 1]).T
    return np.minimum(np.rint(low), np.floor(mean)), np.maximum(np.rint(high), np.ceil(mean - 0.05))
