"""The inputs of the traffic regressions, for any number of origins at once.

An *origin* is the minute from which a forecast is made. Features are levels (see `levels.py`)
relative to the last five minutes, so that zero weights forecast no change.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from pagecast_models.core.arrays import Ints
from pagecast_models.core.averages import known, median
from pagecast_models.core.units import WINDOW_S
from pagecast_models.series.traffic.analogs import keys_of
from pagecast_models.series.traffic.days import CARRY_ON_FROM, EarlierDays
from pagecast_models.series.traffic.levels import STEP, Logs, memory, through
from pagecast_models.series.traffic.recent import LAST_HOUR, LAST_STEP, Recent, Today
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
    # Those above come again times each measure of the regime, so that their weights may differ.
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
# On a quiet site the last five minutes say little, and longer windows take their place.
QUIET_PRIOR = {
    "last 30 minutes": 0.15,
    "last hour": 0.2,
    "last 2 hours": 0.3,
    "analogs of the last hour": 0.1,
    "days like today": 0.05,
    "mean day, at today's level": 0.1,
}
INTERACTED, REGIMES = 9, 2

OVERSHOOT = 1  # typical changes from step to step, beyond the highest or lowest feature
OFFSET_REGIME, OFFSET_REGIME_FULL = (
    0.7,
    4,
)  # its size, and the typical offsets at which it levels off
HABIT_WEIGHT = np.float32(0.85)  # of earlier days, where they agree on a peak
SHORT_MEMORY, LONG_MEMORY = memory(20), memory(90)


@dataclass(frozen=True)
class Features:
    """Arrays are [origin, step]."""

    base: Logs  # the level that the features are relative to; NaN in an outage
    inputs: Logs  # [feature, origin, step]
    signs: dict[str, Logs]  # of doubt; see `doubts.py`
    habit: Logs  # the weight of a peak that earlier days agree on
    rise: Logs  # of the last two minutes, beyond the habit of other days, in typical rises
    typical: Typical
    recent: Recent

    @classmethod
    def of(cls, reference: Reference, origins: Ints, ahead: Ints) -> Self:
        """`origins` are indices into `reference.levels`, and `ahead` are steps, from 0."""
        levels, calendar, typical = reference.levels, reference.calendar, reference.typical
        times, recent = levels.start + WINDOW_S * origins, Recent.of(levels, origins)
        today = Today.of(recent, typical.jumps, float(typical.rises[1]))
        days = EarlierDays.of(levels, origins, ahead, calendar)
        analogs = reference.analogs.forecast(keys_of(recent.segments, calendar.wall(times)), ahead)
        similar = days.similar(recent.segments, recent.since)
        by_analogs = analogs.change + today.since[:, :1, None]
        by_days = similar.change + today.since.take(CARRY_ON_FROM, axis=1)[..., None]
        seasonal, misfit = _seasonal(today, days, typical)
        minutes = times[:, None] // WINDOW_S % HOUR + STEP * np.concatenate(((-1,), ahead))
        hourly = reference.hourly.take(minutes, mode="wrap")
        named = {
            **_lately(today),
            **seasonal,
            "hourly pattern": hourly[:, 1:] - hourly[:, :1],
            "analogs of the last minutes": by_analogs[:, 0],
            "analogs of the last hour": by_analogs[:, 1],
            "days like the last minutes": by_days[:, 0],
            "days like the last hour": by_days[:, 1],
            "days like today": by_days[:, 2],
        }
        signs = {
            "spread of the analogs of the last minutes": analogs.spread[:, 0],
            "spread of the analogs of the last hour": analogs.spread[:, 1],
            "spread of the days like the last hour": similar.spread[:, 1],
            "spread of the days like today": similar.spread[:, 2],
            "disagreement of the forecasts": _disagreement(by_analogs, by_days),
            "misfit of the mean day": misfit,
        }

        # A sharp peak, daily or weekly, is too rare for a regression to learn: it is overruled.
        peak = days.appointment()
        habit = HABIT_WEIGHT * np.isfinite(peak)
        base = today.base + habit * known(peak + today.since[:, through(15), None])
        inputs = columns(named, PRIOR, base.shape) * (1 - habit)
        regimes = known(np.array(_regimes(recent, typical), np.float32))[..., None]
        inputs = np.concatenate((*(inputs[:INTERACTED] * regime for regime in regimes), inputs))
        rise = _rise(recent, days, typical)[:, None] * np.isfinite(base) * (1 - habit)
        return cls(base, inputs, signs, habit, rise, typical, recent)

    def middle(self, weights: Logs) -> Logs:
        """The level by the `weights` of each step, kept near what some feature says."""
        inputs, reach = self.inputs[REGIMES * INTERACTED :], OVERSHOOT * self.typical.step_change
        change = weighed(self.inputs, weights)
        return np.asarray(self.base + change.clip(inputs.min(0) - reach, inputs.max(0) + reach))


def _lately(today: Today) -> dict[str, Logs]:
    windows = {"minute": 1, "3 minutes": 3, "10 minutes": 10, "30 minutes": 30, "hour": HOUR}
    windows["2 hours"] = 2 * HOUR
    return {
        **{f"last {name}": today.since[:, through(size), None] for name, size in windows.items()},
        "median of 11 minutes": np.sort(today.minutes[:, :11])[:, 5:6],
        "median of 30 minutes": np.sort(today.minutes[:, :31])[:, 15:16],
        "lower quartile of the hour": np.sort(today.minutes)[:, 15:16],
    }


def _seasonal(today: Today, days: EarlierDays, typical: Typical) -> tuple[dict[str, Logs], Logs]:
    """Features from the mean and the median day; and how badly the mean day has fitted today."""
    segments, since, sequels = days.means()
    above = today.segments - segments
    lately, all_day = above[:, None] @ SHORT_MEMORY, above[:, None] @ LONG_MEMORY
    hours = slice(LAST_STEP, through(180) + 1)
    above_median = today.segments[:, hours] - median(days.segments[:, hours])
    median_day = median(days.sequels[:, 1]) + median(above_median)[:, None]

    away = today.since + today.base - since
    hour = away[:, LAST_HOUR, None]
    away = np.concatenate((-hour, away[:, [through(15), through(360)]] - hour), 1)
    away = away.clip(-typical.hour_change, typical.hour_change) * today.unbroken
    features = {
        "median day, at today's level": median_day,
        "mean day, at today's level": sequels[:, 1] + all_day,
        "smooth mean day, at the present level": sequels[:, 2] + lately,
        "median day's change": median(days.changes(LAST_STEP)[..., :7]),
        "distance from the mean day": away[:, :1],
        "the same, of the last 15 minutes": away[:, 1:2],
        "the same, of the last 6 hours": away[:, 2:],
    }
    return features, np.abs(above - all_day)[:, None] @ LONG_MEMORY


def _disagreement(*opinions: Logs) -> Logs:
    """The standard deviation over the sources of all [origin, source, step]."""
    sources = known(np.concatenate([one.swapaxes(0, 1) for one in opinions]))
    sources -= sources.sum(0) / len(sources)
    return np.asarray(np.sqrt(np.square(sources).sum(0) / len(sources)))


def _regimes(recent: Recent, typical: Typical) -> tuple[Logs, Logs]:
    """How much more restless than usual the last minutes were, and how far above their hour."""
    restless = (recent.unrest - typical.unrest) / (recent.unrest + typical.unrest)
    return restless, OFFSET_REGIME * np.tanh(recent.offset / (OFFSET_REGIME_FULL * typical.offset))


def _rise(recent: Recent, days: EarlierDays, typical: Typical) -> Logs:
    rises = recent.rises - days.habitual_rise()[:, None]
    poisson = np.exp(-recent.before / 2)[:, None]
    return np.asarray(known(rises / np.maximum(typical.rises, poisson)).max(1))


def columns(values: dict[str, Logs], names: Collection[str], shape: tuple[int, ...]) -> Logs:
    """Stack the values in the order of `names`, each broadcast to `shape`. NaN becomes 0."""
    stacked = np.empty((len(names), *shape), np.float32)
    for at, name in enumerate(names):
        stacked[at] = values[name]
    stacked[np.isnan(stacked)] = 0
    return stacked


def weighed(terms: Logs, weights: Logs) -> Logs:
    """The sum of [term, origin, step] by weights of [term, step]."""
    return np.asarray((terms * weights[:, None]).sum(0))
