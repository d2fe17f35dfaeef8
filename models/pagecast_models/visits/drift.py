"""How far back to trust counts that are kept at several half-lives.

The choice follows Lepski's rule: use the longest memory that no shorter one contradicts.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.stats.half_lives import DAY, HOURS, MOMENT, QUARTER, SCALES, TINY

DOUBT_FROM = 2.5  # standard deviations at which a shorter memory starts to take over
DOUBT_IN_FLUX = 0.3  # the same, for a rate that has just been seen to move
DOUBT_SPAN = 2.0  # and how many more until it has taken over
PRIOR_COUNT = 6.0  # shrinks the excess of a small count
TRENDS = 3
# A drift's signs: a constant; the excesses over 4 hours, 1 hour, 15 and 3 minutes that were too
# weak to act on; and the trends, which are those acted on, in two memories and in the trusted one.
RESIDUALS, SIGNS = slice(HOURS, MOMENT), MOMENT + TRENDS

_ANSCOMBE = 0.375
_LEAST_GAP = DOUBT_FROM * (_ANSCOMBE**0.5 + DOUBT_FROM / 4)  # a smaller one raises no doubt
_NONE, _NO_TRUST = np.zeros(0, np.int64), np.zeros((SCALES, 0))


def surprise(counts: Floats, expected: Floats) -> Floats:
    """How many standard deviations a Poisson count is off, by Anscombe's transform."""
    return 2 * np.abs(np.sqrt(counts + _ANSCOMBE) - np.sqrt(expected + _ANSCOMBE))  # type: ignore[no-any-return]


def excess(counts: Floats, expected: Floats) -> Floats:
    """The share by which counts are over expectation, shrunk towards 0 where they are few."""
    return (counts - expected) / (expected + PRIOR_COUNT)


@dataclass
class Drift:
    """How each of many rates has moved away from its long-run estimate."""

    moved: Ints  # the rates for which the longest memory is contradicted
    trust: Floats  # [half-life, moved]: the weight of each memory
    gain: Floats  # of each moved rate: the present one over the long-run one
    signs: Floats  # [sign, rate]. A residual's row is its half-life.

    @classmethod
    def of(cls, counts: Floats, expected: Floats) -> Self:
        """Compare [half-life, rate] counts with those expected at the long-run rates."""
        gaps, signs = counts - expected, np.zeros((SIGNS, counts.shape[1]))
        signs[0], signs[RESIDUALS] = 1, gaps[RESIDUALS] / (expected[RESIDUALS] + PRIOR_COUNT)
        moved = _NONE
        if np.count_nonzero(wide := np.abs(gaps[1:]) > _LEAST_GAP):
            moved = wide.any(0).nonzero()[0]
            off = surprise(counts[1:].take(moved, 1), expected[1:].take(moved, 1))
            moved = moved[off.max(0) > DOUBT_FROM]
        if not len(moved):
            return cls(moved, _NO_TRUST, _NO_TRUST[0], signs)
        trust, gain, signs[1:, moved] = _descend(counts.take(moved, 1), expected.take(moved, 1))
        return cls(moved, trust, gain, signs)

    def applied(self, rates: Floats) -> Floats:
        """Turn long-run rates into the present ones, in place."""
        if len(self.moved):
            rates[self.moved] *= self.gain
        return rates

    def rebase(self, gain: Floats, counts: Floats, expected: Floats) -> None:
        """Take the residuals of the unmoved rates against `gain`.

        A page's clicks are shared out, so what the moved pages gain, the others lose.
        """
        counts, expected, steady = counts[RESIDUALS], expected[RESIDUALS], np.ones(len(gain))
        steady[self.moved] = self.trust[DAY]
        own = self.applied(np.ones(len(gain)))
        change = excess(counts, expected * gain) - excess(counts, expected * own)
        self.signs[RESIDUALS] += steady * change.clip(-1, 1)


def turn(counts: Floats, expected: Floats) -> tuple[float, float]:
    """For one rate that is taken from the last quarter of an hour, and never from longer.

    Returns the factor by which shorter memories change it, and the weight that it keeps.
    """
    recent = slice(QUARTER + 1, None)
    if max(surprise(counts[recent], expected[recent]).tolist()) <= DOUBT_FROM:
        return 1, 1
    counts = np.concatenate([expected[: recent.start], counts[recent]])
    trust, gain, _ = _descend(counts[:, None], expected[:, None])
    return gain.item(), trust[DAY].item()


def _descend(counts: Floats, expected: Floats) -> tuple[Floats, Floats, Floats]:
    """Let each memory overrule the longer ones as far as it contradicts them.

    Returns the trust in each, the gain, and the signs but for the constant.
    """
    expected = expected + TINY
    gains, doubts = np.ones(counts.shape), np.zeros(counts.shape)
    ratios, gain, doubt = counts / expected, gains[DAY], doubts[DAY]
    for scale in range(1, SCALES):
        threshold = DOUBT_FROM + (DOUBT_IN_FLUX - DOUBT_FROM) * doubt
        beyond = surprise(counts[scale], expected[scale] * gain) - threshold
        doubts[scale] = doubt = np.minimum(np.maximum(beyond / DOUBT_SPAN, 0), 1)
        gains[scale] = gain = gain + doubt * (ratios[scale] - gain)
    standing = np.ones(counts.shape)  # what the shorter memories leave of each
    standing[:-1] = (1 - doubts[:0:-1]).cumprod(0)[::-1]
    trust = standing * doubts
    trust[DAY] = standing[DAY]
    expected[1:] *= gains[:-1]
    change = 2 * (counts - expected) / (counts + expected + PRIOR_COUNT)
    residual = (excess(counts, expected) * standing * (1 - doubts))[RESIDUALS]
    trends = (change * doubts)[QUARTER:MOMENT], (change * trust)[QUARTER:].sum(0, keepdims=True)
    return trust, gains[-1], np.concatenate([residual, *trends])
