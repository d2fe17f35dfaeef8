"""The open continuous-time Markov chain, and e^{Rt} applied to a vector by uniformisation.

A state is a page and a phase. With L the fastest leave rate, e^{Rt} is the sum over m of
Poisson(m; Lt) (I + R/L)^m. Every term is non-negative and costs one sparse product.

Huang, Yang, Huang and Ng, "Mining of Web-Page Visiting Patterns with Continuous-Time Markov
Models", give the closed chain with one phase.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, cycle, islice, repeat
from typing import TypeAlias

import numpy as np
from scipy.special import pdtrc

from pagecast_models.core.arrays import Floats
from pagecast_models.stats.pages import PHASES_S

Arriving: TypeAlias = Callable[[float], Floats | float]  # new sessions a second, by time from now

JUMP_EVERY_S = float(PHASES_S.min())
_LEAVES = JUMP_EVERY_S / PHASES_S  # the chance that a tick ends each phase
_STEP = np.column_stack([np.diag(1 - _LEAVES), np.ones(len(_LEAVES))])  # see `_ticks`
_BLOCK_TICKS = 32  # that are held and summed at once
_SETTLED_TICKS = 24  # by then the quick phases have settled, and the clicks change slowly


@dataclass(frozen=True)
class OpenChain:
    phases: Floats  # [phase, page]: the phase that a view begins; short of 1 by the exits
    route: Callable[[Floats], Floats]  # from clicks made on each page to clicks that reach each

    def clicks(self, readers: Floats, arrivals: Arriving, times_s: Sequence[float]) -> Floats:
        """The clicks expected on each page within each time, as [time, page]."""
        weights = [_ticks_within(t_s) for t_s in times_s]
        longest, total = max(map(len, weights)), np.zeros((len(times_s), readers.shape[1]))
        block = np.empty((min(longest, _BLOCK_TICKS), readers.shape[1]))
        ticks = self._ticks(readers, arrivals, cycle(block))
        for start in range(0, longest, _BLOCK_TICKS):
            deque(islice(ticks, min(longest - start, _BLOCK_TICKS)), 0)
            for row, weight in enumerate(weights):
                part = weight[start : start + _BLOCK_TICKS]
                total[row] += part.dot(block[: len(part)])
        return np.maximum(total, 0)

    def after(self, readers: Floats, t_s: float) -> Floats:
        """`readers` times e^{Rt}: where they are after `t_s`, as [phase, page]."""
        chances = -np.diff(_more_ticks_than(t_s, reach=6), prepend=1)
        ticks = self._ticks(readers, lambda _: 0, repeat(np.empty(readers.shape[1])))
        total = np.zeros(readers.shape)
        for chance, state in zip(chances * JUMP_EVERY_S, ticks, strict=False):
            total += chance * state
        return total

    def _ticks(
        self, readers: Floats, arrivals: Arriving, out: Iterator[Floats]
    ) -> Iterator[Floats]:
        """The state before each tick, over its length. Each of `out` gets a tick's clicks a second.

        A phase is held as the views that would begin it, so that one product ages every page's
        phases and adds the tick's views, which are in a last row.
        """
        held = np.empty((2, len(readers) + 1, readers.shape[1]))
        state, phases, route = readers / JUMP_EVERY_S, self.phases, self.route
        np.divide(state, phases, held[0, :-1])
        turns = cycle([(now, now[-1], then[:-1]) for now, then in (held, held[::-1])])
        middles_s = count(JUMP_EVERY_S / 2, JUMP_EVERY_S)
        for clicks, (now, views, then), ahead_s in zip(out, turns, middles_s, strict=False):
            _LEAVES.dot(state, clicks)
            yield state
            np.add(route(clicks), arrivals(ahead_s), views)
            np.multiply(phases, _STEP.dot(now, then), state)


def _more_ticks_than(t_s: float, reach: float) -> Floats:
    """P(more than m ticks within `t_s`), for m up to `reach` standard deviations."""
    mean = t_s / JUMP_EVERY_S
    return pdtrc(np.arange(int(mean + reach * (mean**0.5 + 1)) + 1), mean)  # type: ignore[no-any-return]


@lru_cache(maxsize=64)
def _ticks_within(t_s: float) -> Floats:
    """The seconds for which each tick counts. Later ticks are extrapolated from the last."""
    weights, mean = _more_ticks_than(t_s, reach=6), t_s / JUMP_EVERY_S
    last = max(int(mean), _SETTLED_TICKS)
    weights, tail = weights[: last + 1], weights[last + 1 :]
    if len(tail):
        trend = tail @ np.arange(1, len(tail) + 1) / 2
        weights[-1] += tail.sum() + trend
        weights[-3] -= trend
    return weights * JUMP_EVERY_S
