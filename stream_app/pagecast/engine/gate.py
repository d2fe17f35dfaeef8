"""One source's clock for one lane: which events are on time, late, or wrongly stamped."""

from dataclasses import dataclass
from math import inf

import numpy as np

from pagecast.engine.messages import TICK_S, WINDOW_S, Reading, Rows
from pagecast_models.arrays import Bools, Floats

LEAP_S = 300  # an event this far ahead of the clock waits for witnesses
WITNESSES = 2


@dataclass
class Verdict:
    on_time: Rows
    late: Rows
    wrong_clock: Rows


@dataclass
class Gate:
    """The clock moves only when two events in a row agree, so one wrong time moves nothing.

    Verdicts depend on the order of events alone, not on how they are cut into batches.
    """

    longest_gap_s: int  # without a witness, a longer silence is taken for a wrong clock
    clock: float = -inf
    latest: float = -inf
    previous: float = -inf
    held: Rows | None = None  # a leap, and the rows behind it

    @property
    def reading(self) -> Reading:
        return Reading(self.clock, self.latest)

    def admit(
        self, rows: Rows, lateness_s: int, now: float | None, final: bool, grace_s: int = 0
    ) -> Verdict:
        """Judge what can be judged and hold the rest. With `final`, no witness is awaited.

        An event whose window closed at most `grace_s` ago counts in the first open one.
        """
        if self.held is not None:
            rows = Rows.concat([self.held, rows])
        time = rows.time
        wrong = self._lone_starters(time)
        if now is not None and abs(now - self.latest) < self.longest_gap_s:
            wrong |= (time > now + LEAP_S) & (self.latest <= now + LEAP_S)

        believed = np.where(wrong, -inf, time)
        pairs = np.minimum(believed, np.concatenate([[self.previous], believed[:-1]]))
        clock = np.maximum.accumulate(np.concatenate([[self.clock], pairs]))
        after = np.concatenate([believed, np.full(WITNESSES, -inf)])
        leap = (time > np.maximum(clock[1:], np.maximum(after[1:-1], after[2:])) + LEAP_S) & ~wrong
        if now is not None:
            leap &= np.abs(time - now) > LEAP_S  # the wall clock is a witness too

        judged = len(time)
        unheard = np.arange(len(time)) >= len(time) - WITNESSES
        if final:
            # The very last event has only the length of its leap to go by.
            before = np.where(clock[1:] > -inf, np.maximum(clock[1:], pairs), time)
            leap[-1:] &= time[-1:] - before[-1:] > self.longest_gap_s
        elif self.latest == -inf and len(time) <= WITNESSES and (now is None or leap.any()):
            judged = 0
        elif (leap & unheard).any():
            judged = int(np.argmax(leap & unheard))
        self.held = rows[judged:] if judged < len(time) else None

        rows, wrong = rows[:judged], (wrong | leap)[:judged]
        watermark = np.maximum(clock[:judged] - lateness_s, 0)
        late = (rows.time < watermark // WINDOW_S * WINDOW_S - grace_s) & ~wrong
        rows.tick = (np.maximum(rows.time, watermark) // TICK_S * TICK_S).astype(np.int64)
        on_time = rows[~(late | wrong)]
        if judged:
            self.clock, self.previous = float(clock[judged]), float(believed[judged - 1])
            self.latest = float(on_time.time.max(initial=self.latest))
        return Verdict(on_time, rows[late], rows[wrong])

    def _lone_starters(self, time: Floats) -> Bools:
        """Before there is a clock: an event long before both of its neighbours."""
        lone = np.zeros(len(time), bool)
        if self.latest == -inf and len(time) > WITNESSES:
            first = time[: WITNESSES + 1]
            lone[: WITNESSES + 1] = first < np.median(first) - self.longest_gap_s
        return lone
