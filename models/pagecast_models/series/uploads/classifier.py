"""The chance that a step passes the spike threshold: river's logistic regression."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.distributions import chance_above
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.horizons import ANCHORS
from pagecast_models.series.uploads.hours import Hours, PastDays
from pagecast_models.series.uploads.regression import Pending

if TYPE_CHECKING:
    from river.linear_model import LogisticRegression

LEARNING_RATE = 0.02
SURE = 1e-4
HABIT_DAYS = 14
FAR = np.log1p(np.arange(STEPS)) / np.log(STEPS)
ODDS_UNIT = 3  # brings log odds to the size of the other features


@dataclass
class SpikeClassifier:
    """Starts as the tail of the forecast's own distribution, and learns where that is wrong."""

    pending: Pending = field(default_factory=Pending)
    weights: Floats = field(default_factory=lambda: np.array([ODDS_UNIT, 0.0, 0, 0, 0, 0, 0]))

    def forecast(
        self, history: Hours, past: PastDays, mean: Floats, variance: Floats, threshold: float
    ) -> Floats:
        tail = chance_above(threshold, mean, variance).clip(SURE, 1 - SURE)
        odds = np.log(tail / (1 - tail)) / ODDS_UNIT
        doubt = 4 * tail * (1 - tail)
        counts = history.clean[-2:] + history.excess[-2:]
        rise = np.tanh((counts[-1] - counts[0]) / (threshold + 1))
        index = past.index[:HABIT_DAYS]
        alike = past.seen[:HABIT_DAYS] & past.same_kind[:HABIT_DAYS]
        passed = alike & (past.clean[:HABIT_DAYS] + history.excess[index] > threshold)
        habit = (passed.sum(0) + tail) / (alike.sum(0) + 1) - tail
        above = (counts[-1] > threshold) * (1 - FAR)
        features = np.array(
            [odds, odds * FAR, doubt, doubt * FAR, above, rise * (1 - FAR), habit]
        ).T
        self.pending.push(np.column_stack((features, np.full(STEPS, threshold))))
        chance: Floats = 1 / (1 + np.exp(-np.clip(features @ self.weights, -30, 30)))
        return chance

    def learn(self, count: float) -> None:
        """Learn from the last forecast of this step, and from one of the earlier ones in turn."""
        due = self.pending.due()
        for row in due[[0, 1 + self.pending.issued % (len(ANCHORS) - 1)]]:
            features, spike = row[:-1], bool(count > row[-1])
            odds = float(features @ self.weights)
            if features.any() and (spike or odds > -6):  # else the step would be next to nothing
                self.model.learn_one(dict(enumerate(features.tolist())), spike)
                self.weights = np.array(
                    [weight for _, weight in sorted(self.model.weights.items())]
                )

    @cached_property
    def model(self) -> "LogisticRegression":
        """The learner. It lasts as long as the process; `weights` is the copy that is stored.

        river takes a second to import, so that waits for the first training example.
        """
        from river import linear_model, optim

        stored = iter(self.weights.tolist())

        class Stored(optim.base.Initializer):
            def __call__(self, shape: int = 1) -> float:
                return float(next(stored))

        model = linear_model.LogisticRegression(
            optim.SGD(LEARNING_RATE), intercept_lr=0, initializer=Stored()
        )
        for name in range(len(self.weights)):  # a weight is initialised when it is first met
            model.learn_one({name: 0.0}, False)
        return model
