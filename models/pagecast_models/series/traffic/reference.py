"""What the present is compared with. It is drawn from the history, and so is never stored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known, mean, median
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.traffic.analogs import Analogs
from pagecast_models.series.traffic.levels import STEP, STEP_S, Levels, through
from pagecast_models.stats.series import SeriesHistory

SPAN_S = 28 * DAY_S + 6 * HOUR_S
DAY, WEEK = DAY_S // STEP_S, 7 * DAY_S // STEP_S  # in steps
HOUR = HOUR_S // WINDOW_S  # in minutes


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
    peak: float  # the busiest step of a median day
    highest: float  # the level of the busiest step of all
    # Mean absolute differences of level, as yardsticks:
    jumps: Floats  # between the newest segments together and the next older one
    step_change: float  # from one step to the next
    hour_change: float
    unrest: float  # see `unrest_of`
    offset: float

    @classmethod
    def of(cls, history: SeriesHistory, time: int, room_s: int, calendar: Calendar) -> Self:
        start = max(min(history.start, time - HOUR_S), time - SPAN_S)
        levels = Levels.of(history, start, time, room_s)
        begins = np.arange(0, levels.size, STEP)
        steps = levels.between(begins, begins + STEP)
        segments, since = levels.before(begins)
        wall = calendar.wall(start + WINDOW_S * begins)
        settled = slice(max(len(begins) - STEPS, 0))

        minutes = levels.size - STEP * STEPS - HOUR * np.arange(1, 25)[:, None] + np.arange(HOUR)
        around = levels.between(minutes - HOUR // 2, minutes + HOUR // 2 + STEP)
        unrest, offset = unrest_of(segments[-DAY:], since[-DAY:])
        peaks = np.fmax.reduceat(steps[::-1], np.arange(0, len(steps), DAY))
        return cls(
            time,
            calendar,
            levels,
            Analogs.of(segments[settled], wall[settled], steps[settled]),
            hourly=known(median(levels.between(minutes, minutes + STEP) - around, axis=0)),
            peak=float(np.expm1(median(peaks))),
            highest=float(known(peaks).max()),
            jumps=known(mean(np.abs(since[-WEEK:, :-1] - segments[-WEEK:, 1:]), axis=0)),
            step_change=_typical(np.diff(steps[-DAY:])),
            hour_change=_typical(steps[-DAY:][12:] - steps[-DAY:][:-12]),
            unrest=_typical(unrest),
            offset=_typical(offset),
        )


def unrest_of(segments: Floats, since: Floats) -> tuple[Floats, Floats]:
    """How far from the last hour's median level were the last 20 minutes, and is the last step."""
    middle = median(segments[:, : through(60) + 1])
    unrest = mean(np.abs(segments[:, : through(20) + 1] - middle[:, None]))
    return unrest, since[:, through(STEP)] - middle


def _typical(differences: Floats) -> float:
    return float(known(mean(np.abs(differences)))) + 1e-6
