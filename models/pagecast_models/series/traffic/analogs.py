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
from pagecast_models.series.traffic.levels import Logs, memory

NEIGHBOURS = 32
EVENLY = np.full(NEIGHBOURS, 1 / NEIGHBOURS, np.float32)
MOMENTS, QUIET_MOMENTS = 1200, 400  # of recent ones, and as many of older ones
MOVEMENT_STEPS = 6  # a half-life
# Distances are sums of products of multiples of these, so they are exact in any order of summing,
# and a forecast is the same whether it is made alone or in a batch.
KEY_UNIT, QUERY_UNIT = 2.0**-12, 2.0**-24
NEAREST = 1e-7  # a smaller squared distance counts as this
# A distance's last bits give way to its moment's number, as sorting is quicker than ranking.
NUMBER_BITS = (1 << (2 * MOMENTS).bit_length()) - 1
AT_ONCE = 12  # origins, whose distances fit in the processor's cache


def _metric(half_life: float, level: float, time_of_day: float) -> Floats:
    """The weights of a key's squared differences."""
    return np.concatenate((memory(half_life), np.square([level, time_of_day, time_of_day])))


# One search goes by the last few minutes, and one by the last hour or so.
METRICS = np.array([_metric(5, level=0.1, time_of_day=0.03), _metric(30, 0.1, 0.06)])


class Opinion(NamedTuple):
    """[origin, source, step]: a change of level, and how far the cases behind it were from it."""

    change: Logs
    spread: Logs


def keys_of(segments: Logs, wall: Ints) -> Floats:
    """A moment's shape relative to its last minute, its level, and its time of day."""
    angle = wall[:, None] % DAY_S * (2 * np.pi / DAY_S)
    last = segments[:, :1]
    keys = known(np.concatenate((segments - last, last, np.sin(angle), np.cos(angle)), 1))
    return np.rint(keys / KEY_UNIT) * KEY_UNIT


def choose_moments(steps: Logs, quiet: float) -> Ints:
    """The steps, given their levels, whose beginnings are worth a place among the analogs.

    A search costs as much as there are moments, and calm ones repeat each other. So all recent
    moments are kept, and of the older ones those that were busiest and most on the move. Only what
    came before a moment counts for that, or the analogs would expect too much to happen.
    A quiet site's moments differ mostly by chance, so it keeps fewer.
    """
    gaps = np.isnan(steps).cumsum()
    moments = 2 + np.flatnonzero(gaps[STEPS + 1 :] == gaps[: -STEPS - 1])
    most = round(MOMENTS + quiet * (QUIET_MOMENTS - MOMENTS))
    older, recent = moments[:-most], moments[-most:]
    if len(older) > most:
        counts = known(np.exp(steps) - 1)
        movement = np.convolve(np.abs(np.diff(counts)), decay(np.arange(STEPS), MOVEMENT_STEPS))
        older = np.sort(older[(-movement[older - 2]).argpartition(most)[:most]])
    return np.concatenate((older, recent))


@dataclass(frozen=True)
class Analogs:
    terms: Floats  # [term, moment]: the keys, their squared length by each metric, and 1
    sequels: Logs  # [moment, step]: the changes from the moment's last minute

    @classmethod
    def of(cls, segments: Logs, wall: Ints, sequels: Logs) -> Self:
        """Each argument has a row for each moment: what led up to it, its time, what followed."""
        keys = keys_of(segments, wall).T
        terms = np.concatenate((keys, _exact(METRICS @ keys**2), np.ones((1, len(wall)))))
        return cls(terms, sequels - segments[:, :1])

    def forecast(self, keys: Floats, ahead: Ints) -> Opinion:
        """The change from the last minute to each step `ahead`, by each metric."""
        if len(self.sequels) <= NEIGHBOURS:
            unknown = np.full((len(keys), len(METRICS), len(ahead)), np.nan, np.float32)
            return Opinion(unknown, unknown)
        scaled, size = keys[:, None] * METRICS, keys.shape[1]
        queries = np.empty((len(keys), len(METRICS), len(self.terms)))
        queries[..., :size] = _exact(-2 * scaled)
        queries[..., size:-1] = np.eye(len(METRICS))
        queries[..., -1] = _exact(np.vecdot(scaled, keys[:, None]))
        parts = (queries[at : at + AT_ONCE] for at in range(0, len(keys), AT_ONCE))
        nearest = np.concatenate([self._nearest(part) for part in parts])
        weights = 1 / np.square(np.maximum(nearest.view(np.float32), NEAREST))
        weights /= weights.sum(-1, keepdims=True)

        sequels = self.sequels if len(ahead) == STEPS else self.sequels.take(ahead, axis=1)
        changes = sequels.take(nearest & NUMBER_BITS, axis=0)
        change = weights[:, :, None] @ changes
        changes -= change
        return Opinion(change[:, :, 0], EVENLY @ np.abs(changes, out=changes))

    def _nearest(self, queries: Floats) -> Logs:
        """[origin, metric, neighbour]: the bits of a squared distance, with a moment's number."""
        distances = queries.reshape(-1, len(self.terms)) @ self.terms
        bits = distances.astype(np.float32).view(np.int32)
        bits &= ~NUMBER_BITS
        bits |= np.arange(len(self.sequels), dtype=np.int32)
        bits.partition(NEIGHBOURS)
        return bits[:, :NEIGHBOURS].reshape(len(queries), len(METRICS), -1).copy()


def _exact(values: Floats) -> Floats:
    return np.rint(values / QUERY_UNIT) * QUERY_UNIT
