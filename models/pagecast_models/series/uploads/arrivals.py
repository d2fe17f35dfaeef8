"""How a step's count is spread over its minutes."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.decay import decay
from pagecast_models.core.units import DAY_S, HOUR_S

KEEP = decay(1, half_life=20)  # for each step learned in the same hour of the day
TAILS = (0.4, 0.15)  # the last parts of a step that say most about the next
BATCHES = np.array([[1], [3]])  # what a minute has beyond this many times its share came in a batch
PARTS = len(TAILS) + len(BATCHES)


@dataclass
class Arrivals:
    """Decayed counts by hour of the day.

    A step with everything in its first minute may only have been stamped with its start, as in an
    hourly export, so it does not teach when in a step things arrive.
    """

    by_minute: Floats = field(default_factory=lambda: np.zeros((24, 60)))
    by_part: Floats = field(default_factory=lambda: np.zeros((24, 1 + PARTS)))  # the whole first
    on_the_dot: float = 0  # the recent share of such steps

    def learn(self, start: int, minutes: Floats, expected: float) -> Floats:
        """How far each part is above its usual share: the tails, then the batches."""
        hour, size = start % DAY_S // HOUR_S, len(minutes)
        sums = [minutes[-_length(tail, size) :].sum() for tail in (1, *TAILS)]
        batches = np.maximum(minutes - BATCHES * (expected / size + 0.7), 0).sum(1)
        parts = np.concatenate((sums, batches))
        usual = self.by_part[hour] = self.by_part[hour] * KEEP + parts
        if parts[0]:
            at_once = bool(minutes[0] == parts[0])
            self.on_the_dot += (at_once - self.on_the_dot) / 8
            if not at_once:
                self.by_minute[hour] = self.by_minute[hour] * KEEP + minutes
        surprises: Floats = parts - usual * (parts[0] / (usual[0] + 1e-9))
        return surprises[1:]

    def elapsed(self, start: int, minutes: Floats) -> float:
        """The share of the step at `start` that is usually in after these first `minutes`."""
        share = float(self._shares(start)[: len(minutes)].sum())
        return share + (1 - share) * self.on_the_dot if self._stamped(minutes) else share

    def closing_pace(self, start: int, minutes: Floats) -> float | None:
        """The count of a whole step like this one's last minutes; None if times are too coarse."""
        if self._stamped(minutes):
            return None
        length = _length(TAILS[-1], len(minutes))
        return float(minutes[-length:].sum() / self._shares(start)[-length:].sum())

    def _stamped(self, minutes: Floats) -> bool:
        return bool(self.on_the_dot > 0.5 and minutes[0] and not minutes[1:].any())

    def _shares(self, start: int) -> Floats:
        """Each minute's share of a step: this hour's habit, shrunk to that of all hours."""
        overall = self.by_minute.sum(0) + 2
        own = self.by_minute[start % DAY_S // HOUR_S] + 30 * overall / overall.sum()
        shares: Floats = own / own.sum()
        return shares


def _length(tail: float, minutes: int) -> int:
    return max(round(tail * minutes), 1)
