"""How a step's count is spread over its minutes."""

from dataclasses import dataclass

import numpy as np

from pagecast_models.arrays import Floats
from pagecast_models.series.calendar import DAY_S, HOUR_S

KEEP = 0.5 ** (1 / 20)  # for each step learned in the same hour of the day
TAILS = (0.4, 0.15)  # the last parts of a step that say most about the next


@dataclass
class Arrivals:
    counts: Floats  # decayed, by hour of the day and minute of the step

    @classmethod
    def empty(cls, step_s: int) -> "Arrivals":
        return cls(np.zeros((24, step_s // 60)))

    def learn(self, start: int, minutes: Floats) -> None:
        row = self.counts[start % DAY_S // HOUR_S]
        row *= KEEP
        row += minutes

    def shares(self, start: int) -> Floats:
        """Each minute's share of the step at `start`: this hour's habit, shrunk to all hours'."""
        overall = self.counts.sum(0) + 0.5
        own = self.counts[start % DAY_S // HOUR_S] + 30 * overall / overall.sum()
        shares: Floats = own / own.sum()
        return shares

    def tails(self, start: int, minutes: Floats) -> list[tuple[float, float]]:
        """For the last parts of a step: their count, and their usual share."""
        shares = self.shares(start)
        sizes = [max(round(tail * len(minutes)), 1) for tail in TAILS]
        return [(float(minutes[-size:].sum()), float(shares[-size:].sum())) for size in sizes]
