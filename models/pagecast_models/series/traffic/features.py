"""The inputs of the traffic regressions, for any number of origins at once.

An *origin* is the minute from which a forecast is made. Features are levels (see `levels.py`)
relative to the last five minutes, so that zero weights forecast no change.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.averages import known, mean, median
from pagecast_models.core.units import WINDOW_S
from pagecast_models.series.traffic.analogs import keys_of
from pagecast_models.series.traffic.days import CARRY_ON_FROM, EarlierDays
from pagecast_models.series.traffic.levels import AGES, STEP, memory, through
from pagecast_models.series.traffic.recent import LAST_HOUR, LAST_STEP, Recent
from pagecast_models.series.traffic.reference import HOUR, Reference, Typical

# The features in order, each with the weight that it has until something is learned.
PRIOR = {
    "last minute": 0.0,
    "last 30 minutes": 0,
    "median of 30 minutes": 0.1,
    "lower quartile of the hour": 0,
    "analogs of the last minutes": 0.2,
    "analogs of the last hour": 0.1,
    "days like the last minutes": 0.1,
    "median day, at today's level": 0,
    "smooth mean day, at the present level": 0,
    # Those above come again times each gate, so that their weights may differ by regime.
    "days like the last hour": 0.1,
    "days like today": 0.05,
    "last 3 minutes": 0,
    "last 10 minutes": 0,
    "last hour": 0,
    "last 2 hours": 0,
    "median of 11 minutes": 0.1,
    "median day's change": 0,
    "mean day, at today's level": 0,
    "hourly pattern": 0,
    "distance from the mean day": 0,
    "the same, of the last 15 minutes": 0,
    "the same, of the last 6 hours": 0,
}
GATED, GATES = 9, 2

# The same for the terms whose weighted sum is the expected size of the error.
DOUBT_PRIOR = {
    "spread of the analogs of the last minutes": 0.2,
    "spread of the analogs of the last hour": 0.1,
    "spread of the days like the last hour": 0.05,
    "spread of the days like today": 0.05,
    "disagreement of the forecasts": 0.2,
    "unrest": 0.1,
    "change from minute to minute": 0.05,
    "change from step to step, in the last hour": 0.1,
    "change from step to step, in the last day": 0.15,
    "misfit of the mean day": 0.05,
    "Poisson noise": 0.3,
    "noise that does not grow with the traffic": 0.03,
    "forecast above the last hour": 0.03,
    "forecast below the last hour": 0.03,
    "forecast change": 0.03,
}

# A peak that earlier days agree on is no surprise: only the noise stays in doubt.
SETTLED_BY_HABIT = np.array([not ("noise" in name or "last day" in name) for name in DOUBT_PRIOR])

SURGE_FROM, SURGE_FULL = 2.5, 5.5  # typical rises
OVERSHOOT = 1  # typical changes from step to step, beyond the highest or lowest feature
MOST_STEADY = 5  # times its share of a typical step
HABIT_WEIGHT = 0.85  # of earlier days, where they agree on a peak
SHORT_MEMORY, LONG_MEMORY = memory(20), memory(90)


@dataclass(frozen=True)
class Features:
    """Arrays are [origin, step, ...]."""

    base: Floats  # the level that the features are relative to; NaN in an outage
    inputs: Floats
    signs: Floats  # of doubt: the terms that do not depend on the forecast
    habit: Floats  # the weight of a peak that earlier days agree on
    typical: Typical
    recent: Recent
    minutes: Floats  # [origin, minute]: the levels of the last hour, newest first
    surge: Floats  # how surely one is under way, from 0 to 1

    @classmethod
    def of(cls, reference: Reference, origins: Ints, ahead: Ints) -> Self:
        """`origins` are indices into `reference.levels`, and `ahead` are steps, from 0."""
        levels, calendar, typical = reference.levels, reference.calendar, reference.typical
        times, recent = levels.start + WINDOW_S * origins, Recent.of(levels, origins)
        days = EarlierDays.of(levels, origins, ahead, calendar)
        analogs = reference.analogs.forecast(keys_of(recent.segments, calendar.wall(times)), ahead)
        similar = days.similar(recent.segments, recent.since)
        minutes = last_hour = levels.stretches(origins, 1, HOUR)
        steps = levels.stretches(origins, STEP, HOUR // STEP)
        changes = [mean(np.abs(last[:, 1:] - last[:, :-1])) for last in (minutes[:, :30], steps)]

        # What came before a break says little of what follows: the level since then stands in.
        newest = recent.since_break(typical.jumps)
        age, after = AGES[newest, None], recent.since[np.arange(len(origins)), newest, None]
        since = np.where(age < AGES, after, recent.since)
        base = since[:, LAST_STEP, None] + 0 * recent.segments[:, :1]
        today = np.where(age < AGES, after, known(recent.segments, after)) - base
        minutes = np.where(np.arange(HOUR) < age, known(minutes, base), after) - base
        since, unbroken = since - base, age == AGES[-1]

        by_analogs = analogs.change + since[:, None, :1]
        by_days = similar.change + since[:, None, CARRY_ON_FROM]
        mean_segments, mean_since, mean_sequels = days.means()
        mean_day = today - mean_segments
        above_mean_day = mean_day[:, None] @ LONG_MEMORY
        median_day = (today - median(days.segments, axis=1))[:, LAST_STEP : through(180) + 1]
        hourly = reference.hourly[(times[:, None] // WINDOW_S + STEP * np.append(-1, ahead)) % HOUR]
        away = since + base - mean_since
        hour_away = away[:, LAST_HOUR, None]
        away = np.concatenate((-hour_away, away[:, [through(15), through(360)]] - hour_away), 1)

        inputs = _columns(
            len(ahead),
            since[:, None, [through(1), through(30)]],
            np.sort(minutes[:, :31])[:, 15:16],
            np.sort(minutes)[:, 15:16],
            by_analogs,
            by_days[..., 0],
            median(days.sequels[:, :, 1], axis=1) + median(median_day)[:, None],
            mean_sequels[:, 2] + mean_day[:, None] @ SHORT_MEMORY,
            by_days[..., 1:],
            since[:, None, [through(3), through(10), LAST_HOUR, through(120)]],
            np.sort(minutes[:, :11])[:, 5:6],
            median(days.changes(LAST_STEP)[:, :7], axis=1),
            mean_sequels[:, 1] + above_mean_day,
            hourly[:, 1:] - hourly[:, :1],
            (away.clip(-typical.hour_change, typical.hour_change) * unbroken)[:, None],
        )
        gates = (
            (recent.unrest - typical.unrest) / (recent.unrest + typical.unrest),
            0.7 * np.tanh(recent.offset / (4 * typical.offset)),
        )
        gated = (inputs[..., :GATED] * known(gate)[:, None, None] for gate in gates)
        inputs = np.concatenate((*gated, inputs), -1)

        # A sharp peak, daily or weekly, is too rare for a regression to learn: it is overruled.
        habit = days.appointment()
        share = HABIT_WEIGHT * np.isfinite(habit)
        base = base + share * known(habit + since[:, through(15), None])
        inputs *= 1 - share[..., None]

        signs = _columns(
            len(ahead),
            analogs.spread,
            similar.spread[..., 1:],
            known(np.concatenate((by_analogs, by_days), -1)).std(-1),
            np.array([recent.unrest, *changes, 0 * times + typical.step_change]).T[:, None],
            np.abs(mean_day - above_mean_day)[:, None] @ LONG_MEMORY,
        )
        rises = recent.rises - days.habitual_rise()[:, None]
        rise = known(rises / np.maximum(typical.rises, np.exp(-recent.before / 2)[:, None]))
        surge = ((rise.max(1) - SURGE_FROM) / (SURGE_FULL - SURGE_FROM)).clip(0, 1)
        return cls(
            base,
            inputs,
            signs,
            share,
            typical,
            recent,
            last_hour,
            surge[:, None] * np.isfinite(base) * (1 - share),
        )

    def middle(self, weights: Floats) -> Floats:
        """The level by the `weights` of each step, kept near what some feature says."""
        inputs = self.inputs[..., GATES * GATED :]
        reach = OVERSHOOT * self.typical.step_change
        change = np.vecdot(self.inputs, weights)
        return np.asarray(self.base + change.clip(inputs.min(-1) - reach, inputs.max(-1) + reach))

    def doubts(self, middle: Floats) -> Floats:
        above, count = middle - self.recent.hour[:, None], np.expm1(middle.clip(0, 40))
        poisson = np.sqrt(count) / (count + 1)
        steady = self.typical.step_change * np.exp(self.typical.level - middle).clip(0, MOST_STEADY)
        own = (
            poisson,
            steady,
            np.maximum(above, 0),
            np.maximum(-above, 0),
            np.abs(middle - self.base),
        )
        doubts = _columns(middle.shape[1], self.signs, *own)
        return np.asarray(doubts * (1 - self.habit[..., None] * SETTLED_BY_HABIT))


def _columns(steps: int, *parts: Floats) -> Floats:
    """Join arrays of [origin, step or 1] and [origin, step or 1, columns]. NaN becomes 0."""
    blocks = [part if part.ndim == 3 else part[..., None] for part in parts]
    joined = np.empty((len(parts[0]), steps, sum(block.shape[2] for block in blocks)))
    at = 0
    for block in blocks:
        joined[..., at : at + block.shape[2]] = block
        at += block.shape[2]
    joined[np.isnan(joined)] = 0
    return joined
