"""Where the open sessions rest, and since when."""

from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.keys import pack, unite, unpack, widen
from pagecast_models.core.sorting import run_starts
from pagecast_models.stats.pages import PHASES_S
from pagecast_models.stats.tally import SLOT_S

OLDEST_SLOT = int(8 * PHASES_S[-1]) // SLOT_S  # past it, a session is surely over
_STILL_THERE = np.exp(-(np.arange(OLDEST_SLOT + 1) + 0.5) * SLOT_S / PHASES_S[:, None])
EPOCH = 1 << 34  # keeps slots positive for any date
Time = TypeVar("Time", int, Ints)


@dataclass
class Presence:
    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (page, slot), sorted
    sessions: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def change(self, page: Ints, age: Ints, sessions: Ints, end: Ints) -> None:
        """Add sessions, or take them away, whose latest view is `age` slots old at `end`."""
        keys = pack(page, _last_slot(end) - age.astype(np.int64))
        self.keys, rows, at = unite(self.keys, keys)
        self.sessions = widen(self.sessions, rows)
        np.add.at(self.sessions, at, sessions.astype(np.int64))

    def expire(self, end: int, timeout_s: int) -> None:
        age = _last_slot(end) - unpack(self.keys)[1]
        self._keep((self.sessions > 0) & (age < min(timeout_s // SLOT_S, OLDEST_SLOT)))

    def renumber(self, position: Ints) -> None:
        """Follow the pages to their new positions; -1 is gone."""
        page, slot = unpack(self.keys)
        self.keys = pack(position[page], slot)
        self._keep(self.keys >= 0)

    def readers(self, phases: Floats, end: int) -> Floats:
        """The visitors who will click again, as [phase, page].

        An exit leaves no trace in a log, so many open sessions are ghosts. By Bayes' rule, one
        that has been silent for a time is in a phase in proportion to that phase's share of the
        page's views and its chance of lasting so long; a ghost is silent for certain.
        """
        page, slot = unpack(self.keys)
        odds = phases.take(page, 1)
        odds *= _STILL_THERE.take(_last_slot(end) - slot, 1, mode="clip")
        odds *= self.sessions / ((1 - phases.sum(0))[page] + odds.sum(0))
        readers, firsts = np.zeros(phases.shape), run_starts(page)
        readers[:, page[firsts]] = np.add.reduceat(odds, firsts, 1)
        return readers

    def longest_rest_s(self, page: Ints, end: int) -> Floats:
        """The age of the oldest open view of some pages; infinite where there is none."""
        at = self.keys.searchsorted(pack(page, np.zeros_like(page)))
        found, slot = unpack(np.append(self.keys, -1)[at])
        return np.where(found == page, (_last_slot(end) - slot + 0.5) * SLOT_S, np.inf)

    def _keep(self, kept: Bools) -> None:
        self.keys, self.sessions = self.keys[kept], self.sessions[kept]


def _last_slot(end: Time) -> Time:
    return end // SLOT_S - 1 + EPOCH
