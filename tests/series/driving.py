"""Drive a Series with simulated counts."""

from datetime import UTC, datetime

import numpy as np

from pagecast.engine.messages import Counts
from pagecast.engine.outputs.protocol import Span
from pagecast.engine.outputs.series import Series
from pagecast.engine.outputs.series_table import SERIES
from pagecast.settings import Settings

HOUR, DAY = 3600, 86_400
STEP_S = {"uploads": 3600, "traffic": 300}
MONDAY = int(datetime(2026, 6, 1, tzinfo=UTC).timestamp())


def at(*fields):
    return int(datetime(*fields, tzinfo=UTC).timestamp())


def by_minute(totals, start=MONDAY, step_s=HOUR, seed=0):
    """Scatter each step's total over its minutes."""
    size = step_s // 60
    minutes = np.random.default_rng(seed).multinomial(np.asarray(totals, int), [1 / size] * size)
    rows = enumerate(minutes.ravel().tolist())
    return {start + 60 * i: count for i, count in rows if count or not i}


def run(totals, kind="uploads", start=MONDAY, on=None, **settings):
    """`records[i]` is made after `totals[i]`, so its first step forecasts `totals[i + 1]`."""
    step_s = STEP_S[kind]
    series = on or Series(kind)
    counts, end = by_minute(totals, start, step_s), start + len(totals) * step_s
    return advance(series, counts, end, Settings(**settings))


def advance(series, counts, end, settings, updates=None, **facts):
    named = {SERIES[series.name].count: counts, "updates": updates or {}}
    return series.advance(Span("site", end, Counts(named), **facts), settings)


def ahead(records, field="mean", step=0):
    return np.array([getattr(record.steps[step], field) for record in records])


def made_at(records, time):
    return next(record for record in records if record.time.timestamp() == time)


def office(days, busy=60, idle=0):
    """Hourly rates from a Monday: `busy` on weekdays from 09:00 to 17:00."""
    hours = np.arange(24 * days)
    return np.where((hours // 24 % 7 < 5) & (hours % 24 >= 9) & (hours % 24 < 17), busy, idle)


def wave(days, mean=100, per_day=24):
    return mean * (1 + 0.6 * np.sin(np.arange(days * per_day) * 2 * np.pi / per_day))


def poisson(rates, seed=0):
    return np.random.default_rng(seed).poisson(rates)


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))
