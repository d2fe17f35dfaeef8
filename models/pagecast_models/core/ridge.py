"""Weighted ridge regression with exponential forgetting."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Shared


@dataclass
class Ridge:
    """Keeps the normal equations and solves them, so unlike gradient descent it cannot diverge.

    Leading axes, if any, hold separate regressions, such as one for each horizon.

    >>> ridge = Ridge.of(features=1)
    >>> ridge.learn(np.array([[1.0], [2.0]]), np.array([2.0, 4.0]), weight=np.ones(2))
    >>> ridge.solve(penalty=5).round(2)
    array([1.])
    """

    gram: Shared[Floats]  # [..., feature, feature]: the weighted sum of x x'
    moment: Floats  # [..., feature]: the weighted sum of x y

    @classmethod
    def of(cls, features: int, regressions: tuple[int, ...] = ()) -> Self:
        return cls(np.zeros((*regressions, features, features)), np.zeros((*regressions, features)))

    def learn(self, x: Floats, y: Floats, weight: Floats, kept: float = 1) -> None:
        """Scale the past by `kept`, then add examples: `x` is [..., example, feature]."""
        weighted = (x * weight[..., None]).swapaxes(-1, -2)
        self.gram = self.gram * kept + weighted @ x
        self.moment = self.moment * kept + (weighted @ y[..., None])[..., 0]

    def solve(self, penalty: Floats | float, prior: Floats | float = 0) -> Floats:
        """The weights, shrunk towards `prior`. `penalty` is positive: the prior's precision.

        Both are broadcast against [..., feature].
        """
        gram, diagonal = self.gram.copy(), np.arange(self.moment.shape[-1])
        gram[..., diagonal, diagonal] += penalty
        target = self.moment + penalty * prior
        if gram.ndim > 2:
            return np.asarray(np.linalg.solve(gram, target[..., None])[..., 0], float)
        from scipy.linalg.lapack import dposv  # Cholesky: twice as quick, but for one system only

        _, weights, failed = dposv(gram.T, target, lower=True, overwrite_a=True)
        return np.zeros_like(target) + prior if failed else np.asarray(weights)
