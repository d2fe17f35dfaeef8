"""What the present is compared with. It is drawn from the history, and so is never stored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known, mean, median
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.traffic.analogs import Analogs, choose_moments
from pagecast_models.series.traffic.levels import SEGMENTS, STEP, STEP_S, Levels, Logs, Stretches
from pagecast_models.series.traffic.recent import Recent
from pagecast_models.stats.series import SeriesHistory

SPAN_S = 28 * DAY_S + 6 * HOUR_S
DAY = DAY_S // STEP_S  # in steps
HOUR = HOUR_S // WINDOW_S  # in minutes
LEAD_UP = Stretches(SEGMENTS)
UNKNOWN = 0.1  # a yardstick, before there is anything to measure
QUIET_LEVELS = np.log1p([30, 120])  # a site is quiet below the first, and busy from the second


@dataclass(frozen=True)
class Typical:
    """Yardsticks: most are mean absolute values over the last day. See `Recent`."""

    jumps: Floats  # medians, so that one break does not hide the next
    rises: Floats
    level: float
    unrest: float
    offset: float
    step_change: float  # from one step to the next
    hour_change: float
    quiet: float  # over all weeks: 1 if a step's count is mostly chance, 0 if mostly signal

    @classmethod
    def of(cls, recent: Recent, all_steps: Logs) -> Self:
        steps = all_steps[-DAY:]
        changes = (steps[apart:] - steps[:-apart] for apart in (1, HOUR // STEP))
        parts = (steps, recent.unrest, recent.offset, *changes)
        level, unrest, offset, step, hour = (
            float(known(mean(np.abs(part)), UNKNOWN)) + 1e-6 for part in parts
        )
        quiet = float(known(np.asarray(np.interp(mean(all_steps), QUIET_LEVELS, (1, 0)))))
        jumps, rises = median(np.abs(recent.jumps), axis=0), mean(np.abs(recent.rises), axis=0)
        return cls(
            known(jumps), known(rises, UNKNOWN) + 1e-6, level, unrest, offset, step, hour, quiet
        )


@dataclass(frozen=True)
class Reference:
    """As of `time`. It serves until the model next learns, for forecasts and for learning alike.

    The newest training examples ask about the two hours before `time`, so those hours are kept out
    of the analogs and the hourly pattern: otherwise an example could look up its own answer.
    """

    time: int
    calendar: Calendar
    levels: Levels
    analogs: Analogs
    hourly: Floats  # by minute of the hour: how far the step that starts there is above its hour
    highest: float  # the level of the busiest step of all
    typical: Typical

    @classmethod
    def of(cls, history: SeriesHistory, time: int, room_s: int, calendar: Calendar) -> Self:
        start = max(min(history.start, time - HOUR_S), time - SPAN_S)
        levels = Levels.of(history, start, time, room_s)
        begins = np.arange(0, levels.size, STEP)
        steps = levels.between(begins, begins + STEP)
        typical = Typical.of(Recent.of(levels, begins[-DAY:]), steps)
        moments = choose_moments(steps[:-STEPS], typical.quiet)
        analogs = Analogs.of(
            levels.around(STEP * moments, LEAD_UP),
            calendar.wall(start + STEP_S * moments) if len(moments) else moments,
            steps.take(moments[:, None] + np.arange(STEPS)),
        )

        minutes = levels.size - STEP * STEPS - HOUR * np.arange(1, 25)[:, None] + np.arange(HOUR)
        around = levels.between(minutes - HOUR // 2, minutes + HOUR // 2 + STEP)
        return cls(
            time,
            calendar,
            levels,
            analogs,
            hourly=known(median(levels.between(minutes, minutes + STEP) - around, axis=0)),
            highest=float(known(steps).max()),
            typical=typical,
        )
