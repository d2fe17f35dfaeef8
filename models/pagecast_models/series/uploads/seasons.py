"""The seasonal profile: several averages of earlier days, weighted by how well they have done."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.calendar import Calendar
from pagecast_models.core.decay import decay
from pagecast_models.core.units import HOUR_S
from pagecast_models.series.clock import shifts_h
from pagecast_models.series.forecast import STEPS
from pagecast_models.series.periods import Periods
from pagecast_models.series.uploads.hours import Hours, PastDays
from pagecast_models.series.uploads.regression import Regression

DAYS = 112
HALF_LIFE_DAYS = 56
BACK_OFF = 0.02  # days' worth of a coarser average in a finer one
REACHES = (0, 1, 6)  # hours, to either side of the time of day
REFRESH_STEPS = 6
STIFFNESS = 10
HALF_LIFE_STEPS = 3000


@dataclass
class Seasons:
    regression: Regression = field(default_factory=Regression)
    averages: Floats = field(default_factory=lambda: np.zeros(0))  # a row for each coming step

    def forecast(
        self, history: Hours, calendar: Calendar, periods: Periods, level: float
    ) -> tuple[Floats, Floats]:
        """The profile of the coming steps, and the averages (columns) that it was made from."""
        self.averages = self.averages[1:]
        due = history.end // HOUR_S % REFRESH_STEPS == 0
        if due or len(self.averages) < STEPS or history.seen.sum() <= 2 * REFRESH_STEPS:
            past = PastDays.of(history, calendar, STEPS + REFRESH_STEPS - 1)
            self.averages = _averages(history, past, periods, level, calendar)
        base, averages = self.averages[:STEPS, 0], self.averages[:STEPS, 1:]
        profile = self.regression.forecast(averages - base[:, None], base, 1 / (base + 1))
        return np.minimum(np.maximum(profile, averages.min(1) / 2), averages.max(1) * 1.5), averages

    def learn(self, history: Hours) -> None:
        self.regression.learn(history.clean[-1], STIFFNESS, HALF_LIFE_STEPS)


def _averages(
    history: Hours, past: PastDays, periods: Periods, level: float, calendar: Calendar
) -> Floats:
    """Averages over all days, days of the same kind and the same weekday, at each smoothing.

    The first column is the one to use until something has been learned.
    """
    index = past.index[:DAYS]
    weight = past.seen[:DAYS] * decay(past.age[:DAYS, None], HALF_LIFE_DAYS)
    weights = np.array([weight, weight * past.same_kind[:DAYS], weight * past.same_weekday[:DAYS]])
    sums = np.einsum("gdh,rdh->grh", weights, _smoothed(history, index))
    totals = weights.sum(1) + BACK_OFF
    day = (sums[0] + BACK_OFF * level) / totals[0]
    kind = (sums[1] + BACK_OFF * day) / totals[1]
    week = (sums[2] + BACK_OFF * kind) / totals[2]

    hour, near, wide = range(len(REACHES))
    base = (kind[hour] + week[hour]) / 2
    period = len(periods.factors)
    cycle = [base, base]
    if period > 1:
        factor = periods.factors[past.wall // HOUR_S % period]
        in_days = 24 % period == 0  # then the daily profile has it already
        cycle = [level * factor, (kind[wide] if in_days else base) * factor]
        if periods.off_the_clock_s:
            base = cycle[0]
    weekday_level = (week[wide] + 0.1) / (kind[wide] + 0.1)
    columns = [base, np.full(len(base), level), day[hour], day[near], kind[hour], week[hour]]
    columns += [kind[near], week[near], kind[hour] * weekday_level, *cycle]
    # Part of a site's authors or readers may have changed their clocks while the rest did not.
    slope = np.gradient(kind[near])
    for shift in shifts_h(history.end, past.age[:DAYS], calendar):
        columns.append(np.maximum(base + slope * (shift @ weight[:, 0] / totals[0, 0]), 0))
    return np.column_stack(columns)


def _smoothed(history: Hours, index: Ints) -> Floats:
    """The mean count within each reach of the steps at `index`."""
    pad = REACHES[-1]
    running = np.zeros((2, len(history) + 2 * pad + 1))
    running[0, pad + 1 : -pad] = history.clean * history.seen
    running[1, pad + 1 : -pad] = history.seen
    counts, steps = running.cumsum(1)
    reach = np.array(REACHES)[:, None, None]
    after, before = index + (pad + 1 + reach), index + (pad - reach)
    means: Floats = (counts[after] - counts[before]) / np.maximum(steps[after] - steps[before], 1)
    return means
