"""Tell an event with a wrong clock from the first one after a real silence, by its neighbours."""

from math import inf

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pagecast_models.core.arrays import Bools, Floats

LEAP_S = 300  # an event this far ahead of one of the last few needs witnesses
BEFORE, WITNESSES = 8, 16
FAR = 100  # times the usual gap between events


def judge_leaps(
    before: Floats, time: Floats, trusted: Bools, longest_gap_s: float
) -> tuple[Bools, Bools]:
    """Which times are wrong, and for which that could change as more events come.

    `before` holds the BEFORE times that came earlier, NaN where there was none. A leap is wrong
    if more of the following events go on from the old time than from the new. With nothing to
    follow it, or nothing before it, it is wrong if the gap is far longer than the others.
    """
    padded = np.concatenate([before, time, np.full(WITNESSES, np.nan)])
    floor = np.minimum.reduce([padded[ago : ago + len(time)] for ago in range(BEFORE)])
    leaps = np.flatnonzero(~(time <= floor + LEAP_S) & ~trusted)  # the first few count as leaps
    wrong, open_ = np.zeros((2, len(time)), bool)
    if not len(leaps):
        return wrong, open_

    around = sliding_window_view(padded, BEFORE + 1 + WITNESSES)[leaps]
    earlier, own, later = around[:, :BEFORE], around[:, BEFORE, None], around[:, BEFORE + 1 :]
    old = np.fmin.reduce(earlier, axis=1, keepdims=True)
    support = (later >= own - LEAP_S).sum(axis=1)
    dissent = ((later < own - LEAP_S) & ~(later < old - LEAP_S)).sum(axis=1)
    dissent[own[:, 0] <= old[:, 0] + LEAP_S] = 0
    wrong[leaps] = dissent > np.maximum(support, np.isnan(old[:, 0]))

    first = np.isnan(earlier[:, -2])
    for row in np.flatnonzero(first | (support < 2)).tolist():
        others, sign = (later[row], 1) if first[row] else (earlier[row], -1)
        wrong[leaps[row]] |= _far(sign * (others - own[row]), longest_gap_s)
    settled = np.where(first, 0, np.maximum(support, dissent)) > WITNESSES / 2
    open_[leaps] = np.isnan(later[:, -1]) & ~settled
    return wrong, open_


def _far(distances_s: Floats, longest_gap_s: float) -> bool:
    known = distances_s[~np.isnan(distances_s)]
    if len(known) < 2:
        return False
    usual_s = float(np.median(np.diff(np.sort(known))))
    return bool(np.sort(known)[len(known) // 2] > max(longest_gap_s, FAR * usual_s))


def ahead_of_the_wall(time: Floats, latest: float, now: float) -> Bools:
    """The times that leap into the future. A log that only runs on into it is believed."""
    present = max(latest, time[time <= now + LEAP_S].max(initial=-inf))
    if not -inf < present <= now + LEAP_S:
        return np.zeros(len(time), bool)
    future = np.sort(time[time > now + LEAP_S])
    breaks = np.diff(future, prepend=present) > LEAP_S
    return time >= float(future[breaks].min(initial=inf))
