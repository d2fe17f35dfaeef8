"""How high a series usually gets: the level that a spike is a multiple of.

Past surges must not raise it, or two of them would hide the third. A surge lifts its day's peak
but hardly its median, so each day is first scaled down to the site's ordinary ratio of peak to
median. That ratio does not depend on the site's size, so it can come from twelve weeks while the
level follows the last one.
"""

from math import ceil

import numpy as np

from pagecast_models.core.arrays import Floats
from pagecast_models.core.averages import known, mean, median
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.stats.series import SeriesHistory

WEEK, WEEKS_OF_HABIT, WEEKS_OF_RATIO = 7, 4, 12
ORDINARY = 0.4  # the quantile of the days' ratios: above the weekends, and below most surges
BRIEF = 0.9  # a day's busiest step is partly noise, so it counts at this share of its height
SLACK_HOURS = 1  # a habit may come this much earlier or later, as when the clocks change
QUIET_HOURS = 2  # the level is at most this many times what the coming hours usually reach
LEAST_DAYS = 3  # to know what a time of day usually brings
ALIKE = 1.5  # weekly peaks are a habit if they differ by less than this factor
FIRST_LAG = 6  # the newest steps of the first day are left out, as they may be the spike


def as_of(history: SeriesHistory, step_s: int) -> int:
    """The last time that the usual peak was due: each hour, or more often on the first day."""
    if history.hours_end - history.start > DAY_S:
        return history.hours_end
    return history.end // step_s * step_s if history.hours.size > 1 else history.end


def usual_peak(history: SeriesHistory, time: int, step_s: int, ahead_hours: int) -> float:
    """The highest count a step that is ordinary in the hours after `time`, which `as_of` gives.

    >>> history = SeriesHistory()
    >>> history.add(DAY_S, 100)
    >>> for day in range(2, 12):  # a surge on every third day
    ...     history.fill(day * DAY_S - 2 * HOUR_S, 100)
    ...     history.fill(day * DAY_S, 100 if day % 3 else 900)
    >>> round(usual_peak(history, history.end, step_s=300, ahead_hours=2))
    500
    """
    days = min(ceil((time - history.start) / DAY_S), WEEK * WEEKS_OF_RATIO)
    if days < 2 or time % HOUR_S:
        return _highest_yet(history, time, step_s)

    # [day, hour], newest last: each hour's mean step, and how high it went.
    per_hour, lately = HOUR_S // step_s, min(days, WEEK * WEEKS_OF_HABIT + 1)
    hours = history.counts(time - days * DAY_S, time, HOUR_S).reshape(days, 24) / per_hour
    steps = history.counts(time - lately * DAY_S, time, step_s).reshape(lately, 24, per_hour)
    highs = hours.copy()
    highs[-lately:] = np.fmax(
        highs[-lately:], BRIEF * np.fmax.reduce(np.moveaxis(steps, 2, 0).copy())
    )
    whole = np.isfinite(hours).sum(1) >= 12
    if not whole.any():
        return _highest_yet(history, time, step_s)

    medians = median(hours[whole])
    sizes = medians + 1 / per_hour
    earlier = slice(max(len(sizes) - 1, 1))  # the last day may hold a surge that is under way
    ratios = (hours[whole] / sizes[:, None])[earlier]
    ratios = np.fmax(np.fmax.reduce(ratios, axis=1), 1)
    scales = np.minimum(_quantile(ratios, ORDINARY) / ratios, 1)
    peaks = scales * np.fmax.reduce(highs[whole][earlier], axis=1)
    level = max(_quantile(peaks[-WEEK:], 0.5), medians[-1])  # the median follows fast growth

    # How high the coming hours went on each earlier day, yesterday first.
    around = np.roll(highs, SLACK_HOURS)[:0:-1, : ahead_hours + 2 * SLACK_HOURS]
    coming = np.fmax.reduce(around[: WEEK * WEEKS_OF_HABIT], axis=1)
    if len(seen := _seen(coming[:WEEK])) >= LEAST_DAYS:
        growth = max(sizes[-1] / _quantile(sizes[-WEEK:], 0.5), 1)
        level = min(level, QUIET_HOURS * growth * _quantile(seen, 0.5))
    return float(max(level, _weekly_habit(_seen(coming[WEEK - 1 :: WEEK]))))


def _highest_yet(history: SeriesHistory, time: int, step_s: int) -> float:
    end = time // step_s * step_s
    if len(steps := _seen(history.counts(end - DAY_S, end, step_s))):
        return float(steps[: len(steps) - min(FIRST_LAG, len(steps) // 2)].max())
    return float(known(mean(history.counts(time - step_s, time)))) * step_s / WINDOW_S


def _weekly_habit(peaks: Floats) -> float:
    """What was reached in all weeks but one, and in two at least; 0 unless those weeks agree."""
    ranked, weeks = sorted(peaks.tolist()), max(len(peaks) - 1, 2)
    pairs = zip(ranked, ranked[weeks - 1 :], strict=False)
    return float(max((least for least, most in pairs if most < ALIKE * least), default=0))


def _seen(counts: Floats) -> Floats:
    return counts[np.isfinite(counts)]


def _quantile(values: Floats, share: float) -> float:
    """Rounded up to the next value, so that a short history errs towards fewer alerts."""
    return float(np.sort(values)[ceil(share * (len(values) - 1))])
