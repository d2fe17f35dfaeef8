"""Find the periods of a series from its autocovariance."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.units import DAY_S, WEEK_S

LONGEST_S = 3 * DAY_S  # but for the week
MIN_CYCLES = 3
MAX_PERIODS = 3
NEARLY = 0.07  # a few noisy days can make a day seem this much longer or shorter
COST = 3.0  # noise variances that each position in a period must explain
SEARCH_COST = 20.0  # and the period itself, as many are tried


@dataclass
class Periods:
    """`factors` is the shape, averaging 1, of the strongest period that is no day or week."""

    found_s: tuple[int, ...] = ()
    factors: Floats = field(default_factory=lambda: np.ones(1))

    @property
    def off_the_clock_s(self) -> int | None:
        """The strongest period, if no daily or weekly profile can hold it."""
        return self.found_s[0] if self.found_s and WEEK_S % self.found_s[0] else None

    @classmethod
    def of(cls, times: Ints, counts: Floats, step_s: int, calendar: Calendar) -> "Periods":
        """From the steps that were seen."""
        if not counts.any():
            return cls()
        position = calendar.wall(times) // step_s
        found = _search(position - position.min(), np.sqrt(counts), step_s)
        found_s = tuple(period * step_s for period in found)
        other = next((p for p in found if p * step_s not in (DAY_S, WEEK_S)), None)
        if other is None:
            return cls(found_s)
        return cls(found_s, fold(position, counts, other) / counts.mean())


def _search(position: Ints, values: Floats, step_s: int) -> list[int]:
    """Take out the period that explains most for its length, until none is worth its cost."""
    rest = values - values.mean()
    found: list[int] = []
    size, week = int(position.max()) + 1, WEEK_S // step_s
    lengths = np.arange(2, min(LONGEST_S // step_s, len(values) // MIN_CYCLES) + 1)
    off_day = np.abs(lengths[:, None] * step_s / (DAY_S * np.array([0.5, 1, 2, 3])) - 1).min(1)
    lengths = lengths[(off_day == 0) | (off_day > NEARLY)]
    noise_floor = 1e-3 * rest.var() + 1e-9
    counts = (size - 1) // lengths
    which = np.arange(len(lengths)).repeat(counts)  # the length that each lag is a multiple of
    multiples = lengths[which] * (1 + np.arange(len(which)) - (counts.cumsum() - counts)[which])
    while len(lengths) and len(found) < MAX_PERIODS:
        power = np.abs(np.fft.rfft(np.bincount(position, rest), 2 << size.bit_length())) ** 2
        covariance = np.fft.irfft(power)[:size]
        # The sum of squares that folding explains is the autocovariance summed at the multiples.
        sums = np.bincount(which, covariance[multiples], len(lengths))
        explained = (covariance[0] + 2 * sums) * lengths / len(values)
        worth = explained / max(rest.var(), noise_floor) - COST * lengths
        if found:  # periods that divide a week but not a day are harmonics of the week
            worth[(week % lengths == 0) & (week // 7 % lengths != 0)] = 0
        if worth.max() < SEARCH_COST:
            break
        found.append(int(lengths[worth.argmax()]))
        rest = rest - fold(position, rest, found[-1])[position % found[-1]]
    if len(values) >= MIN_CYCLES * week and _weekly(position, rest, week, noise_floor):
        found.append(week)
    return found


def _weekly(position: Ints, rest: Floats, week: int, noise_floor: float) -> bool:
    """Whether the days of the week differ, by an analysis of variance of the daily means."""
    day = position // (week // 7)
    days = np.unique(day)
    means = fold(day, rest, int(days[-1]) + 1)[days]
    within = (means - fold(days, means, 7)[days % 7]).var()
    ratio = (means.var() - within) / 6 / max(within / (len(days) - 7), noise_floor / len(rest))
    return bool(ratio > 2 * COST)


def fold(position: Ints, values: Floats, period: int) -> Floats:
    """The mean of the values at each position in the period."""
    slot = position % period
    means: Floats = np.bincount(slot, values, period) / np.maximum(
        np.bincount(slot, None, period), 1
    )
    return means
