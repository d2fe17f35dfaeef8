"""What a series has counted: by minute for a month, and by hour for half a year."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats, Ints, Shared
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S

GAP = -1  # a minute or an hour that was not seen, which is not the same as a count of 0
MINUTES_KEPT_S, HOURS_KEPT_S = 30 * DAY_S, 182 * DAY_S
PER_HOUR = HOUR_S // WINDOW_S
LEAST_SEEN = 45  # minutes; an hour with fewer is a gap


@dataclass
class SeriesHistory:
    """All counts before `end`, newest last. An hour with a short gap is scaled up for it.

    >>> history = SeriesHistory()
    >>> history.add(3600, 5)
    >>> history.fill(3720, GAP)
    >>> history.add(3720, 7)
    >>> history.amend(3600, 1)
    >>> history.counts(3600, history.end)
    array([ 6., nan,  7.])
    """

    end: int = 0  # the start of the next minute; 0 until the first has been added
    hours: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    # Of whole hours. Its integers are no wider than they need be, so widen them for arithmetic.
    minutes: Shared[Ints] = field(default_factory=lambda: np.zeros(0, np.int64))
    open: list[int] = field(default_factory=list)  # the minutes of the hour under way

    @property
    def hours_end(self) -> int:
        return self.end // HOUR_S * HOUR_S

    @property
    def start(self) -> int:
        """The oldest hour that is kept."""
        return self.hours_end - len(self.hours) * HOUR_S

    @property
    def in_gap(self) -> bool:
        """Whether the newest minute is a gap."""
        return (self.open or self.minutes[-1:].tolist())[-1:] == [GAP]

    def add(self, minute: int, count: int) -> None:
        """Append the minute that starts at `minute`. Any before it, since `end`, are gaps."""
        if minute == self.end and len(self.open) < PER_HOUR - 1 and minute:  # nearly always
            self.open.append(count)
            self.end += WINDOW_S
            return
        if not self.end:
            self.end = minute // HOUR_S * HOUR_S
        self.fill(minute, GAP)
        self.fill(minute + WINDOW_S, count)

    def fill(self, until: int, count: int) -> None:
        """Append minutes of `count` each, up to `until`."""
        if until - self.hours_end > HOURS_KEPT_S + HOUR_S:  # all that is held would be pushed out
            self.end, self.open = until // HOUR_S * HOUR_S - HOURS_KEPT_S, []
        if until <= self.end:
            return
        self.open += [count] * ((until - self.end) // WINDOW_S)
        self.end = until
        if whole := len(self.open) // PER_HOUR * PER_HOUR:
            minutes, self.open = np.array(self.open[:whole], np.int64), self.open[whole:]
            self._keep(self.minutes, _narrowed(minutes))
            self.hours = np.concatenate((self.hours, _by_hour(minutes)))[-HOURS_KEPT_S // HOUR_S :]

    def amend(self, minute: int, count: int) -> None:
        """Add a late count to its own minute. A gap that it falls in was not one after all."""
        if minute >= self.end:  # before the first minute has closed, or while the series is dormant
            self.add(minute, 0)
        if self.end - MINUTES_KEPT_S < minute < self.start:
            hours = np.full((self.start - minute - 1) // HOUR_S + 1, GAP)
            self._keep(hours.repeat(PER_HOUR), self.minutes)
            self.hours = np.concatenate((hours, self.hours))
        at = (minute - self.hours_end) // WINDOW_S
        if 0 <= at < len(self.open):
            self.open[at] = max(self.open[at], 0) + count
        elif -len(self.minutes) <= at < 0:
            amended = _narrowed(np.array([max(int(self.minutes[at]), 0) + count]))
            self._keep(self.minutes[:at], amended, self.minutes[at:][1:])
            self._sum_hours_again(-(at // PER_HOUR))

    def erase_silence(self) -> None:
        """Turn the newest run of empty minutes into a gap: they were the start of an outage."""
        minutes = np.concatenate((self.minutes, np.array(self.open, np.int64)))
        minutes[np.flatnonzero(minutes > 0).max(initial=-1) + 1 :] = GAP
        self.open = minutes[len(self.minutes) :].tolist()
        self._keep(minutes[: len(self.minutes)])
        self._sum_hours_again(len(self.minutes) // PER_HOUR)

    def last(self, minutes: int) -> list[int]:
        """The counts of the newest minutes, oldest first."""
        if (older := minutes - len(self.open)) <= 0:
            return self.open[-minutes:]
        known: list[int] = self.minutes[-older:].tolist()
        return [GAP] * (older - len(known)) + known + self.open

    def counts(self, start: int, end: int, step_s: int = WINDOW_S) -> Floats:
        """The count of each step from `start` to `end`: NaN if it is not known."""
        unit_s = HOUR_S if step_s % HOUR_S == 0 == start % HOUR_S else WINDOW_S
        closed, hours_end = self.hours if unit_s == HOUR_S else self.minutes, self.hours_end
        first, last = (start - hours_end) // unit_s, (end - hours_end) // unit_s
        counts = np.empty(max(last - first, 0))
        counts.fill(np.nan)
        if (oldest := max(first, -len(closed))) < (newest := min(last, 0)):
            counts[oldest - first : newest - first] = closed[oldest : newest or None]
        if unit_s == WINDOW_S and (oldest := max(first, 0)) < (newest := min(last, len(self.open))):
            counts[oldest - first : newest - first] = self.open[oldest:newest]
        counts[counts == GAP] = np.nan
        units = step_s // unit_s
        return counts if units == 1 else counts.reshape(-1, units) @ np.ones(units)

    def _keep(self, *minutes: Ints) -> None:
        self.minutes = _narrowed(np.concatenate(minutes)[-MINUTES_KEPT_S // WINDOW_S :])

    def _sum_hours_again(self, newest: int) -> None:
        if newest:
            self.hours[-newest:] = _by_hour(self.minutes[-newest * PER_HOUR :])


def _narrowed(counts: Ints) -> Ints:
    """A quiet site's month takes a byte a minute.

    >>> _narrowed(np.array([GAP, 127])).dtype, _narrowed(np.array([GAP, 128])).dtype
    (dtype('int8'), dtype('int16'))
    """
    return counts.astype(np.min_scalar_type(GAP - int(counts.max(initial=0))), copy=False)


def _by_hour(minutes: Ints) -> Ints:
    hours = minutes.reshape(-1, PER_HOUR)
    seen, counted = (hours != GAP).sum(1), np.maximum(hours, 0).sum(1)
    return np.where(seen < LEAST_SEEN, GAP, counted * PER_HOUR // np.maximum(seen, 1))
