"""Analog forecasts: what followed the earlier moments that looked most like this one.

The method of analogues (Lorenz, "Atmospheric predictability as revealed by naturally occurring
analogues", 1969), as a distance-weighted nearest-neighbour regression.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known
from pagecast_models.core.units import DAY_S
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.traffic.levels import memory

NEIGHBOURS = 32
# Distances are sums of products of multiples of these, so they are exact in any order of summing,
# and a forecast is the same whether it is made alone or in a batch.
KEY_UNIT, QUERY_UNIT = 2.0**-12, 2.0**-24
NEAREST = 1e-7  # a smaller squared distance counts as this


def _metric(half_life: float, level: float, time_of_day: float) -> Floats:
    """The weights of a key's squared differences."""
    return np.concatenate((memory(half_life), np.square([level, time_of_day, time_of_day])))


# One search goes by the last few minutes, and one by the last hour or so.
METRICS = np.array([_metric(5, level=0.1, time_of_day=0.03), _metric(30, 0.1, 0.06)])


class Opinion(NamedTuple):
    """[origin, step, source]: a change of level, and how far the cases behind it were from it."""

    change: Floats
    spread: Floats


def keys_of(segments: Floats, wall: Ints) -> Floats:
    """A moment's shape relative to its last minute, its level, and its time of day."""
    angle = wall % DAY_S * (2 * np.pi / DAY_S)
    last = segments[:, :1]
    keys = known(np.column_stack((segments - last, last, np.sin(angle), np.cos(angle))))
    return np.rint(keys / KEY_UNIT) * KEY_UNIT


@dataclass(frozen=True)
class Analogs:
    keys: Floats  # [key, moment]
    norms: Floats  # [metric, moment]
    last: Floats  # the level of each moment's last minute
    sequels: Floats  # [moment, step]: a view of the levels that followed
    moments: Ints  # the row of `sequels` for each

    @classmethod
    def of(cls, segments: Floats, wall: Ints, steps: Floats) -> Self:
        """Each argument has a row for each step: what led up to it, its time and its level."""
        padded = np.concatenate((steps, np.full(STEPS, np.nan)))
        gaps = np.isnan(padded).cumsum()
        whole = (gaps[STEPS:] == gaps[:-STEPS]) & ~np.isnan(steps + segments[:, 0])
        moments = np.flatnonzero(whole)
        keys = keys_of(segments[moments], wall[moments]).T.copy()
        sequels = np.lib.stride_tricks.sliding_window_view(padded, STEPS)
        return cls(keys, METRICS @ keys**2, segments[moments, 0], sequels, moments)

    def forecast(self, keys: Floats, ahead: Ints) -> Opinion:
        """The change from the last minute to each step `ahead`, by each metric."""
        shape = len(keys), len(ahead), len(METRICS)
        if len(self.moments) <= NEIGHBOURS:
            return Opinion(np.full(shape, np.nan), np.full(shape, np.nan))
        queries = np.rint(keys[:, None] * METRICS * (-2 / QUERY_UNIT)) * QUERY_UNIT
        distances = (queries.reshape(-1, keys.shape[1]) @ self.keys).reshape(*shape[::2], -1)
        distances += self.norms
        nearest = distances.argpartition(NEIGHBOURS)[..., :NEIGHBOURS]
        own = (keys[:, None] ** 2 * METRICS).sum(-1, keepdims=True)
        weights = np.maximum(np.take_along_axis(distances, nearest, -1) + own, NEAREST) ** -2
        weights /= weights.sum(-1, keepdims=True)

        changes = self.sequels[self.moments[nearest]][..., ahead] - self.last[nearest, None]
        change = (changes * weights[..., None]).sum(2)
        spread = np.abs(changes - change[:, :, None]).mean(2)
        return Opinion(change.swapaxes(1, 2), spread.swapaxes(1, 2))
