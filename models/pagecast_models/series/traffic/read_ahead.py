"""Forecasts made in batches, when the minutes that will close next are already at hand.

One forecast costs ten times as much alone as in a batch. A replay, or a catch-up, holds hours of
counts at once, so a reader who is likely to come back has the next forecasts made together, each
from the minutes before its own origin. A forecast is handed out only if the history has turned out
as was assumed, so the results are the same with and without this.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.units import WINDOW_S
from pagecast_models.series.forecast import Forecast
from pagecast_models.series.traffic.levels import STEP_S

LEAST_MINUTES, LARGEST_BATCH = 30, 90

Made: TypeAlias = Callable[[float], Forecast]  # given the threshold of a spike
Maker: TypeAlias = Callable[[Floats, Ints], list[Made]]


@dataclass
class ReadAhead:
    counts: Mapping[int, int] = field(default_factory=dict)  # by minute; an absent one is 0
    until: int = 0  # the end of the minutes at hand
    made: dict[int, Made] = field(default_factory=dict)  # by origin
    maker: Maker | None = None
    assumed: bytes = b""  # the minutes that they were made from
    read_at: int = 0
    interval_s: int = 0
    streak: int = 0  # of reads at that interval
    trust: int = LARGEST_BATCH  # reads since the history last turned out otherwise

    def get(self, time: int, minutes: Floats, limit: int, make: Maker) -> Made:
        """The forecast at `time`, which is where `minutes` end.

        `make` takes those minutes, perhaps with later ones, and origins before `limit`.
        """
        self.streak = self.streak + 1 if time - self.read_at == self.interval_s else 1
        self.read_at, self.interval_s = time, time - self.read_at
        if make != self.maker:
            self.maker, self.made, self.assumed = make, {}, b""
        self.trust = self.trust + 1 if self._assume(minutes) else 0
        if time not in self.made:
            times = [time, *(later for later in self._likely(limit) if later not in self.made)]
            coming = [self.counts.get(minute, 0) for minute in range(time, times[-1], WINDOW_S)]
            self._assume(minutes := np.concatenate((minutes, coming)))
            self.made = {later: made for later, made in self.made.items() if later > time}
            self.made.update(zip(times, make(minutes, np.array(times)), strict=True))
        return self.made[time]

    def _assume(self, minutes: Floats) -> bool:
        """Whether they agree with those assumed so far. If not, what was made is dropped."""
        known = minutes.tobytes()
        if self.assumed.startswith(known):
            return True
        if not (agree := known.startswith(self.assumed)):
            self.made = {}
        self.assumed = known
        return agree

    def _likely(self, limit: int) -> range:
        """The next reads: each step, each minute for a while, or each at a longer interval."""
        if self.interval_s > STEP_S:
            interval_s, count = self.interval_s, self.streak - 1
        elif self.read_at % STEP_S:
            interval_s, count = WINDOW_S, LEAST_MINUTES + self.streak
        else:
            interval_s, count = STEP_S, LARGEST_BATCH
        later = range(self.read_at + interval_s, min(self.until + 1, limit), interval_s)
        return later[: min(count, self.trust, LARGEST_BATCH)]
