"""What is looked for in the traffic once a day: the site's clock, its periods, its spikes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known, median
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.units import DAY_S, HOUR_S
from pagecast_models.series import clock
from pagecast_models.series.periods import Periods
from pagecast_models.series.spike_shape import MIN_SPIKES, shape_of
from pagecast_models.series.traffic.levels import STEP_S
from pagecast_models.stats.series import SeriesHistory

DAYS = 28
SPIKE_OVER_HOUR = 2  # times the median step of the hour before
SPIKE_DEVIATIONS = 4.5  # and this many of Poisson's, so that a quiet site's noise is none


@dataclass(frozen=True)
class Review:
    zone: str | None = None  # inferred
    periods_s: tuple[int, ...] = ()
    spike_shape: str | None = None

    def again(self, history: SeriesHistory, time: int, calendar: Calendar) -> Self:
        start, zone = max(history.start, time - DAYS * DAY_S), self.zone
        if calendar.zone is None:
            since = max(start, time - clock.WINDOW_DAYS * DAY_S)
            zone = clock.likeliest_zone(*_seen(history, since, time, HOUR_S), zone)
            calendar = clock.in_zone(calendar, zone)
        times, counts = _seen(history, start, time, STEP_S)
        periods = Periods.of(times, counts, STEP_S, calendar)
        return type(self)(zone, periods.found_s, _spike_shape(counts))


def _seen(history: SeriesHistory, start: int, end: int, step_s: int) -> tuple[Ints, Floats]:
    """The times and counts of the steps that were seen."""
    counts = history.counts(start, end, step_s)
    seen = np.flatnonzero(~np.isnan(counts))
    return start + step_s * seen, counts[seen]


def _spike_shape(counts: Floats) -> str | None:
    if len(counts) < 16:
        return None
    windows = np.lib.stride_tricks.sliding_window_view(counts, 16)  # an hour, and four steps
    before = median(windows[:, :12])[:, None]
    high = windows > SPIKE_OVER_HOUR * before + SPIKE_DEVIATIONS * np.sqrt(before + 1)
    courses = (windows - before)[high[:, 12] & ~high[:, 10:12].any(1), 12:]
    if len(courses) < MIN_SPIKES:
        return None
    return shape_of(known(median(courses[:, 1:] / courses[:, :1], axis=0)))
