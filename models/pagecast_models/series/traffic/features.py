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
from pagecast_models.series.traffic.reference import HOUR, Reference, unrest_of

LAST_STEP, LAST_HOUR = through(STEP), through(HOUR)
WINDOWS = [through(minutes) for minutes in (1, 3, 10, 30, 60, 120, 360)]
BREAK_JUMPS = 12  # a jump of this many times the typical one is a break
FRESH_MINUTES = 10  # the age at which a break counts as half new, half old
SHORT_MEMORY, LONG_MEMORY = memory(20), memory(90)

# The features in order, each with the weight that it has until something is learned.
PRIOR = {
    **{f"last {AGES[window]} minutes": 0.0 for window in WINDOWS},
    "median of 11 minutes": 0.1,
    "median of 30 minutes": 0.1,
    "lower quartile of the hour": 0,
    "analogs of the last minutes": 0.2,
    "analogs of the last hour": 0.1,
    "days like the last minutes": 0.1,
    "days like the last hour": 0.1,
    "days like today": 0.05,
    "median day's change": 0,
    "median week's change": 0,
    "median day, at today's level": 0,
    "smooth mean day, at the present level": 0,
    "mean day, at today's level": 0,
    "hourly pattern": 0,
    "distance from the mean day": 0,
    "the same, of the last 15 minutes": 0,
    "the same, of the last 6 hours": 0,
    "new break upwards": 0,
    "new break downwards": 0,
    "old break": 0,
}
GATES = 2  # every feature comes again times each gate, so that weights may differ by regime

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
    "distance from the last hour": 0.05,
    "Poisson noise": 0.3,
}


