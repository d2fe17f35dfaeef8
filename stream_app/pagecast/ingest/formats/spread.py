"""Traffic counted by the hour, or any other step, as traffic by the minute."""

import numpy as np

from pagecast.errors import PagecastError
from pagecast.events import Kind
from pagecast.ingest.parsed import Parsed, Reason
from pagecast_models.core.arrays import Floats, Ints

LONGEST_STEP_MINUTES = 1440
MAX_YEARS = 10
REGULAR_SHARE = 0.75  # of the gaps must be multiples of a step
LONGEST_GAP_STEPS = 1.5  # a day may have 23 or 25 hours; a much longer gap is missing rows


def spread(name: str, table: Parsed) -> tuple[Parsed, Ints]:
    """A sorted table with a row for each minute of each count, and the row that each came from.

    Left in its first minute, an hour's count would look like a burst and then an outage.
    """
    minutes, counts = np.ones(len(table), np.int64), table.kind == Kind.TRAFFIC
    for site in set(table.site[counts].tolist()):
        own = counts & (table.site == site)
        minutes[own] = _lengths(table.time[own])
    if minutes.max(initial=1) == 1:
        return table, np.arange(len(table))
    if minutes.sum() > MAX_YEARS * 366 * 1440:
        raise PagecastError(f"{name}: it holds over {MAX_YEARS} years of traffic; drop the oldest")

    origin = np.repeat(np.arange(len(table)), minutes)
    parts, length = table[origin], minutes[origin]
    minute = np.arange(len(origin)) - (minutes.cumsum() - minutes)[origin]
    parts.time = np.where(length > 1, (np.round(parts.time / 60) + minute) * 60, parts.time)
    parts.amount = parts.amount * (minute + 1) // length - parts.amount * minute // length
    parts.kind[minute > 0], parts.reason[minute > 0] = Kind.NOISE, Reason.CONTINUED
    order = np.argsort(parts.time, kind="stable")
    return parts[order], origin[order]


def _lengths(times: Floats) -> Ints:
    """How many minutes each row covers. The step is the commonest gap between rows."""
    starts, row = np.unique(np.round(times / 60).astype(np.int64), return_inverse=True)
    gaps = np.diff(starts)
    values, often = np.unique(gaps, return_counts=True)
    step = int(values[often.argmax()]) if len(gaps) else 1
    if not 1 < step <= LONGEST_STEP_MINUTES or np.mean(gaps % step == 0) < REGULAR_SHARE:
        return np.ones(len(times), np.int64)
    return np.append(np.where(gaps < LONGEST_GAP_STEPS * step, gaps, step), step)[row]
