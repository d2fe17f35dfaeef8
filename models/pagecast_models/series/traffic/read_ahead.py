"""Forecasts made in batches, when the minutes that will close next are already at hand.

One forecast costs six times as much alone as in a batch. A replay, or a catch-up, holds hours of
counts at once, so a reader who keeps coming back at one interval has the next forecasts made
together, each from the minutes before its own origin. A forecast is handed out only if the history
has turned out as was assumed, so the results are the same with and without this.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.units import WINDOW_S

LARGEST_BATCH = 72


@dataclass
class ReadAhead:
    counts: Mapping[int, int] = field(default_factory=dict)  # by minute; an absent one is 0
    until: int = 0  # the end of the minutes at hand
    made: dict[int, Floats] = field(default_factory=dict)  # by origin
    maker: Callable[[Floats, Ints], Floats] | None = None
    assumed: bytes = b""  # the minutes that they were made from
    read_at: int = 0
    interval_s: int = 0
    streak: int = 0  # of reads at that interval

    def get(
        self, time: int, minutes: Floats, limit: int, make: Callable[[Floats, Ints], Floats]
    ) -> Floats:
        """The forecast at `time`, which is where `minutes` end.

        `make` takes those minutes, perhaps with later ones, and origins before `limit`.
        """
        self.streak = self.streak + 1 if time - self.read_at == self.interval_s else 1
        self.read_at, self.interval_s = time, time - self.read_at
        known = minutes.tobytes()
        if make != self.maker:
            self.made = {}
        elif not (self.assumed.startswith(known) or known.startswith(self.assumed)):
            self.made, self.streak = {}, 1  # the history differs, so start with a batch of one
        if time not in self.made:
            interval_s = max(self.interval_s, WINDOW_S)
            later = range(time + interval_s, min(self.until + 1, limit), interval_s)
            times = [time, *later[: min(self.streak, LARGEST_BATCH) - 1]]
            coming = [self.counts.get(minute, 0) for minute in range(time, times[-1], WINDOW_S)]
            minutes = np.concatenate((minutes, coming))
            self.maker, self.assumed = make, minutes.tobytes()
            self.made = dict(zip(times, make(minutes, np.array(times)), strict=True))
        return self.made[time]
