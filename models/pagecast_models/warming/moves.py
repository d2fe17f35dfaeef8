"""Views, counted by where each visitor came from. Counts add in any order."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.sorting import locate, order_by, run_starts
from pagecast_models.core.table import Table
from pagecast_models.stats.trails import NO_PAGE

FOLLOWED_TICKS = 40  # a visitor who is silent for longer counts as a new arrival


@dataclass
class Moves(Table):
    """Ticks are numbered. `source` is the visitor's previous page, or NO_PAGE for an arrival."""

    tick: Ints
    page: Ids
    source: Ids
    stay: Ints  # twice the ticks spent on `source`, plus one if the visitor had arrived there
    views: Ints
    first: Floats  # the time of the earliest of those views
    last: Floats

    def summed(self) -> Self:
        """One row for each kind of move, in order of tick and page."""
        keys = self.tick, self.page, self.source, self.stay
        order = order_by(*keys)
        ordered: list[Any] = [column.take(order) for column in keys]
        heads = run_starts(*ordered)
        tick, page, source, stay = (column.take(heads) for column in ordered)
        return type(self)(
            tick,
            page,
            source,
            stay,
            np.add.reduceat(self.views.take(order), heads),
            np.minimum.reduceat(self.first.take(order), heads),
            np.maximum.reduceat(self.last.take(order), heads),
        )


@dataclass
class _Latest(Table):
    visitor: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    tick: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    time: Floats = field(default_factory=lambda: np.zeros(0))
    page: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    arrived: Bools = field(default_factory=lambda: np.zeros(0, bool))


@dataclass
class Follower:
    """Each visitor's latest view. Sessions move once a window, which is too slow for warming."""

    latest: _Latest = field(default_factory=_Latest)

    def __post_init__(self) -> None:
        self.latest = self.latest[np.argsort(self.latest.visitor, kind="stable")]

    def follow(self, visitor: Ids, tick: Ints, time: Floats, page: Ids, limit: int) -> Moves:
        """The moves of one or more views. Their ticks must be later than all that came before."""
        old, new = self.latest, _Latest(visitor, tick, time, page, np.zeros(len(page), bool))
        returning = np.zeros(len(old), bool)
        visitors = np.sort(visitor)
        visitors = visitors[run_starts(visitors)]
        places, known = locate(old.visitor, visitors)
        returning[places[known]] = True
        rows = _Latest.concat([old[returning], new])
        order = order_by(rows.visitor, rows.tick, rows.time, ties=rows.page)
        rows, at = rows[order], np.flatnonzero(order >= returning.sum())

        newest = np.append(rows.visitor[1:] != rows.visitor[:-1], True)
        ticks = rows.tick[at] - rows.tick[at - 1]
        arrived = newest[at - 1] | (ticks > FOLLOWED_TICKS)
        rows.arrived[at] = arrived
        source = np.where(arrived, np.uint64(NO_PAGE), rows.page[at - 1])
        stay = np.where(arrived, 0, 2 * ticks + rows.arrived[at - 1])

        latest = _Latest.concat([old, rows[newest]])
        current = latest.tick >= tick.max() - FOLLOWED_TICKS
        current[: len(old)] &= ~returning
        kept = current.nonzero()[0]
        if len(kept) > limit:
            kept = kept[np.argsort(latest.time[kept], kind="stable")[-limit:]]
        self.latest = latest[kept[np.argsort(latest.visitor[kept], kind="stable")]]
        time, ones = rows.time[at], np.ones(len(at), np.int64)
        return Moves(rows.tick[at], rows.page[at], source, stay, ones, time, time).summed()
