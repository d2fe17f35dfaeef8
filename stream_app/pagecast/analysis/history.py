"""Events as one series of counts by the hour, or by the day, on the site's clock."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import numpy as np

from pagecast.analysis.gaps import request_gaps, runs, upload_gaps
from pagecast.errors import PagecastError
from pagecast.events import Batch, Events, Kind, Lines, is_upload
from pagecast.support.wall_clock import is_weekend, local_seconds
from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S

STRAY_S = 366 * DAY_S  # a gap this long separates the history from wrongly dated rows
MAX_TITLES = 1_000_000  # the last that were read
NAMED_GAPS = 5  # the longest


@dataclass(frozen=True)
class CountHistory:
    site: str
    unit: str  # uploads or requests
    zone: str
    total: int
    step_s: int  # an hour; a day if the events have dates but no times
    starts: Ints  # of consecutive steps, in seconds on the site's clock
    counts: Floats  # NaN in a gap
    title_times: Ints
    titles: list[str]
    notes: list[str]

    @property
    def weekend(self) -> Bools:
        return is_weekend(self.starts)

    @property
    def step(self) -> str:
        return "hour" if self.step_s == HOUR_S else "day"

    @property
    def rate(self) -> str:
        """The unit of `counts`, for an axis."""
        return f"{self.unit} per {self.step}"

    def when(self, start: int) -> str:
        """A step's start, as precisely as it is known."""
        return _when(start, self.step_s)


@dataclass
class _Stream:
    minutes: Counter[int] = field(default_factory=Counter)
    titles: deque[tuple[float, str]] = field(default_factory=lambda: deque(maxlen=MAX_TITLES))

    def add(self, events: Events) -> None:
        starts, index = np.unique(events.time // WINDOW_S * WINDOW_S, return_inverse=True)
        totals = np.bincount(index, events.amount).astype(np.int64)
        self.minutes.update(dict(zip(starts.astype(int).tolist(), totals.tolist(), strict=True)))
        titled = events[(events.title != "") & (events.amount > 0)]
        self.titles += zip(titled.time.tolist(), titled.title.tolist(), strict=True)


def collect(batches: Iterable[Batch], site: str | None, zone: ZoneInfo | None) -> CountHistory:
    """The uploads of `site`, or of the busiest one; its requests if there are no uploads."""
    streams: dict[tuple[str, str], _Stream] = defaultdict(_Stream)
    lines, updates, sites = Lines(), 0, set()
    for batch in batches:
        lines.add(batch.lines)
        events = batch.events
        for name in set(events.site.tolist()):
            sites.add(name)
            if site in (None, name):
                own = events[events.site == name]
                updates += int(own.amount[own.kind == Kind.UPDATE].sum())
                kinds = {"uploads": own.kind == Kind.UPLOAD, "requests": ~is_upload(own.kind)}
                for unit, rows in kinds.items():
                    if rows.any():
                        streams[unit, name].add(own[rows])

    reasons = sorted(lines.skipped.keys() - {"header", "blank"})
    skipped = ", ".join(f"{lines.skipped[reason]:,} {reason}" for reason in reasons)
    if not streams:
        if site and sites:
            raise PagecastError(f"no events of site {site!r}; the file has {sorted(sites)[:5]}")
        raise PagecastError(
            f"no uploads or requests in {lines.read:,} lines (skipped: {skipped or 'none'}); "
            "analyze takes JSON events, or a CSV file with a time column"
        )
    unit, name = max(streams, key=lambda key: (key[0] == "uploads", streams[key].minutes.total()))
    notes = []
    if skipped and unit == "uploads":
        notes.append(f"Lines skipped: {skipped}.")
    if updates:
        notes.append(f"Updates to existing pages are left out: {updates:,}.")
    if len(sites) > 1 and not site:
        notes.append(f"Of {len(sites):,} sites this is {name}; --site chooses another.")
    return _counted(name, unit, streams[unit, name], zone, notes)


def _counted(
    site: str, unit: str, stream: _Stream, zone: ZoneInfo | None, notes: list[str]
) -> CountHistory:
    rows = np.array(sorted(stream.minutes.items()))
    stretches = np.split(rows, np.flatnonzero(np.diff(rows[:, 0]) > STRAY_S) + 1)
    minutes, totals = max(stretches, key=len).T
    if strays := int(rows[:, 1].sum() - totals.sum()):
        notes.append(f"Left out as dated more than a year from the rest: {strays:,} {unit}.")

    local = local_seconds(minutes, zone)
    step_s = DAY_S if len(local) > 1 and not np.any(np.diff(local) % DAY_S) else HOUR_S
    first = int(local.min()) // step_s
    counts = np.bincount(local // step_s - first, totals).astype(float)
    starts = (first + np.arange(len(counts))) * step_s
    if step_s == DAY_S:
        notes.append("The rows have no times of day, so the history is studied by the day.")
    if unit == "uploads" or step_s == DAY_S:
        counts[upload_gaps(counts, step_s)] = np.nan
    else:
        in_outage = local_seconds(request_gaps(minutes, totals), zone) // HOUR_S - first
        seen = 1 - np.bincount(in_outage, minlength=len(counts)) * WINDOW_S / HOUR_S
        if row_s := min(int(np.gcd.reduce(np.diff(minutes))), HOUR_S):
            begins, ends = local_seconds(minutes[[0, -1]] + [0, row_s], zone)
            seen[0] -= begins % HOUR_S / HOUR_S
            seen[-1] -= -ends % HOUR_S / HOUR_S
        counts = np.where(seen >= 0.5, counts / np.maximum(seen, 0.5), np.nan)
        if (seen < 1).any():
            notes.append(
                f"Hours cut short by an outage or the file's ends: {np.sum(seen < 0.5):,} left "
                f"out, {np.sum((seen >= 0.5) & (seen < 1)):,} scaled up."
            )
    notes += _describe_gaps(starts, counts, step_s)

    titled = sorted(row for row in stream.titles if minutes[0] <= row[0] < minutes[-1] + WINDOW_S)
    title_times = local_seconds(np.array([time for time, _ in titled]), zone)
    titles, total = [title for _, title in titled], int(totals.sum())
    return CountHistory(
        site, unit, str(zone or "UTC"), total, step_s, starts, counts, title_times, titles, notes
    )


def _describe_gaps(starts: Ints, counts: Floats, step_s: int) -> list[str]:
    gaps = [run for run in runs(np.isnan(counts)) if (run.stop - run.start) * step_s >= DAY_S]
    longest = sorted(gaps, key=lambda run: run.start - run.stop)[:NAMED_GAPS]
    named = [" to ".join(_when(start, step_s) for start in starts[run][[0, -1]]) for run in longest]
    if more := len(gaps) - len(longest):
        named.append(f"and {more:,} shorter ones")
    return [f"Gaps in the history, which are left out: {', '.join(named)}."] if gaps else []


def _when(start: int, step_s: int) -> str:
    moment = np.datetime64(int(start), "s")
    return str(np.datetime_as_string(moment, "m" if step_s < DAY_S else "D")).replace("T", " ")
