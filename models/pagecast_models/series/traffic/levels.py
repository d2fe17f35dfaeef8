"""The rate of requests over any stretch of the last month, on a log scale."""

from dataclasses import dataclass
from functools import cache
from typing import Self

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


@cache
def through(minutes: int) -> int:
    """The segment that ends `minutes` ago."""
    return int(AGES.searchsorted(minutes))


def memory(half_life: float) -> Floats:
    """Weights of the segments that sum to 1, and halve every `half_life` minutes back."""
    weights = -np.diff(decay(EDGES, half_life))
    return np.asarray(weights / weights.sum())


@dataclass
class Levels:
    """Running totals by minute, so that any stretch takes two look-ups.

    A *level* is log(1 + the requests in five minutes), at a stretch's mean rate. It is NaN for a
    stretch of which nothing was seen. Minutes are addressed by their index from `start`.
    """

    start: int
    totals: Floats  # [index, (requests, minutes seen)], of all minutes before the index
    size: int = 0  # minutes

    @classmethod
    def of(cls, history: SeriesHistory, start: int, end: int, room_s: int) -> Self:
        """The minutes from `start` to `end`, with room for `room_s` more."""
        levels = cls(start, np.zeros(((end + room_s - start) // WINDOW_S + 1, 2)))
        levels.write(start, history.counts(start, end))
        return levels

    def write(self, time: int, counts: Floats) -> None:
        """Replace all that follows `time`."""
        at, seen = self.index(time), ~np.isnan(counts)
        self.size = at + len(counts)
        added = np.column_stack((np.where(seen, counts, 0), seen))
        self.totals[at + 1 : self.size + 1] = self.totals[at] + added.cumsum(0)

    def index(self, time: int) -> int:
        return (time - self.start) // WINDOW_S

    def at(self, indices: Ints) -> Floats:
        """The totals before each index. Nothing was seen before `start`."""
        return self.totals[: self.size + 1].take(indices, axis=0, mode="clip")

    def between(self, begin: Ints, end: Ints) -> Floats:
        return level(self.at(end) - self.at(begin))

    def stretches(self, end: Ints, minutes: int, count: int) -> Floats:
        """[end, stretch]: the levels of `count` stretches of so many minutes, newest first."""
        totals = self.at(end[:, None] - minutes * np.arange(count + 1))
        return level(totals[:, :-1] - totals[:, 1:])

    def segments(self, end: Ints) -> Floats:
        totals = self.at(end[..., None] - EDGES)
        return level(totals[..., :-1, :] - totals[..., 1:, :])

    def before(self, end: Ints) -> tuple[Floats, Floats]:
        """Along a new last axis: each segment's level, and that of it and all newer ones."""
        totals = self.at(end[..., None] - EDGES)
        older = totals[..., 1:, :]
        return level(totals[..., :-1, :] - older), level(totals[..., :1, :] - older)


def level(totals: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.log1p(STEP * totals[..., 0] / totals[..., 1]))
