"""Events as one series of hourly counts on the site's clock."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import numpy as np

from pagecast.errors import PagecastError
from pagecast.events import Batch, Events, Kind, Lines
from pagecast.support.wall_clock import is_weekend, local_seconds
from pagecast_models.core.arrays import Bools, Floats, Ints
from pagecast_models.core.units import DAY_S, HOUR_S, WINDOW_S
from pagecast_models.stats.outage import OutageDetector

STRAY_S = 366 * DAY_S  # a gap this long separates the history from wrongly dated rows
MAX_TITLES = 1_000_000  # the last that were read


@dataclass(frozen=True)
class HourlyHistory:
    site: str
    unit: str  # uploads or requests
    zone: str
    total: int
    hours: Ints  # consecutive, in seconds on the site's clock
    counts: Floats  # NaN in an outage
    title_times: Ints
    titles: list[str]
    notes: list[str]

    @property
    def weekend(self) -> Bools:
        return is_weekend(self.hours)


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


def collect(batches: Iterable[Batch], site: str | None, zone: ZoneInfo | None) -> HourlyHistory:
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
                kinds = {"uploads": own.kind == Kind.UPLOAD, "requests": own.kind < Kind.UPLOAD}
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
    return _hourly(name, unit, streams[unit, name], zone, notes)


def _hourly(
    site: str, unit: str, stream: _Stream, zone: ZoneInfo | None, notes: list[str]
) -> HourlyHistory:
    rows = np.array(sorted(stream.minutes.items()))
    stretches = np.split(rows, np.flatnonzero(np.diff(rows[:, 0]) > STRAY_S) + 1)
    minutes, totals = max(stretches, key=len).T
    if strays := int(rows[:, 1].sum() - totals.sum()):
        notes.append(f"Left out as dated more than a year from the rest: {strays:,} {unit}.")

    local = local_seconds(minutes, zone) // HOUR_S
    first = int(local.min())
    counts = np.bincount(local - first, totals).astype(float)
    if unit == "requests":
        in_outage = local_seconds(_outages(minutes, totals), zone) // HOUR_S - first
        seen = 1 - np.bincount(in_outage, minlength=len(counts)) * WINDOW_S / HOUR_S
        if step_s := min(int(np.gcd.reduce(np.diff(minutes))), HOUR_S):
            begins, ends = local_seconds(minutes[[0, -1]] + [0, step_s], zone)
            seen[0] -= begins % HOUR_S / HOUR_S
            seen[-1] -= -ends % HOUR_S / HOUR_S
        counts = np.where(seen >= 0.5, counts / np.maximum(seen, 0.5), np.nan)
        if (seen < 1).any():
            notes.append(
                f"Hours cut short by an outage or the file's ends: {np.sum(seen < 0.5):,} left "
                f"out, {np.sum((seen >= 0.5) & (seen < 1)):,} scaled up."
            )

    titled = sorted(row for row in stream.titles if minutes[0] <= row[0] < minutes[-1] + WINDOW_S)
    title_times = local_seconds(np.array([time for time, _ in titled]), zone)
    hours, titles = (first + np.arange(len(counts))) * HOUR_S, [title for _, title in titled]
    return HourlyHistory(
        site, unit, str(zone or "UTC"), int(totals.sum()), hours, counts, title_times, titles, notes
    )


def _outages(minutes: Ints, totals: Ints) -> Ints:
    """The minutes of each silence that the engine would take for a dead feed."""
    detector = OutageDetector()
    busy = minutes[totals > 0].tolist()
    in_outage: list[int] = []
    for minute, total, resumed in zip(busy, totals[totals > 0].tolist(), busy[1:], strict=False):
        detector.observe(minute, total)
        silence = range(minute + WINDOW_S, resumed, WINDOW_S)
        if any(detector.observe(start, 0) for start in silence):
            in_outage += silence
    return np.array(in_outage, np.int64)
