"""What a series would have counted without an event: the days before, at the level it had."""

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known, median
from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.stats.series import SeriesHistory

STEP_S = 300  # how finely an effect is learned
LEVEL_S = 2 * HOUR_S  # before the build-up: these set the level that the day would have had
COMPARED_DAYS = 7
PRIOR_COUNT = 20  # in a step; it keeps a few requests from making a large factor


def measured(history: SeriesHistory, start: int, steps: int, until: int) -> Floats:
    """What came in each step from `start` on, and what would have come without the event."""
    first, before = start - LEVEL_S, LEVEL_S // STEP_S
    actual, *days = (
        _steps(history, first - ago * DAY_S, before + steps) for ago in range(COMPARED_DAYS + 1)
    )
    actual[max((until - first) // STEP_S, 0) :] = np.nan
    usual = median(np.array(days), axis=0)
    usual = known(usual, known(median(actual[:before], axis=0)))
    both = ~np.isnan(actual[:before])
    level = (actual[:before][both].sum() + PRIOR_COUNT) / (usual[:before][both].sum() + PRIOR_COUNT)
    return np.array([actual, np.where(np.isnan(actual), np.nan, level * usual)])[:, before:]


def day_from(history: SeriesHistory, start: int) -> Floats:
    """An ordinary day's steps from `start`: the days before, at the level of the last hours."""
    steps, last = DAY_S // STEP_S, slice(-LEVEL_S // STEP_S, None)
    days = _steps(history, start - COMPARED_DAYS * DAY_S, COMPARED_DAYS * steps).reshape(-1, steps)
    recent = days[-1, last]
    usual = median(days[:-1, last], axis=0)
    both = ~np.isnan(recent + usual)
    level = (recent[both].sum() + PRIOR_COUNT) / (usual[both].sum() + PRIOR_COUNT)
    return known(level * median(days, axis=0), median(recent, axis=0))


def _steps(history: SeriesHistory, start: int, steps: int) -> Floats:
    """Where the minutes are no longer kept, a step has its share of its hour."""
    end, hour = start + steps * STEP_S, start // HOUR_S * HOUR_S
    hours = history.counts(hour, end // HOUR_S * HOUR_S + HOUR_S, HOUR_S)
    shares = hours[(np.arange(start, end, STEP_S) - hour) // HOUR_S] * STEP_S / HOUR_S
    return known(history.counts(start, end, STEP_S), shares)
