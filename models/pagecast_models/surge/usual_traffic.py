"""What a site's traffic usually comes to at each time of day."""

from dataclasses import dataclass, field
from statistics import median

import numpy as np

from pagecast_models.core.arrays import Bools, Floats
from pagecast_models.core.units import DAY_S

SLOT_S = 1800
SLOTS, DAYS = DAY_S // SLOT_S, 15
FULL_SLOT = 10  # minutes


@dataclass
class UsualTraffic:
    """The second busiest of the last 15 days at that time.

    That covers a weekly habit, and neither one surge nor a run of quiet or broken days moves it.
    A time of day that has not been seen yet borrows from the busiest that has.
    """

    rates: Floats = field(default_factory=lambda: np.full((DAYS, SLOTS), -1.0))  # a minute
    slot: int = 0  # the open one, counted from the epoch
    minutes: list[int] = field(default_factory=list)  # its counts
    profile: Floats = field(default_factory=lambda: np.full(SLOTS, -1.0))
    seen: Bools = field(default_factory=lambda: np.zeros(SLOTS, bool))  # on an earlier day

    def learn(self, start: int, count: int | None) -> None:
        """Take a minute's count, or None for a minute of an outage."""
        slot = start // SLOT_S
        if slot != self.slot:
            self._close(slot)
        # The silence before an outage is recognised is no quiet half hour.
        self.minutes = [] if count is None else [*self.minutes, count]

    def at(self, time: int) -> float | None:
        """Requests a minute, or None while too little is known."""
        position = time / SLOT_S - 0.5
        before, after = (self.profile.item((int(position) + step) % SLOTS) for step in (0, 1))
        if before < 0:
            return median(self.minutes) if len(self.minutes) >= FULL_SLOT else None
        return float(before + (after - before) * (position % 1))

    def knows(self, time: int) -> bool:
        return bool(self.seen[time // SLOT_S % SLOTS])

    def _close(self, slot: int) -> None:
        flat = self.rates.reshape(-1)
        full = len(self.minutes) >= FULL_SLOT
        flat[self.slot % flat.size] = np.mean(self.minutes) if full else -1
        flat[np.arange(max(self.slot + 1, slot - flat.size), slot) % flat.size] = -1
        self.slot, self.minutes = slot, []

        # Today's last hour is left out where there is anything else: it may be the spike.
        earlier = self.rates.copy()
        earlier.reshape(-1)[np.arange(slot - 2, slot) % flat.size] = -1
        ranked = np.sort(earlier, axis=0)
        known = np.where(ranked[-3] >= 0, ranked[-2], ranked[-1])
        self.seen = known >= 0
        known = np.where(self.seen, known, flat.max())
        around = known.take(np.arange(SLOTS) - np.arange(-4, 5)[:, None], mode="wrap")
        # One or two days say little about the hour at which the next will be busy.
        sure = np.maximum(known, around[3:6].mean(axis=0))
        self.profile = np.where(ranked[-3] >= 0, sure, around.max(axis=0))
