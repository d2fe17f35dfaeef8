"""What is looked for in the traffic once a day: the site's clock, its periods, its spikes."""

from dataclasses import dataclass, field
from functools import cached_property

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


@dataclass
class Zones:
    """The site's time zone, as inferred at each midnight."""

    until: int = 0
    adopted: dict[int, str | None] = field(default_factory=dict)  # by the time of each change

    def at(self, history: SeriesHistory, time: int) -> str | None:
        first = max(self.until, history.start, time - DAYS * DAY_S) // DAY_S * DAY_S + DAY_S
        for midnight in range(first, time + 1, DAY_S):
            start = max(history.start, midnight - clock.WINDOW_DAYS * DAY_S)
            before = self._adopted_by(midnight)
            zone = clock.likeliest_zone(*_seen(history, start, midnight, HOUR_S), before)
            self.until = midnight
            if zone != before:
                self.adopted[midnight] = zone
        return self._adopted_by(time)

    def _adopted_by(self, time: int) -> str | None:
        return self.adopted.get(max((at for at in self.adopted if at <= time), default=0))


@dataclass
class Review:
    """As of the midnight `time`. No forecast rests on it, so it waits until it is asked for."""

    time: int
    history: SeriesHistory
    calendar: Calendar

    @cached_property
    def periods_s(self) -> tuple[int, ...]:
        return Periods.of(*self._steps(), STEP_S, self.calendar).found_s

    @cached_property
    def spike_shape(self) -> str | None:
        return _spike_shape(self._steps()[1])

    def _steps(self) -> tuple[Ints, Floats]:
        start = min(max(self.history.start, self.time - DAYS * DAY_S), self.time)
        return _seen(self.history, start, self.time, STEP_S)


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