@dataclass(frozen=True)
class Features:
    base: Floats  # [origin, step]: the level that the features are relative to; NaN in an outage
    inputs: Floats  # [origin, step, feature]
    doubts: Floats  # [origin, step, term]
    highest: Floats  # [origin]: the level of the busiest stretch of five minutes or more
    break_size: Floats  # [origin]; 0 if there is no break
    break_age: Ints  # minutes
    segments: Floats

    @classmethod
    def of(cls, reference: Reference, origins: Ints, ahead: Ints) -> Self:
        """`origins` are indices into `reference.levels`, and `ahead` are steps, from 0."""
        levels, calendar = reference.levels, reference.calendar
        segments, since = levels.before(origins)
        times = levels.start + WINDOW_S * origins
        days = EarlierDays.of(levels, origins, ahead, calendar)
        analogs = reference.analogs.forecast(keys_of(segments, calendar.wall(times)), ahead)
        highest = np.fmax(np.fmax.reduce(segments[:, LAST_STEP + 1 :], 1), since[:, LAST_STEP])
        similar = days.similar(segments, since)
        unrest, offset = unrest_of(segments, since)
        minutes = levels.before(origins, np.arange(HOUR + 1))[0]
        steps = levels.before(origins, np.arange(0, HOUR + 1, STEP))[0]
        changes = [mean(np.abs(np.diff(recent))) for recent in (minutes[:, : HOUR // 2], steps)]

        # What came before a break says little of what follows: the level since then stands in.
        newest, size = _find_break(segments, since, reference.jumps)
        age, after = AGES[newest], np.take_along_axis(since, newest[:, None], 1)
        old = (age[:, None] < AGES) | np.isnan(segments)
        since = np.where(age[:, None] < AGES, after, since)
        base = since[:, LAST_STEP, None] + 0 * segments[:, :1]
        today, since = np.where(old, after, segments) - base, since - base
        minutes = np.where(np.arange(HOUR) < age[:, None], known(minutes, base), after) - base
        fresh = 1 / (1 + age / FRESH_MINUTES)

        near_analogs, near_days = analogs.change + since[:, None, :1], similar.change
        opinions = np.concatenate((near_analogs, near_days + since[:, None, CARRY_ON_FROM]), -1)
        mean_day = today - mean(days.segments, days.weights, axis=1)
        median_day = (today - median(days.segments, axis=1))[:, LAST_STEP : through(180) + 1]
        _, mean_sequel, smooth_sequel = mean(days.sequels, days.weights[..., None], 1).swapaxes(
            0, 1
        )
        step_changes = days.changes(LAST_STEP)
        at_minute = (times // WINDOW_S)[:, None] + STEP * np.append(-1, ahead)
        hourly = reference.hourly[at_minute % HOUR]
        away = since + base - mean(days.since, days.weights, axis=1)
        hour_away = away[:, LAST_HOUR, None]
        away = np.column_stack((-hour_away, away[:, [through(15), through(360)]] - hour_away))
        away = away.clip(-reference.hour_change, reference.hour_change) * (size == 0)[:, None]

        inputs = _columns(
            len(ahead),
            since[:, None, WINDOWS],
            np.sort(minutes[:, :11])[:, 5:6],
            np.sort(minutes[:, :31])[:, 15:16],
            np.sort(minutes)[:, 15:16],
            opinions,
            median(step_changes[:, :7], axis=1),
            median(step_changes[:, days.weekly], axis=1) if len(days.weekly) else 0 * base,
            median(days.sequels[:, :, 1], axis=1) + median(median_day)[:, None],
            smooth_sequel + mean(mean_day, SHORT_MEMORY)[:, None],
            mean_sequel + mean(mean_day, LONG_MEMORY)[:, None],
            hourly[:, 1:] - hourly[:, :1],
            away[:, None],
            np.column_stack((np.maximum(size, 0) * fresh, np.minimum(size, 0) * fresh))[:, None],
            (size * (1 - fresh))[:, None],
        )
        gates = (
            (unrest - reference.unrest) / (unrest + reference.unrest),
            0.7 * np.tanh(offset / (4 * reference.offset)),
        )
        busiest = base + since[:, LAST_STEP:].max(1, keepdims=True).clip(0, None) * (base < 1)
        doubts = _columns(
            len(ahead),
            analogs.spread,
            similar.spread[..., 1:],
            known(opinions).std(-1),
            np.column_stack((unrest, *changes, np.full(len(age), reference.step_change)))[:, None],
            np.abs(offset)[:, None],
            np.sqrt(np.expm1(busiest)) / np.exp(busiest),
        )
        inputs = np.concatenate((inputs, *(inputs * known(g)[:, None, None] for g in gates)), -1)
        return cls(base + 0 * ahead, inputs, doubts, highest, size, age, segments)


def _find_break(segments: Floats, since: Floats, typical: Floats) -> tuple[Ints, Floats]:
    """The oldest segment since the latest abrupt change of level, and that change's size.

    Without a break they are the oldest segment of all, and 0.
    """
    jumps = since[:, :-1] - segments[:, 1:]
    poisson = np.exp(-np.maximum(since[:, :-1], segments[:, 1:]) / 2) * np.sqrt(STEP / AGES[:-1])
    broken = np.abs(jumps) > BREAK_JUMPS * np.maximum(typical, poisson)
    found = broken.any(1)
    newest = np.where(found, broken.argmax(1), len(AGES) - 1)
    before = np.minimum(newest[:, None] + 2, len(AGES) - 1)  # the one between is partly of each
    size = np.take_along_axis(since, newest[:, None], 1) - np.take_along_axis(segments, before, 1)
    return newest, known(size[:, 0]) * found


def _columns(steps: int, *parts: Floats) -> Floats:
    """Join arrays of [origin, step or 1] and [origin, step or 1, columns]. NaN becomes 0."""
    blocks = [part if part.ndim == 3 else part[..., None] for part in parts]
    joined = np.empty((len(parts[0]), steps, sum(block.shape[2] for block in blocks)))
    at = 0
    for block in blocks:
        joined[..., at : at + block.shape[2]] = block
        at += block.shape[2]
    return known(joined)
