"""Analog forecasts: what followed the earlier moments that looked most like this one.

The method of analogues (Lorenz, "Atmospheric predictability as revealed by naturally occurring
analogues", 1969), as a distance-weighted nearest-neighbour regression.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.traffic.levels import memory

NEIGHBOURS = 32
RECENT_MOMENTS, OLDER_MOMENTS = 1200, 1200
MOVEMENT_STEPS = 6  # a half-life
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


def choose_moments(steps: Floats) -> Ints:
    """The steps, given their levels, whose beginnings are worth a place among the analogs.

    A search costs as much as there are moments, and calm ones repeat each other. So all recent
    moments are kept, and of the older ones those that were busiest and most on the move. Only what
    came before a moment counts for that, or the analogs would expect too much to happen.
    """
    gaps = np.isnan(steps).cumsum()
    moments = 2 + np.flatnonzero(gaps[STEPS + 1 :] == gaps[: -STEPS - 1])
    older, recent = moments[:-RECENT_MOMENTS], moments[-RECENT_MOMENTS:]
    if len(older) > OLDER_MOMENTS:
        counts = known(np.expm1(steps))
        movement = np.convolve(np.abs(np.diff(counts)), decay(np.arange(STEPS), MOVEMENT_STEPS))
        older = np.sort(older[(-movement[older - 2]).argpartition(OLDER_MOMENTS)[:OLDER_MOMENTS]])
    return np.concatenate((older, recent))


@dataclass(frozen=True)
class Analogs:
    keys: Floats  # [key, moment]
    norms: Floats  # [metric, moment]
    sequels: Floats  # [moment, step]: the changes from the moment's last minute

    @classmethod
    def of(cls, segments: Floats, wall: Ints, sequels: Floats) -> Self:
        """Each argument has a row for each moment: what led up to it, its time, what followed."""
        keys = keys_of(segments, wall).T.copy()
        return cls(keys, METRICS @ keys**2, (sequels - segments[:, :1]).astype(np.float32))

    def forecast(self, keys: Floats, ahead: Ints) -> Opinion:
        """The change from the last minute to each step `ahead`, by each metric."""
        shape = len(keys), len(ahead), len(METRICS)
        if len(self.sequels) <= NEIGHBOURS:
            return Opinion(np.full(shape, np.nan), np.full(shape, np.nan))
        queries = np.rint(keys[:, None] * METRICS * (-2 / QUERY_UNIT)) * QUERY_UNIT
        distances = (queries.reshape(-1, keys.shape[1]) @ self.keys).reshape(*shape[::2], -1)
        distances += self.norms
        nearest = distances.argpartition(NEIGHBOURS)[..., :NEIGHBOURS]
        own = (keys[:, None] ** 2 * METRICS).sum(-1, keepdims=True)
        weights = np.maximum(np.take_along_axis(distances, nearest, -1) + own, NEAREST) ** -2
        weights /= weights.sum(-1, keepdims=True)

        changes = self.sequels.take(nearest, axis=0)
        changes = changes if len(ahead) == STEPS else changes[..., ahead]
        change = (weights[:, :, None] @ changes)[:, :, 0]
        spread = np.abs(changes - change[:, :, None]).mean(2)
        return Opinion(change.swapaxes(1, 2), spread.swapaxes(1, 2))
