"""Add up statistics, for when several pages, or several sites, come to be counted as one."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.keys import pack, unpack
from pagecast_models.core.table import Column
from pagecast_models.core.units import HOUR_S, WINDOW_S
from pagecast_models.stats.forward_decay import HALF_LIVES
from pagecast_models.stats.half_lives import TINY
from pagecast_models.stats.pages import ALL_ROWS, Pages
from pagecast_models.stats.presence import Presence
from pagecast_models.stats.recent import MinuteViews, RecentViews
from pagecast_models.stats.series import GAP, SeriesHistory
from pagecast_models.stats.site import SiteStats
from pagecast_models.stats.trails import page_id
from pagecast_models.stats.transitions import Transitions

LEAST_SEEN = 0.25  # a sum is a gap if the series that saw it usually make up less of it than this
# How the pages' columns combine, other than by adding.
_COMBINED = {"windows": np.maximum, "last_seen": np.maximum, "first_seen": np.minimum}


def merged_stats(parts: Sequence[SiteStats], rename: Callable[[str], str]) -> SiteStats:
    """The sum of some sites' counts, under new names for their pages. It uses up `parts`.

    They must have been counted up to the same time. What cannot be added is the first one's.
    """
    viewed_until = [part.time - WINDOW_S * part.silent for part in parts]
    first, windows = parts[0], max(part.windows for part in parts)
    silent = min(part.silent for part in parts)
    for part, until in zip(parts, viewed_until, strict=True):
        part.decay((max(viewed_until) - until) // WINDOW_S)
        shift_s = WINDOW_S * (windows - part.windows)
        part.pages.first_seen += shift_s
        part.pages.last_seen += shift_s
        _renumber_windows(part, windows)

    names = [rename(name) for part in parts for name in part.pages.names]
    ids = np.fromiter(map(page_id, names), np.uint64, len(names))
    ids, rows, place = np.unique(ids, return_index=True, return_inverse=True)
    places = np.split(place, np.cumsum([len(part.pages) for part in parts])[:-1])
    pages = _pages([part.pages for part in parts], place, [names[row] for row in rows], ids)
    risen = first.rises.risen
    return replace(
        first,
        in_outage=all(part.in_outage for part in parts),
        pages=pages,
        transitions=_transitions(parts, places),
        presence=_presence(parts, places),
        recent=_recent(parts, [ids[place] for place in places]),
        rises=replace(first.rises, risen=risen[np.isin(risen.ids, ids)]),
        clicks=sum(part.clicks for part in parts),
        totals=np.sum([part.totals for part in parts], 0),
        windows=windows,
        silent=silent,
    )


def _renumber_windows(stats: SiteStats, windows: int) -> None:
    """Keep the counts as they are now, but call the latest window by another number."""
    for counts, decay in (
        (stats.pages.counts, ALL_ROWS),
        (stats.transitions.counts, HALF_LIVES),
        (stats.totals, HALF_LIVES),
    ):
        counts *= decay.left(stats.windows) / decay.left(windows)
    stats.windows = stats.pages.now = windows


def _pages(parts: Sequence[Pages], place: Ints, names: list[str], ids: Ids) -> Pages:
    order = place.argsort(kind="stable")
    starts, columns = place[order].searchsorted(np.arange(len(ids))), {}
    for name in {field.name for field in fields(Pages)} - {"names", "ids", "now"}:
        column = np.concatenate([getattr(part, name) for part in parts], -1)
        combine = _COMBINED.get(name, np.add)
        columns[name] = combine.reduceat(column.take(order, -1), starts, -1, column.dtype)
    return Pages(names=names, ids=ids, now=parts[0].now, **columns)


def _transitions(parts: Sequence[SiteStats], places: Sequence[Ints]) -> Transitions:
    keys, counts = [], []
    for part, place in zip(parts, places, strict=True):
        target, source = unpack(part.transitions.keys)
        keys.append(pack(place[target], place[source]))
        counts.append(part.transitions.counts.T)
    united, totals = _summed(keys, counts)
    return Transitions(united, totals.T.copy())


def _presence(parts: Sequence[SiteStats], places: Sequence[Ints]) -> Presence:
    rows = [unpack(part.presence.keys) for part in parts]
    keys = [pack(place[page], slot) for place, (page, slot) in zip(places, rows, strict=True)]
    return Presence(*_summed(keys, [part.presence.sessions for part in parts]))


def _recent(parts: Sequence[SiteStats], new_ids: Sequence[Ids]) -> RecentViews:
    minutes = []
    for ago in range(max(len(part.recent) for part in parts), 0, -1):
        ids, views = [np.zeros(0, np.uint64)], [np.zeros(0, np.int64)]
        for part, new in zip(parts, new_ids, strict=True):
            if ago <= len(part.recent) and not part.in_outage:
                at, known = part.pages.find((minute := part.recent.minutes[-ago]).pages)
                ids.append(new[at])
                views.append(minute.views[known])
        minutes.append(MinuteViews(*_summed(ids, views)))
    return RecentViews(minutes)


def _summed(keys: Sequence[Column], values: Sequence[Column]) -> tuple[Column, Column]:
    """The distinct keys, in order, and the sum of each one's rows."""
    united, place = np.unique(np.concatenate(keys), return_inverse=True)
    rows = np.concatenate(values)
    totals = np.zeros((len(united), *rows.shape[1:]), rows.dtype)
    np.add.at(totals, place, rows)
    return united, totals


def summed_history(parts: Sequence[SeriesHistory]) -> SeriesHistory:
    """A small series' gap leaves the sum known, and a large one's does not."""
    if not (parts := [part for part in parts if part.end]):
        return SeriesHistory()
    whole = SeriesHistory(max(part.end for part in parts))
    start, end = min(part.start for part in parts), whole.hours_end
    minutes_start = end - WINDOW_S * max(len(part.minutes) for part in parts)
    hours = np.array([part.counts(start, end, HOUR_S) for part in parts])
    minutes = np.array([part.counts(minutes_start, whole.end) for part in parts])
    rates = np.nansum(minutes, 1) / np.maximum(np.isfinite(minutes).sum(1), 1) + TINY

    def total(counts: Floats) -> Ints:
        seen = rates @ np.isfinite(counts) >= LEAST_SEEN * rates.sum()
        return np.where(seen, np.nansum(counts, 0), GAP).astype(np.int64)

    whole.hours = total(hours)
    whole.minutes, open_minutes = np.split(total(minutes), [(end - minutes_start) // WINDOW_S])
    whole.open = open_minutes.tolist()
    return whole
