"""How far back to trust counts that are kept at several half-lives.

The choice follows Lepski's rule: use the longest memory that no shorter one contradicts.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.stats.half_lives import DAY, MOMENT, QUARTER, SCALES, TINY

DOUBT_FROM = 2.5  # standard deviations at which a shorter memory starts to take over
DOUBT_IN_FLUX = 0.3  # the same, for a rate that has just been seen to move
DOUBT_SPAN = 2.0  # and how many more until it has taken over
PRIOR_COUNT = 6.0  # shrinks the excess of a small count
TRENDS = 3


def surprise(counts: Floats, expected: Floats) -> Floats:
    """How many standard deviations a Poisson count is off, by Anscombe's transform."""
    return 2 * np.abs(np.sqrt(counts + 0.375) - np.sqrt(expected + 0.375))  # type: ignore[no-any-return]


def excess(counts: Floats, expected: Floats) -> Floats:
    """The share by which counts are over expectation, shrunk towards 0 where they are few."""
    return (counts - expected) / (expected + PRIOR_COUNT)


@dataclass(frozen=True)
class Drift:
    """How each of many rates has moved away from its long-run estimate."""

    moved: Ints  # the rates for which the longest memory is contradicted
    trust: Floats  # [half-life, moved]: the weight of each memory
    gain: Floats  # the present rate over the long-run one
    residual: Floats  # [half-life, rate]: excesses that were too weak to act on
    trend: Floats  # [TRENDS, rate]: those acted on, in two memories and in the one now trusted

    @classmethod
    def of(cls, counts: Floats, expected: Floats) -> Self:
        """Compare [half-life, rate] counts with those expected at the long-run rates."""
        moved = (surprise(counts[1:], expected[1:]).max(0) > DOUBT_FROM).nonzero()[0]
        residual = excess(counts, expected)
        gain, trend = np.ones(counts.shape[1]), np.zeros((TRENDS, counts.shape[1]))
        trust = np.zeros((SCALES, len(moved)))
        if len(moved):
            gain[moved], residual[:, moved], trend[:, moved] = _descend(
                counts[:, moved], expected[:, moved] + TINY, trust
            )
        return cls(moved, trust, gain, residual, trend)

    @classmethod
    def of_level(cls, counts: Floats, expected: Floats) -> Self:
        """For one rate that is taken from the last quarter of an hour, and never from longer."""
        counts = np.where(np.arange(SCALES) > QUARTER, counts, expected)
        return cls.of(counts[:, None], expected[:, None])

    def given(self, gain: Floats, counts: Floats, expected: Floats) -> Self:
        """This drift, with the residuals of the unmoved rates taken against `gain`.

        A page's clicks are shared out, so what the moved pages gain, the others lose.
        """
        steady = np.ones(len(gain))
        steady[self.moved] = self.trust[DAY]
        change = excess(counts, expected * gain) - excess(counts, expected * self.gain)
        return replace(self, residual=self.residual + steady * np.clip(change, -1, 1))


def _descend(counts: Floats, expected: Floats, trust: Floats) -> tuple[Floats, Floats, Floats]:
    """Let each memory overrule the longer ones as far as it contradicts them. Fills `trust`."""
    gains, doubts = np.ones(counts.shape), np.zeros(counts.shape)
    ratios = counts / expected
    for scale in range(1, SCALES):
        gain = gains[scale - 1]
        threshold = DOUBT_FROM + (DOUBT_IN_FLUX - DOUBT_FROM) * doubts[scale - 1]
        beyond = surprise(counts[scale], expected[scale] * gain) - threshold
        doubts[scale] = np.minimum(np.maximum(beyond / DOUBT_SPAN, 0), 1)
        gains[scale] = gain + doubts[scale] * (ratios[scale] - gain)
    standing = np.ones(counts.shape)  # what the shorter memories leave of each
    standing[:-1] = np.cumprod(1 - doubts[:0:-1], axis=0)[::-1]
    trust[:] = standing * doubts
    trust[DAY] = standing[DAY]
    expected[1:] *= gains[:-1]
    change = 2 * (counts - expected) / (counts + expected + PRIOR_COUNT)
    trend = np.vstack([(change * doubts)[QUARTER:MOMENT], (change * trust)[QUARTER:].sum(0)])
    return gains[-1], excess(counts, expected) * standing * (1 - doubts), trend
