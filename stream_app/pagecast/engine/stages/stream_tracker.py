"""One stream within a tracker: its open windows and its sessions."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from pagecast.engine.messages import GRACE_S, Counts, Load, Rows, Tally, TickCounts, Window
from pagecast.engine.outputs.public import Witnesses
from pagecast.engine.stages.prefetch import Prefetches
from pagecast.engine.stages.sessions import Sessions
from pagecast.events import Kind
from pagecast.settings import Settings
from pagecast_models.core.sorting import distinct, run_starts
from pagecast_models.core.units import TICK_S, WINDOW_S
from pagecast_models.next_page import sample
from pagecast_models.stats.tally import ViewTally
from pagecast_models.stats.trails import Trails
from pagecast_models.warming.moves import Follower

MAX_ANNOUNCED = 10_000


@dataclass
class StreamTracker:
    grace_s: int
    through: int = 0
    counts: Counts = field(default_factory=Counts)
    waiting: list[Rows] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)  # of the pages in `waiting`
    announced: list[tuple[float, str]] = field(default_factory=list)
    prefetches: Prefetches = field(default_factory=Prefetches)
    sessions: Sessions = field(default_factory=Sessions)
    follower: Follower = field(default_factory=Follower)
    views: int = 0
    events: int = 0
    updates: int = 0
    late: int = 0  # requests or uploads that were on time for their source, but not here

    def take(self, load: Load) -> None:
        """Keep a load until its windows close."""
        start = self.through // WINDOW_S * WINDOW_S
        self.counts.add(load.counts)
        overdue = self.counts.pop_before(start)
        self.late += sum(overdue.pop_before(start - self.grace_s).events.values())
        for name, totals in overdue.by_name.items():
            self.counts.add(Counts({name: {start: sum(totals.values())}}))

        if load.views is not None:
            views = load.views
            if (too_late := views.time < start - self.grace_s).any():
                views = views[~too_late]
            time, tick = np.maximum(views.time, start), np.maximum(views.tick, self.through)
            self.waiting.append(replace(views, time=time, tick=tick))
            self.names.update(load.names)

        if load.announced:
            recent = [entry for entry in load.announced if entry[0] >= start - GRACE_S["uploads"]]
            self.announced += [(max(time, self.through), page) for time, page in recent]
            del self.announced[:-MAX_ANNOUNCED]

    def close(self, tally: Tally, settings: Settings) -> Tally:
        """Fill `tally` with everything before its `through`."""
        end = tally.through // WINDOW_S * WINDOW_S
        tally.counts = self.counts.pop_before(end)
        self.events += sum(tally.counts.events.values())
        self.updates += sum(tally.counts["updates"].values())
        tally.announced = [entry for entry in self.announced if entry[0] < tally.through]
        self.announced = [entry for entry in self.announced if entry[0] >= tally.through]

        if self.waiting:
            rows = Rows.concat(self.waiting)
            if "warm" in settings.forecast.emit:
                due = (rows.tick >= self.through) & (rows.tick < tally.through)
                tally.pulses = self._pulses(rows[due & (rows.kind == Kind.VIEW)], settings)
            closed = rows.time < end
            tally.windows = self._windows(rows[closed], end, settings)
            self.waiting = [rows[~closed]]  # kept even if empty: open sessions still age
            if tally.windows:
                self.names = {page: self.names[page] for page in distinct(rows.page[~closed])}
        self.through = tally.through
        return tally

    def _pulses(self, views: Rows, settings: Settings) -> list[TickCounts]:
        if not len(views):
            return []
        ticks, limit = views.tick // TICK_S, settings.forecast.max_sessions
        moves = self.follower.follow(views.visitor, ticks, views.time, views.page, limit)
        bounds = pairwise([*run_starts(moves.tick).tolist(), len(moves)])
        return [TickCounts(int(moves.tick[low]) * TICK_S, moves[low:high]) for low, high in bounds]

    def _windows(self, rows: Rows, end: int, settings: Settings) -> list[Window]:
        """A window for each minute before `end` that has a view or an open session."""
        rows = rows[np.argsort(rows.time, kind="stable")]
        windows, done = [], 0
        start = self.through // WINDOW_S * WINDOW_S
        while start < end:
            if not len(self.sessions.latest):
                if done == len(rows):
                    break
                start = int(rows.time[done] // WINDOW_S * WINDOW_S)
            stop = int(np.searchsorted(rows.time, start + WINDOW_S))
            windows.append(self._window(start, rows[done:stop], settings))
            start, done = start + WINDOW_S, stop
        return windows

    def _window(self, start: int, rows: Rows, settings: Settings) -> Window:
        views, forecast = self.prefetches.resolve(rows, self.names), settings.forecast
        self.views += len(views)
        viewed = self.sessions.advance(
            views.time,
            views.visitor,
            views.page,
            start + WINDOW_S,
            forecast.session_timeout_s,
            forecast.max_sessions,
        )
        tally = ViewTally.count(start + WINDOW_S, viewed)
        names = {page: self.names[page] for page in tally.pages.tolist()}
        window = Window(start, names, tally, viewed)
        if "next_page" not in forecast.emit:
            window.trails = sample(viewed) if forecast.learn_next_page else Trails.empty()
        if len(views) and (forecast.learn_next_page or forecast.emit & {"warm", "next_page"}):
            enough = settings.warming.min_visitors
            window.witnesses = Witnesses.of(viewed.pages[:, 0], viewed.visitor, enough)
        return window
