"""Where a surge goes next, by Bayesian model averaging over a fixed family of curves.

The counts of the last minutes weigh the possible pasts, each of which ends in a present growth
rate. Each growth rate has a few futures: growth saturates sooner or later, a decay levels off or
does not, and any course may turn.

Times are in minutes. A growth rate is the change in the log of the rate in one minute.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from pagecast_models.core.arrays import Floats, Ints

PAST, AHEAD = 8, 60
QUANTILES = np.array([0.05, 0.5, 0.95])
_SIDES = np.sign(QUANTILES - 0.5)[:, None, None]
Z_95 = 1.645  # the normal distribution's 95% quantile

# Each dict gives the relative prior weight of its keys.
GROWTH = {
    **{-2.0: 8, -0.7: 3, -0.4: 4, -0.25: 5, -0.15: 6, -0.08: 7, -0.03: 8, 0.0: 14},
    **{0.04: 7, 0.1: 7, 0.17: 6, 0.25: 7, 0.35: 8, 0.5: 8, 0.7: 5, 1.0: 2},
}
# A past is a smooth curve, or it begins with a jump partway through one of the last minutes.
SLOWING = {0.0: 4, 0.02: 2, 0.05: 2, 0.1: 1, 0.2: 1}  # the fall of the growth rate in a minute
FIRST_MINUTE_SHARES = (0.1, 0.25, 0.45, 0.7, 1.0)
JUMP_PRIOR = 0.5
JUMP_THEN_GROWTH = 0.5  # of that prior: what begins with a jump seldom grows further
# No real count follows a curve exactly. This is its relative error in each minute, oldest first.
MISFIT = np.geomspace(0.3, 0.04, PAST)

GROWS_FOR = {0.5: 2, 2: 3, 4: 3, 7: 3, 11: 2}  # growth saturates at what this long would give
MOST_GROWTH = 60  # as a multiple of the present rate
FALLS_TO = {0.0: 6, 0.3: 2, 0.8: 1}  # the share of the present rate at which a decay levels off
# A turn is (the minutes until it begins, the growth rate that it adds, the minutes that it lasts).
TURNS = {(0, 0, 0): 11, (0, -0.05, 60): 2, (4, -0.15, 60): 2, (0, -0.2, 60): 1.5, (0, 0.08, 8): 1.5}
MOST_ERROR = 0.5  # of the present rate, in logs
MEAN_OVER = 10  # minutes, by whose count futures are ranked for the mean
MEAN_UP_TO = 0.85  # the mean is winsorised at this quantile, as the top tail is mostly prior


class Courses:
    """The posterior over the futures of some surges. Counts are those above the usual rate."""

    def __init__(self, excess: Floats, noise: Floats) -> None:
        """Fit each past to [surge, minute] counts by least squares. `noise` is their variance."""
        family = _family()
        precision = 1 / (noise + np.square(MISFIT * excess))
        fit, size = (excess * precision) @ family.pasts, precision @ family.squared_pasts
        size += 1e-12
        level = np.maximum(fit / size, 0)  # [surge, past]: the present rate
        score = family.log_prior + level * fit / 2
        weight = np.exp(score - score.max(1, keepdims=True))
        weight /= weight.sum(1, keepdims=True)

        by_growth = weight @ family.ends_in + 1e-300
        levels = (weight * level) @ family.ends_in / by_growth
        self._weight = by_growth.take(family.begins_in, 1) * family.future_prior  # [surge, future]
        self._level = levels.take(family.begins_in, 1)
        self.confirmed: Floats = 1 - weight @ family.newborn  # that it is over a minute old
        self.level: Floats = (by_growth * levels).sum(1)
        # The level's relative error at a given growth rate, which the futures leave out.
        error = np.square(level - levels @ family.ends_in.T) + 1 / size
        self._error = np.sqrt((weight * error).sum(1)) / (self.level + 1)

    def mean(self) -> Floats:
        """The expected count in each coming minute, as [surge, minute]."""
        family = _family()
        sizes = self._level * family.cumulative[MEAN_OVER]
        most = self._quantiles(sizes[:, None], np.array([MEAN_UP_TO]))[:, 0]
        scale = np.minimum(most / (sizes + 1e-9), 1)
        return (self._weight * self._level * scale) @ family.futures  # type: ignore[no-any-return]

    def quantiles(self, minutes: Floats) -> Floats:
        """The 5%, 50% and 95% quantiles of the counts so far ahead, as [quantile, time, surge]."""
        whole, part = np.divmod(np.minimum(minutes, AHEAD - 1e-9), 1)
        before, after = _family().cumulative[whole.astype(int) + np.array([[0], [1]])]
        counts = self._level[:, None] * (before + part[:, None] * (after - before))
        counts = self._quantiles(counts, QUANTILES).T
        logs = np.log(counts + 1e-9)
        reach = np.hypot(logs - logs[1], Z_95 * np.minimum(self._error, MOST_ERROR))
        return counts[1] * np.exp(reach * _SIDES)  # type: ignore[no-any-return]

    def stretches(self, begins: Ints, minutes: int, levels: Floats) -> Floats:
        """The count in the `minutes` after each of `begins`, as [surge, stretch, level]."""
        cumulative = _family().cumulative
        counts = self._level[:, None] * (cumulative[begins + minutes] - cumulative[begins])
        return self._quantiles(counts, levels)

    def _quantiles(self, values: Floats, levels: Floats) -> Floats:
        """Of [surge, row, future] values under the posterior, as [surge, row, level]."""
        _, rows, futures = values.shape
        order, firsts = values.argsort(), np.arange(0, values.size, futures).reshape(-1, rows, 1)
        below = self._weight.take(order + firsts[:, :1] // rows).cumsum(-1)
        below[..., -1] = np.inf
        at = (below[:, :, None] >= levels[:, None]).argmax(-1)
        return values.take(order.take(at + firsts) + firsts)  # type: ignore[no-any-return]


class _Family:
    """The curves, scaled to a present rate of 1."""

    def __init__(self) -> None:
        pasts = [(at, *past) for at, growth in enumerate(GROWTH) for past in _pasts(growth)]
        growth, prior, self.newborn, counts = map(np.array, zip(*pasts, strict=True))
        self.pasts: Floats = counts.T  # [minute, past]
        self.squared_pasts = np.square(self.pasts)
        self.ends_in: Floats = np.eye(len(GROWTH))[growth]  # [past, growth rate]
        self.log_prior: Floats = np.log(prior * np.array([*GROWTH.values()])[growth])

        futures = [(at, *future) for at, rate in enumerate(GROWTH) for future in _futures(rate)]
        growth, prior, counts = map(np.array, zip(*futures, strict=True))
        self.begins_in: Ints = growth
        self.future_prior: Floats = prior / np.bincount(growth, prior)[growth]
        self.futures: Floats = counts  # [future, minute]
        self.cumulative: Floats = np.vstack([np.zeros(len(counts)), counts.T.cumsum(0)])


_family = cache(_Family)


def _pasts(growth: float) -> Iterator[tuple[float, bool, Floats]]:
    """Each past's prior, whether it began in the last minute, and its counts."""
    ago = np.arange(PAST, 0, -1) - 0.5
    for slowing, weight in SLOWING.items():
        prior = (1 - JUMP_PRIOR) * weight / sum(SLOWING.values())
        yield prior, False, np.exp(-growth * ago - slowing * ago**2 / 2)
    jumps = list(product(range(1, PAST), FIRST_MINUTE_SHARES))
    prior = JUMP_PRIOR / len(jumps) * (JUMP_THEN_GROWTH if growth > 0 else 1)
    for age, share in jumps:
        begun = np.concatenate([np.zeros(PAST - age), [share], np.ones(age - 1)])
        yield prior, age == 1, begun * np.exp(-growth * ago)


def _futures(growth: float) -> Iterator[tuple[float, Floats]]:
    """Each future's prior, and its count in each coming minute."""
    time, trends = np.arange(AHEAD) + 0.5, []
    if growth > 0:
        for span, prior in GROWS_FOR.items():
            ceiling = min(np.exp(growth * span), MOST_GROWTH)
            left = (ceiling - 1) * np.exp(-growth * time / (1 - 1 / ceiling))
            trends.append((prior, ceiling / (1 + left)))  # logistic, with this growth rate now
    else:
        for rest, prior in FALLS_TO.items():
            trends.append((prior, rest + (1 - rest) * np.exp(growth * time / (1 - rest))))
    for (prior, trend), ((begins, added, lasts), chance) in product(trends, TURNS.items()):
        yield prior * chance, trend * np.exp(added * np.clip(time - begins, 0, lasts))
