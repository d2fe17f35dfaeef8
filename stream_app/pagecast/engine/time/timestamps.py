"""The timestamp check of one stream in one router: what is believed, and when it is due."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from pagecast.engine.messages import LATEST_S, Reading, Rows
from pagecast.engine.time.disorder import Disorder
from pagecast.engine.time.jumps import JUMP_S, Jumps
from pagecast.events import Kind
from pagecast_models.core.arrays import Floats
from pagecast_models.core.sorting import run_starts
from pagecast_models.core.units import TICK_S, WINDOW_S

LIVE_WAIT_S = 1  # the least wait for disorder, within a minute of the wall clock
HISTORY_WAIT_S = 30  # and further from it, where waiting delays nobody
PACE_SECONDS = 32  # the pace is taken over this many of the latest seconds that had an event


@dataclass
class CheckedRows:
    accepted: Rows
    skipped: dict[str, Rows]  # by reason
    reading: Reading


@dataclass
class TimestampCheck:
    """The clock is the latest time that two events in a row have reached, and never the future.

    The watermark trails it by the wait for disorder. An event behind the watermark is due in the
    first open tick. Verdicts depend on the order of events, not on how they are cut into batches.
    """

    jumps: Jumps
    disorder: Disorder = field(default_factory=Disorder)
    clock: float = 0
    watermark: float = 0
    previous: float = 0  # the time of the last event that was believed
    busy_seconds: Floats = field(default_factory=lambda: np.zeros(0))
    held: Rows | None = None  # a jump that awaits confirming events, and the rows behind it
    heard_at: float = 0  # the wall clock, when events last came

    def admit(
        self, rows: Rows, lateness_s: int | None, now: float | None, final: bool
    ) -> CheckedRows:
        """Judge what can be judged and hold the rest. With `final`, nothing is held."""
        if len(rows):
            self.heard_at = now or 0
        if self.held is not None:
            rows = Rows.concat([self.held, rows])
        trusted = rows.amount == 0  # such a count is only there to move time
        if now is not None:
            trusted |= rows.time >= now - JUMP_S
        wrong = self.jumps.judge(rows.time, rows.source, trusted, final)
        self.held = rows[len(wrong) :] if len(wrong) < len(rows) else None
        rows, skipped = rows if self.held is None else rows[: len(wrong)], {}
        if wrong.any():
            rows, skipped["wrong_clock"] = rows[~wrong], rows[wrong]

        clock = self._advance(rows.time, now)
        waits_s = self._waits(clock, rows, lateness_s, now)
        watermark = np.maximum.accumulate(np.maximum(clock - waits_s, self.watermark))
        self.watermark = float(watermark[-1])
        due = np.maximum(rows.time, watermark[:-1]).astype(np.int64)
        rows.tick = due // TICK_S * TICK_S
        earliest = float(rows.time.min(initial=inf))
        if earliest < max(self.watermark - LATEST_S, self.jumps.earliest):
            too_late = rows.time < np.maximum(rows.due - LATEST_S, self.jumps.earliest)
            rows, skipped["late"] = rows[~too_late], rows[too_late]
            earliest = float(rows.time.min(initial=inf))

        latest = self.jumps.latest if len(wrong) else -inf
        wait_s = max(self.disorder.wait_s, LIVE_WAIT_S) if lateness_s is None else lateness_s
        reading = Reading(self.watermark, wait_s, latest, earliest, self._pace(rows))
        return CheckedRows(rows, skipped, reading)

    def _advance(self, time: Floats, now: float | None) -> Floats:
        """The clock before each event, and after the last."""
        times = np.append(self.previous, time)
        reached = np.minimum(times[:-1], times[1:])
        if now is not None:
            reached = np.minimum(reached, now)
        clock: Floats = np.maximum.accumulate(np.append(self.clock, reached))
        self.clock, self.previous = float(clock[-1]), float(times[-1])
        return clock

    def _waits(
        self, clock: Floats, rows: Rows, lateness_s: int | None, now: float | None
    ) -> Floats:
        """How far the watermark trails each reading of the clock."""
        if lateness_s is not None:
            return np.full(len(clock), float(lateness_s))
        ignored_s = HISTORY_WAIT_S if now is None else LIVE_WAIT_S
        learned_s = self.disorder.learn(clock[:-1], rows.time, rows.kind == Kind.VIEW, ignored_s)
        waits_s = np.append(learned_s, self.disorder.wait_s)
        live = clock.searchsorted((now or inf) - WINDOW_S)
        waits_s[:live] = np.maximum(waits_s[:live], HISTORY_WAIT_S)
        waits_s[live:] = np.maximum(waits_s[live:], LIVE_WAIT_S)
        return waits_s

    def _pace(self, rows: Rows) -> float:
        """The share of recent seconds that had an event, or 0 if too few have been seen."""
        seconds = np.floor(rows.time[rows.amount > 0])
        seconds = np.union1d(self.busy_seconds, seconds[run_starts(seconds)])
        self.busy_seconds = seconds = seconds[-PACE_SECONDS:]
        if len(seconds) < PACE_SECONDS:
            return 0
        return (PACE_SECONDS - 1) / float(seconds[-1] - seconds[0])
