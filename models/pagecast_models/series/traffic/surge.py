"""A surge of a kind that the site has never had, which no regression on its past can foresee.

While traffic is far above what it just was, the curves that forecast a page's surge (growth, a
plateau, decay) give a second forecast. Each quantile moves towards it. By how much is learned: all
the way at first, and less on a site whose regression has come to know its surges better.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import ndtri

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known
from pagecast_models.core.ridge import Ridge
from pagecast_models.series.forecast import LEVELS, MEDIAN
from pagecast_models.series.horizons import ANCHORS
from pagecast_models.series.traffic.features import Features
from pagecast_models.series.traffic.levels import STEP, through
from pagecast_models.series.traffic.recent import LAST_STEP
from pagecast_models.visits.curves import AHEAD, PAST, Courses

GREAT_RISE = np.log(2.5)
# For slight rises and great ones: the curves' share at first, and how much the forecasts must
# have differed in all, in levels, before what was learned counts as much.
PRIOR_SHARES, PRIOR_WEIGHTS = np.array([0.5, 1]), np.array([0.15, 0.8])
LEAST_APART = 0.03  # errors count by their size, not their square, from about this difference
SUDDEN = 0.3  # a surge is sudden if less than this of its rise was there four minutes ago
WIDEN_SOONER = 2  # a range widens this many times as fast as its middle moves
NORMAL_SCORES = ndtri(LEVELS)


@dataclass(frozen=True)
class SurgeForecast:
    origins: Ints  # the rows of the features that are in a surge
    weights: Floats  # [origin, step, (slight, great)]: how surely it is a rise of that kind
    levels: Floats  # [origin, step, level]

    @classmethod
    def of(cls, features: Features, ahead: Ints) -> Self:
        origins, typical = np.flatnonzero(features.surge.any(1)), features.typical
        levels = np.zeros((len(origins), len(ahead), len(LEVELS)))
        begins, which = np.unique(np.minimum(STEP * ahead, AHEAD - STEP), return_inverse=True)
        for row, origin in enumerate(origins):
            usual = np.expm1(features.recent.before[origin]) / STEP
            counts = known(np.expm1(features.minutes[origin, PAST - 1 :: -1]) / STEP, usual)
            clumping = max(typical.jumps[0] ** 2 * usual, 1)
            courses = Courses(
                counts[None] - usual, clumping * (np.maximum(counts, usual) + 1)[None]
            )
            rises = courses.stretches(begins, STEP, LEVELS)[0, which]
            levels[row] = np.log1p(STEP * usual + rises)
        middle = levels[..., MEDIAN, None]
        # Most bursts that come out of nowhere level off or end: only the range allows for growth.
        recent = features.recent
        earlier = recent.segments[origins, LAST_STEP] - recent.before[origins]
        sudden = earlier < SUDDEN * (recent.segments[origins, 0] - recent.before[origins])
        most = np.where(sudden, recent.since[origins, through(2)], np.inf)
        middle = np.minimum(middle, most[:, None, None])
        levels = np.where(NORMAL_SCORES > 0, levels, np.minimum(levels, middle))
        noise = typical.step_change * NORMAL_SCORES
        levels = middle + np.sign(NORMAL_SCORES) * np.hypot(levels - middle, noise)
        great = np.clip(known(features.recent.rises[origins]).max(1) / GREAT_RISE, 0, 1) ** 2
        kinds = np.array([1 - great, great]).T[:, None]
        return cls(origins, features.surge[origins, :, None] * kinds, levels)

    def blend(self, levels: Floats, shares: Floats) -> None:
        """Move the regression's `levels` towards these, by the `shares` of `SurgeTrust`."""
        share = np.vecdot(self.weights, shares)[..., None]
        apart = self.levels - levels[self.origins]
        widens = apart * NORMAL_SCORES > 0
        moved = apart * np.where(widens, np.minimum(WIDEN_SOONER * share, 1), share)
        levels[self.origins] = np.sort(levels[self.origins] + moved)


@dataclass
class SurgeTrust:
    """The curves' share of the forecast, for each horizon, in slight rises and in great ones.

    It is a regression of the error on the difference between the two forecasts.
    """

    ridge: Ridge = field(default_factory=lambda: Ridge.of(2, ANCHORS.shape))

    def learn(
        self, surges: SurgeForecast, middle: Floats, errors: Floats, valid: Floats, kept: float
    ) -> None:
        """`middle` is [origin, anchor]; `errors`, its errors, and `valid` are [anchor, origin]."""
        rows = surges.origins
        apart = known(surges.levels[..., MEDIAN] - middle[rows]).T
        inputs = apart[..., None] * surges.weights.swapaxes(0, 1)
        self.ridge.learn(
            inputs, errors[:, rows], valid[:, rows] / (np.abs(apart) + LEAST_APART), kept
        )

    def shares(self) -> Floats:
        return self.ridge.solve(PRIOR_WEIGHTS, PRIOR_SHARES).clip(0, 1)
