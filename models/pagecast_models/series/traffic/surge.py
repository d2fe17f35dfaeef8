"""A surge of a kind that the site has never had, which no regression on its past can foresee.

While traffic is above what it just was, the curves that forecast a page's surge (growth, a plateau,
decay) give a second forecast. The median moves towards it, and the range widens to take it in. How
far is learned: all the way at first, and less on a site whose regression knows its rises better.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import ndtri

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known
from pagecast_models.core.ridge import Ridge
from pagecast_models.series.forecast import HIGH, LEVELS, LOW, MEDIAN
from pagecast_models.series.horizons import ANCHORS
from pagecast_models.series.traffic.features import Features
from pagecast_models.series.traffic.levels import STEP, through
from pagecast_models.series.traffic.recent import LAST_STEP
from pagecast_models.visits.curves import AHEAD, PAST, Courses

# In typical rises: from where to where the range, and the median, give way to the curves.
WIDENS, MOVES = (1, 1.5), (2.5, 5.5)
# A rise is great, not slight, from this many typical ones on, or from this size.
GREAT_RISES, GREAT_SIZE = (4, 8), np.log(2.5)
SUDDEN = 0.3  # a surge is sudden if less than this of its rise was there four minutes ago

# For slight rises and great ones: the median's share at first, and how much the forecasts must
# have differed in all, in levels, before what was learned counts as much.
PRIOR_SHARES, PRIOR_WEIGHTS = np.array([0.5, 1]), np.array([0.15, 0.8])
LEAST_APART = 0.03  # errors count by their size, not their square, from about this difference
# The range does not widen where the regression's own is passed no more often than the first share,
# and does fully from the second. At first it counts as passed this many times, out of as many.
MISSES, PRIOR_MISSES = (0.15, 0.6), 3
NORMAL_SCORES = ndtri(LEVELS)


@dataclass(frozen=True)
class SurgeForecast:
    origins: Ints  # the rows of the features that are in a rise
    moves: Floats  # [origin, step, (slight, great)]: how far the median may give way
    widens: Floats  # the same for the range
    levels: Floats  # [origin, step, level]
    own: Floats  # the regression's

    @classmethod
    def of(cls, features: Features, ahead: Ints, own: Floats, shares: Floats) -> Self:
        """`shares` are those of `SurgeTrust`. Curves that would have no weight are not fitted."""
        rise = features.rise
        size = np.clip(known(features.recent.rises).max(1) / GREAT_SIZE, 0, 1) ** 2
        great = np.maximum(size[:, None], _ramp(rise, GREAT_RISES))
        kinds = np.stack((1 - great, great), -1)
        origins = np.flatnonzero((rise > WIDENS[0]).any(1))
        moves, widens = (
            (_ramp(rise, span)[..., None] * kinds)[origins] for span in (MOVES, WIDENS)
        )
        levels = own[origins]
        for row in np.flatnonzero(moves.any((1, 2)) | (widens * shares[..., 1]).any((1, 2))):
            levels[row] = _by_curves(features, origins[row], ahead)
        return cls(origins, moves, widens, levels, own[origins])

    def blended(self, shares: Floats) -> Floats:
        moved, widened = (
            np.vecdot(self.moves, shares[..., 0]),
            np.vecdot(self.widens, shares[..., 1]),
        )
        apart = self.levels - self.own
        most = np.maximum(moved, widened)[..., None]
        return np.sort(
            self.own + apart * np.where(apart * NORMAL_SCORES > 0, most, moved[..., None])
        )


def _ramp(values: Floats, span: tuple[float, float]) -> Floats:
    return np.asarray(((values - span[0]) / (span[1] - span[0])).clip(0, 1))


def _by_curves(features: Features, origin: int, ahead: Ints) -> Floats:
    """[step, level]. Steps beyond the curves' reach repeat their last."""
    recent, typical = features.recent, features.typical
    before = recent.before[origin]
    usual = np.expm1(before) / STEP
    counts = known(np.expm1(features.minutes[origin, None, PAST - 1 :: -1]) / STEP, usual)
    clumping = max(typical.jumps[0] ** 2 * usual, 1)
    courses = Courses(counts - usual, clumping * (np.maximum(counts, usual) + 1))
    begins, which = np.unique(np.minimum(STEP * ahead, AHEAD - STEP), return_inverse=True)
    levels = np.log1p(STEP * usual + courses.stretches(begins, STEP, LEVELS)[0, which])

    last, earlier = recent.segments[origin, [0, LAST_STEP]] - before
    if earlier < SUDDEN * last:  # most such bursts level off or end: only the range has growth
        levels[:, : MEDIAN + 1] = levels[:, : MEDIAN + 1].clip(
            None, recent.since[origin, through(2)]
        )
    middle, noise = levels[:, MEDIAN, None], typical.step_change * NORMAL_SCORES
    return np.asarray(middle + np.sign(NORMAL_SCORES) * np.hypot(levels - middle, noise))


@dataclass
class SurgeTrust:
    """The curves' shares, for each horizon, in slight rises and in great ones.

    The median's is a regression of the error on the difference between the two forecasts.
    """

    ridge: Ridge = field(default_factory=lambda: Ridge.of(2, ANCHORS.shape))
    # [(missed, all), anchor, kind]: the rises after which the regression's own range was passed.
    misses: Floats = field(default_factory=lambda: np.zeros((2, len(ANCHORS), 2)))

    def learn(self, surges: SurgeForecast, actual: Floats, valid: Floats, kept: float) -> None:
        """`actual` levels are [origin, anchor], and `valid` is [anchor, origin]."""
        own, actual, valid = surges.own, actual[surges.origins], valid[:, surges.origins]
        apart, errors = (
            known(it - own[..., MEDIAN]).T for it in (surges.levels[..., MEDIAN], actual)
        )
        inputs = apart[..., None] * surges.moves.swapaxes(0, 1)
        self.ridge.learn(inputs, errors, valid / (np.abs(apart) + LEAST_APART), kept)
        missed = (actual > own[..., HIGH]) | (actual < own[..., LOW])
        weights = surges.widens * valid.T[..., None]
        self.misses = self.misses * kept + np.array([weights * missed[..., None], weights]).sum(1)

    def shares(self) -> Floats:
        """[anchor, kind, (median, range)]"""
        missed, rises = self.misses + PRIOR_MISSES
        moves = self.ridge.solve(PRIOR_WEIGHTS, PRIOR_SHARES).clip(0, 1)
        return np.stack((moves, _ramp(missed / rises, MISSES)), -1)
