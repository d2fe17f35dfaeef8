"""One source's clock for one stream: which events are on time, late, or wrongly stamped."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from pagecast.engine.messages import Reading, Rows
from pagecast.engine.time.jumps import BEFORE, LEAP_S, ahead_of_the_wall, judge_leaps
from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import TICK_S, WINDOW_S

RECENT = 32  # events, over which the pace is taken


@dataclass
class Verdict:
    on_time: Rows
    late: Rows
    wrong_clock: Rows
    reading: Reading


@dataclass
class TimestampCheck:
    """The clock moves only when two events in a row agree, so one early time moves nothing.

    Verdicts depend on the order of events alone, not on how they are cut into batches.
    """

    longest_gap_s: int  # without a witness, a longer silence may be taken for a wrong clock
    clock: float = -inf
    latest: float = -inf
    previous: float = -inf  # the last time that was believed
    before: Floats = field(default_factory=lambda: np.full(BEFORE, np.nan))  # believed or not
    moments: Floats = field(default_factory=lambda: np.zeros(0))  # recent seconds with events
    held: Rows | None = None  # a leap that awaits witnesses, and the rows behind it

    def admit(
        self, rows: Rows, lateness_s: int, now: float | None, final: bool, grace_s: int = 0
    ) -> Verdict:
        """Judge what can be judged and hold the rest. With `final`, no witness is awaited.

        An event whose window closed at most `grace_s` ago counts in the first open one.
        """
        if self.held is not None:
            rows = Rows.concat([self.held, rows])
        # A count of 0 is there to move time, and the wall clock is a witness too.
        trusted = (rows.amount == 0) | (np.abs(rows.time - (now or inf)) <= LEAP_S)
        wrong, undecided = judge_leaps(self.before, rows.time, trusted, self.longest_gap_s)
        if now is not None:
            future = ahead_of_the_wall(rows.time, self.latest, now)
            wrong, undecided = wrong | future, undecided & ~future
        judged = int(np.argmax(undecided)) if undecided.any() and not final else len(rows)
        self.held = rows[judged:] if judged < len(rows) else None
        rows, wrong = rows[:judged], wrong[:judged]
        self.before = np.concatenate([self.before, rows.time[-BEFORE:]])[-BEFORE:]

        believed = rows[~wrong] if wrong.any() else rows
        times = np.concatenate([[self.previous], believed.time])
        clock = np.maximum.accumulate(np.append(self.clock, np.minimum(times[:-1], times[1:])))
        self.clock, self.previous = float(clock[-1]), float(times[-1])
        watermark = np.maximum(clock[:-1] - lateness_s, 0).astype(np.int64)
        late = believed.time < watermark // WINDOW_S * WINDOW_S - grace_s
        believed.tick = np.maximum(believed.time.astype(np.int64), watermark) // TICK_S * TICK_S
        on_time = believed[~late] if late.any() else believed
        return Verdict(on_time, believed[late], rows[wrong], self._reading(on_time))

    def _reading(self, rows: Rows) -> Reading:
        self.latest = float(rows.time.max(initial=self.latest))
        self.moments = np.union1d(self.moments, np.floor(rows.time[rows.amount > 0]))[-RECENT:]
        full = len(self.moments) == RECENT
        pace = (RECENT - 1) / float(self.moments[-1] - self.moments[0]) if full else 0
        return Reading(self.clock, self.latest, float(rows.time.min(initial=inf)), pace)
