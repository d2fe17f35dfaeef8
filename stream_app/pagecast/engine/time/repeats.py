"""Drop events that are sent again: by their position in a shipper's log, or by their id."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.units import DAY_S
from pagecast_models.stats.trails import page_id

MAX_LOGS = 32_768  # positions that are remembered; the one unused for longest goes first
MAX_IDS = 100_000  # the latest ids are remembered, each for a day
ID_KEPT_S = DAY_S


@dataclass
class SeenPositions:
    """A shipper numbers the events of each log, and after a crash sends some again, in order.

    A count takes as many numbers as its amount and carries the last, so that counts which were
    summed differently the second time can be cut to the part that is new.
    """

    reached: dict[int, tuple[int, float]] = field(default_factory=dict)  # position, latest time

    def new_amounts(self, log: str, position: Ints, amount: Ints, time: Floats) -> Ints:
        """How much of each event is new; -1 for one that is a repeat altogether."""
        key = page_id(log)
        reached, latest = self.reached.pop(key, (0, -inf))
        new = np.diff(position, prepend=reached)
        if new.min() > 0:
            reached, latest = int(position[-1]), max(latest, float(time.max()))
        else:
            for row, (at, moment) in enumerate(zip(position.tolist(), time.tolist(), strict=True)):
                # An old position with a newer second than any seen: the numbering restarted.
                if at <= reached and moment // 1 > latest:
                    reached = 0
                new[row] = at - reached
                reached, latest = max(reached, at), max(latest, moment)
        self.reached[key] = reached, latest
        if len(self.reached) > MAX_LOGS:
            del self.reached[next(iter(self.reached))]
        return np.where(new > 0, np.minimum(amount, new), -1)


@dataclass
class RecentIds:
    ids: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))  # oldest first
    seen_at: Floats = field(default_factory=lambda: np.zeros(0))

    def repeated(self, ids: Ids, seen_at: Floats) -> Bools:
        """Which of these came before. An id of 0 is none."""
        given = ids.nonzero()[0]
        kept = self.seen_at >= seen_at[given].min() - ID_KEPT_S
        known = np.concatenate([self.ids[kept], ids[given]])
        times = np.concatenate([self.seen_at[kept], seen_at[given]])
        order = known.argsort(kind="stable")
        again = np.zeros(len(known), bool)
        again[order[1:]] = (np.diff(known[order]) == 0) & (np.diff(times[order]) <= ID_KEPT_S)
        self.ids, self.seen_at = known[~again][-MAX_IDS:], times[~again][-MAX_IDS:]
        repeated = np.zeros(len(ids), bool)
        repeated[given] = again[-len(given) :]
        return repeated
