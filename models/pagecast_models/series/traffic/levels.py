"""The rate of requests over any stretch of the last month, on a log scale."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self, TypeAlias

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.series import SeriesHistory

STEP = 5  # minutes
STEP_S = STEP * WINDOW_S
# The last six hours are summed up in segments that grow with their age, between these minutes ago.
EDGES = np.array([0, 1, 2, 3, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360])
AGES = EDGES[1:]
# A total has the minutes seen in its low bits, and STEP times the requests above them, so one
# subtraction gives both. That holds for stretches of up to 511 minutes, even if totals overflow.
SEEN_BITS, MOST_REQUESTS = 9, 1e12  # a minute

# Levels and what is made of them, in single precision: logarithms and sorts are much quicker so.
Logs: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]


@cache
def through(minutes: int) -> int:
    """The segment that ends `minutes` ago."""
    return int(AGES.searchsorted(minutes))


def memory(half_life: float) -> Logs:
    """Weights of the segments that sum to 1, and halve every `half_life` minutes back."""
    weights = -np.diff(decay(EDGES, half_life))
    return np.asarray(weights / weights.sum(), np.float32)


class Stretches:
    """Stretches of time, each from a `begin` to an `end` in minutes after some moment."""

    def __init__(self, *parts: tuple[Ints, Ints]) -> None:
        bounds = np.concatenate([np.broadcast_arrays(*part) for part in parts], axis=1)
        self.minutes, (self.begins, self.ends) = np.unique(bounds, return_inverse=True)


SEGMENTS = -AGES, -EDGES[:-1]
SINCE = -AGES, np.array(0)  # each segment with all newer ones


@dataclass
class Levels:
    """Running totals by minute, so that any stretch takes two look-ups.

    A *level* is log(1 + the requests in five minutes), at a stretch's mean rate. It is NaN for a
    stretch of which nothing was seen. Minutes are addressed by their index from `start`.
    """

    start: int
    totals: Ints  # of all minutes before each index: see SEEN_BITS
    size: int = 0  # minutes

    @classmethod
    def of(cls, history: SeriesHistory, start: int, end: int, room_s: int) -> Self:
        """The minutes from `start` to `end`, with room for `room_s` more."""
        levels = cls(start, np.zeros((end + room_s - start) // WINDOW_S + 1, np.int64))
        levels.write(start, history.counts(start, end))
        return levels

    def write(self, time: int, counts: Floats) -> None:
        """Replace all that follows `time`."""
        at = self.index(time)
        self.size = at + len(counts)
        totals = self.totals[at : self.size + 1]
        totals[1:] = np.fmax(np.minimum(counts, MOST_REQUESTS), 0)
        totals[1:] = totals[1:] * (STEP << SEEN_BITS) + (counts >= 0)
        totals.cumsum(out=totals)

    def index(self, time: int) -> int:
        return (time - self.start) // WINDOW_S

    def between(self, begin: Ints, end: Ints) -> Logs:
        return _level(self._at(end) - self._at(begin))

    def around(self, moments: Ints, stretches: Stretches) -> Logs:
        """[moment, stretch, ...], where any further axes are those of `moments`."""
        totals = self._at(np.add.outer(stretches.minutes, moments))
        sums = totals.take(stretches.ends, axis=0)
        sums -= totals.take(stretches.begins, axis=0)
        return _level(sums).swapaxes(0, 1).copy()

    def _at(self, indices: Ints) -> Ints:
        """The totals before each index. Nothing was seen before `start`, nor after the end."""
        return self.totals[: self.size + 1].take(indices, mode="clip")


def _level(sums: Ints) -> Logs:
    minutes = sums.astype(np.int16) & ((1 << SEEN_BITS) - 1)
    sums >>= SEEN_BITS
    requests = sums.astype(np.float32)
    with np.errstate(invalid="ignore"):
        requests /= minutes
    requests += 1
    return np.asarray(np.log(requests, out=requests))


def counts_of(levels: Logs) -> Logs:
    """The count that each level stands for."""
    return np.asarray(np.exp(levels.clip(0, 40)) - 1)
