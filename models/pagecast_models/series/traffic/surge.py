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
from pagecast_models.series.horizons import ANCHORS, interpolation
from pagecast_models.series.traffic.features import Features
from pagecast_models.series.traffic.levels import STEP, Logs, through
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
WITHIN_REACH = STEP * ANCHORS < AHEAD
TO_STEPS = interpolation(ANCHORS[WITHIN_REACH])


@dataclass(frozen=True)
class SurgeForecast:
    origins: Ints  # the rows of the features that are in a rise
    moves: Floats  # [origin, step, (slight, great)]: how far the median may give way
    widens: Floats  # the same for the range
    levels: Logs  # [origin, step, level]
    own: Logs  # the regression's

    @classmethod
    def of(cls, features: Features, ahead: Ints, own: Logs, shares: Logs) -> Self:
        """`shares` are those of `SurgeTrust`. Curves that would have no weight are not fitted."""
        origins = np.flatnonzero((features.rise > WIDENS[0]).any(1))
        rise, rises = features.rise[origins], features.recent.rises[origins]
        size = np.square(_ramp(known(rises).max(1), (0, GREAT_SIZE)))
        great = np.maximum(size[:, None], _ramp(rise, GREAT_RISES))[..., None]
        kinds = np.concatenate((1 - great, great), -1)
        moves, widens = (_ramp(rise, span)[..., None] * kinds for span in (MOVES, WIDENS))
        levels = own[origins]
        if (rows := (moves + widens * shares[..., 1]).any((1, 2))).any():
            levels[rows] = _by_curves(features, origins[rows], ahead)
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


def _by_curves(features: Features, origins: Ints, ahead: Ints) -> Floats:
    """[origin, step, level], from the anchors. Steps beyond the curves' reach repeat their last."""
    recent, typical = features.recent, features.typical
    before = recent.before[origins, None].astype(float)
    usual = np.expm1(before) / STEP
    counts = known(np.expm1(recent.minutes[origins, PAST - 1 :: -1], dtype=float) / STEP, usual)
    clumping = np.maximum(typical.jumps[0] ** 2 * usual, 1)
    courses = Courses(counts - usual, clumping * (np.maximum(counts, usual) + 1))
    levels = np.log1p(
        STEP * usual[..., None] + courses.stretches(STEP * ANCHORS[WITHIN_REACH], STEP, LEVELS)
    )

    # Most sudden bursts level off or end: only the range has their growth.
    last, earlier = (recent.segments[origins, at] - before[:, 0] for at in (0, LAST_STEP))
    most = np.where(earlier < SUDDEN * last, recent.since[origins, through(2)], np.inf)
    levels[..., : MEDIAN + 1] = np.minimum(levels[..., : MEDIAN + 1], most[:, None, None])
    middle, noise = levels[..., MEDIAN, None], typical.step_change * NORMAL_SCORES
    levels = middle + np.sign(NORMAL_SCORES) * np.hypot(levels - middle, noise)
    return np.asarray(TO_STEPS[ahead] @ levels)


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
