"""One stream within a tracker: its open windows and its sessions."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from pagecast.cache_status import CacheStatus
from pagecast.engine.messages import (
    LATEST_S,
    Amendment,
    Counts,
    Load,
    Rows,
    Tally,
    TickCounts,
    Windows,
)
from pagecast.engine.stages.late import insert_late, past_windows
from pagecast.engine.stages.prefetch import Prefetches
from pagecast.engine.stages.sessions import Sessions
from pagecast.events import Kind
from pagecast.settings import Settings
from pagecast_models.core.arrays import Ints
from pagecast_models.core.sorting import distinct, run_starts
from pagecast_models.core.units import HOUR_S, TICK_S, WINDOW_S
from pagecast_models.next_page import sample
from pagecast_models.stats.public import DistinctVisitors
from pagecast_models.stats.tally import CacheTally, TickTally, ViewTally, window_of
from pagecast_models.stats.trails import Trails

MAX_ANNOUNCED = 10_000
NEW_FOR_S = HOUR_S  # an upload that is reported later than this is no longer news
VIEWS_A_PASS = 50_000  # at most, unless one window has more; each pass copies the open sessions


@dataclass
class StreamTracker:
    through: int = 0
    counts: Counts = field(default_factory=Counts)
    late_counts: dict[int, Counts] = field(default_factory=dict)  # by the window they are due in
    late_views: int = 0  # how many of `waiting` are late
    waiting: list[Rows] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)  # of the pages in `waiting`
    announced: list[tuple[float, str]] = field(default_factory=list)
    prefetches: Prefetches = field(default_factory=Prefetches)
    sessions: Sessions = field(default_factory=Sessions)
    views: int = 0
    events: int = 0
    updates: int = 0
    amended: int = 0  # of `events`: those that were late, and were counted all the same
    late: int = 0  # requests or uploads that were in time for their router, but too late here
    late_source: str = ""  # of the last of those

    @property
    def has_late(self) -> bool:
        return bool(self.late_counts or self.late_views)

    @property
    def start(self) -> int:
        """Of the first open window."""
        return self.through // WINDOW_S * WINDOW_S

    def take(self, load: Load) -> None:
        """Keep a load until it is due. Silence or other routers may have made more of it late."""
        start = self.start
        self.counts.add(load.counts)
        if overtaken := self.counts.pop_before(start):
            self._take_late(start, overtaken)
        for due, counts in load.late.items():
            self._take_late(max(due, start), counts)

        if (views := load.views) is not None:
            if (views.time < (tick := np.maximum(views.tick, self.through))).any():
                views = replace(views, tick=tick)[views.time >= start - LATEST_S]
                self.late_views += int(np.count_nonzero(views.is_late))
            self.waiting.append(views)
            self.names.update(load.names)

        if load.announced:
            recent = [entry for entry in load.announced if entry[0] >= start - NEW_FOR_S]
            self.announced += [(max(time, self.through), page) for time, page in recent]
            del self.announced[:-MAX_ANNOUNCED]

    def _take_late(self, due: int, counts: Counts) -> None:
        kept = self.late_counts.setdefault(due, Counts())
        kept.add(counts)
        if lost := kept.pop_before(self.start - LATEST_S):
            self.late += sum(lost.events.values())
            self.late_source = next(iter(lost.sources), "")

    def close(self, tally: Tally, settings: Settings) -> Tally:
        """Fill `tally` with everything that is due before its `through`."""
        end = tally.through // WINDOW_S * WINDOW_S
        tally.counts = self._totalled(self.counts.pop_before(end))
        tally.amendments = self._late_counts(end)
        tally.announced = [entry for entry in self.announced if entry[0] < tally.through]
        self.announced = [entry for entry in self.announced if entry[0] >= tally.through]

        if self.waiting:
            rows = Rows.concat(self.waiting)
            if "warm" in settings.forecast.emit:
                due = (rows.tick >= self.through) & (rows.tick < tally.through) & ~rows.is_late
                due &= (rows.kind == Kind.VIEW) & (rows.tick >= tally.read_from)
                tally.ticks = _ticks(rows, due.nonzero()[0]) if due.any() else []
            if end > self.start:
                self._windows(rows, end, tally, settings)
                rows = rows[rows.tick >= end]
            self._keep(rows, tidy=end > self.start)
        self.through = tally.through
        return tally

    def amend(self, tally: Tally, settings: Settings) -> Tally:
        """Fill `tally` with what is late, when no window is about to close."""
        tally.amendments = self._late_counts(self.start + WINDOW_S)
        if self.late_views:
            rows = Rows.concat(self.waiting)
            due = rows.is_late & (rows.due == self.start)
            tally.amendments += self._late_views(self.start, rows[due], settings)
            self._keep(rows[~due], tidy=True)
        return tally

    def _keep(self, rows: Rows, tidy: bool) -> None:
        self.waiting = [rows] if len(rows) or len(self.sessions.latest) else []  # they still age
        if self.late_views:
            self.late_views = int(np.count_nonzero(rows.is_late))
        if tidy:
            self.names = {page: self.names[page] for page in distinct(rows.page)}

    def _totalled(self, counts: Counts) -> Counts:
        self.events += sum(counts.events.values())
        self.updates += sum(counts["updates"].values())
        return counts

    def _late_counts(self, end: int) -> list[Amendment]:
        dues = sorted(due for due in self.late_counts if due < end)
        amendments = [Amendment(due, self._totalled(self.late_counts.pop(due))) for due in dues]
        self.amended += sum(sum(one.counts.events.values()) for one in amendments)
        return amendments

    def _late_views(self, start: int, rows: Rows, settings: Settings) -> list[Amendment]:
        if not len(views := self.prefetches.resolve(rows, self.names)):
            return []
        self.views += len(views)
        changes = insert_late(self.sessions, views, start, settings.forecast.session_timeout_s)
        names = {page: self.names[page] for page in distinct(views.page)}
        return [Amendment(start, Counts(), *(past_windows(one, names) for one in changes))]

    def _windows(self, rows: Rows, end: int, tally: Tally, settings: Settings) -> None:
        """Count the windows before `end`, in as few passes as late views and the caps allow."""
        due = np.maximum(rows.time, rows.due) if self.late_views else rows.time
        order = (closed := np.flatnonzero(rows.tick < end))[due[closed].argsort(kind="stable")]
        rows, due, done, start, passes = rows[order], window_of(due[order]), 0, self.start, []
        mended = np.append(due[rows.time < due], end)  # the windows in which late views are due
        while start < end:
            if mended[0] == start:
                first = rows[done : int(due.searchsorted(start, "right"))]
                tally.amendments += self._late_views(start, first[first.time < start], settings)
                mended = mended[mended > start]
            room = min(settings.forecast.max_sessions - len(self.sessions.latest), VIEWS_A_PASS)
            full = int(due[done + max(room, 0)]) if done + max(room, 0) < len(due) else end
            until = min(max(full, start + WINDOW_S), int(mended[0]))
            some = rows[done : (done := int(due.searchsorted(until)))]
            if self.late_views:
                some = some[some.time >= start]
            passes += self._pass(some, until, settings)
            start = until
        tally.windows = Windows.concat(passes) if passes else None

    def _pass(self, rows: Rows, end: int, settings: Settings) -> list[Windows]:
        views, forecast = self.prefetches.resolve(rows, self.names), settings.forecast
        self.views += len(views)
        limits = forecast.session_timeout_s, forecast.max_sessions
        viewed = self.sessions.advance(views.time, views.visitor, views.page, end, *limits)
        if not len(viewed):
            return []
        tally, start = ViewTally.count(viewed), window_of(viewed.time)
        windows = Windows({page: self.names[page] for page in distinct(tally.pages)}, tally, viewed)
        if "next_page" not in forecast.emit:
            windows.trails = sample(viewed, start) if forecast.learn_next_page else Trails.empty()
        if forecast.learn_next_page or forecast.emit & {"warm", "next_page"}:
            enough = settings.warming.min_visitors
            windows.visitors = DistinctVisitors.of(
                start, viewed.pages[:, 0], viewed.visitor, enough
            )
        return [windows]


def _ticks(views: Rows, rows: Ints) -> list[TickCounts]:
    order = rows[views.tick[rows].argsort(kind="stable")]
    start, page, time = views.tick[order] // TICK_S * TICK_S, views.page[order], views.time[order]
    bounds = list(pairwise([*run_starts(start).tolist(), len(start)]))
    ticks = [
        TickCounts(int(start[low]), TickTally.count(page[low:high], time[low:high]))
        for low, high in bounds
    ]
    if (status := views.cache[order]).any():
        logged = CacheTally(page, status, time, (status != CacheStatus.HIT).astype(np.int64))
        for tick, (low, high) in zip(ticks, bounds, strict=True):
            if len(known := status[low:high].nonzero()[0]):
                tick.cache = logged[low + known].summed()
    return ticks
