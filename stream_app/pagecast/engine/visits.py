"""One site's visit forecasts, as records and as answers to queries."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pagecast.engine.messages import Window
from pagecast.records import Record
from pagecast.records.base import State, header
from pagecast.records.visits import Count, PageCount, Visits
from pagecast.settings import Settings
from pagecast_models.arrays import Floats, Ids, Ints
from pagecast_models.trails import page_id
from pagecast_models.visits.answers import Flow, Forecast, Profile, Sources, Whereabouts

KEEP = 0.5 ** (1 / 30)
STAY_S = 60


@dataclass
class VisitForecaster:
    time: int = 0
    dark: bool = False
    windows: int = 0
    known: dict[int, str] = field(default_factory=dict)
    ids: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    views: Floats = field(default_factory=lambda: np.zeros(0))
    clicks: dict[int, dict[int, int]] = field(default_factory=dict)

    @property
    def state(self) -> State:
        return "stale" if self.dark else "ready" if self.windows >= 60 else "learning"

    def advance(
        self,
        site: str,
        end: int,
        window: Window | None,
        announced: list[str],
        dark: bool,
        settings: Settings,
    ) -> list[Record]:
        """Learn the window that ends at `end` (None: no views, no open sessions)."""
        self.time, self.dark = end, dark
        if not dark:
            self.windows += 1
            self.views = self.views * KEEP
        if window is not None:
            self.known.update(window.names)
            ids = np.union1d(self.ids, window.tally.pages)
            views = np.zeros(len(ids))
            views[np.searchsorted(ids, self.ids)] = self.views
            views[np.searchsorted(ids, window.tally.pages)] += window.tally.views
            self.ids, self.views = ids, views
            for target, source in sorted(window.trails.pages[:, :2].tolist()):
                row = self.clicks.setdefault(source, {})
                row[target] = row.get(target, 0) + 1
        wanted = settings.forecast
        if end % wanted.every_s or "visits" not in wanted.emit:
            return []
        records: list[Record] = []
        for h in wanted.horizons_s:
            mean = self._rates() * h
            top = np.argsort(-mean, kind="stable")[: wanted.top]
            columns = (self.ids[top], mean[top], *self.interval(mean[top], h))
            rows = zip(*(column.tolist() for column in columns), strict=True)
            pages = [PageCount(self.known[i], m, low, high) for i, m, low, high in rows]
            head = header("visits", site, end, h)
            records.append(
                Visits(**head, state=self.state, horizon_s=h, total=self.total(h), pages=pages)
            )
        return records

    def _rates(self) -> Floats:
        return self.views * (1 - KEEP) / (1 - KEEP ** max(self.windows, 1)) / 60

    def _row(self, page: int) -> Floats:
        row = self.clicks.get(page, {})
        counts = np.zeros(len(self.ids))
        counts[np.searchsorted(self.ids, np.array(list(row), np.uint64))] = list(row.values())
        return counts

    def _ranked(self, values: Floats, top: int) -> dict[str, float]:
        order = np.argsort(-values, kind="stable")[:top]
        return {self.known[int(self.ids[i])]: float(values[i]) for i in order if values[i] > 0}

    def forecast(self, horizons_s: Sequence[int]) -> Forecast:
        names = [self.known[page] for page in self.ids.tolist()]
        return Forecast(self.ids, names, np.outer(horizons_s, self._rates()))

    def interval(self, mean: Floats, horizon_s: int) -> tuple[Ints, Ints]:
        reach = 2 * np.sqrt(mean)
        return np.maximum(mean - reach, 0).astype(int), np.ceil(mean + reach).astype(int)

    def variance(self, mean: Floats, horizon_s: int) -> Floats:
        return 1.5 * mean

    def _count(self, mean: float, horizon_s: int) -> Count:
        low, high = self.interval(np.array([mean]), horizon_s)
        return Count(float(mean), int(low[0]), int(high[0]))

    def total(self, horizon_s: int) -> Count:
        return self._count(self._rates().sum() * horizon_s, horizon_s)

    def page(self, name: str, horizon_s: int) -> Count | None:
        if page_id(name) not in self.known:
            return None
        return self._count(self._rates()[self.ids == page_id(name)][0] * horizon_s, horizon_s)

    def names(self, ids: Ids) -> list[str | None]:
        return [self.known.get(page) for page in ids.tolist()]

    def sources(self, name: str, horizon_s: int, top: int = 20) -> Sources | None:
        if (count := self.page(name, horizon_s)) is None:
            return None
        into = np.array([self.clicks.get(i, {}).get(page_id(name), 0) for i in self.ids.tolist()])
        entries = self.clicks.get(0, {}).get(page_id(name), 0)
        scale = count.mean / max(into.sum() + entries, 1)
        pages = self._ranked(into * scale, top)
        return Sources(entries * scale, pages, count.mean - entries * scale - sum(pages.values()))

    def present(self, top: int | None = None) -> dict[str, float]:
        return self._ranked(self._rates() * STAY_S, len(self.ids) if top is None else top)

    def transition(self, name: str, t_s: float, top: int = 20) -> Whereabouts | None:
        if page_id(name) not in self.known:
            return None
        moved = self.follow_ups(np.array([page_id(name)], np.uint64), np.ones(1, int), t_s)
        where = moved + np.exp(-t_s / STAY_S) * (self.ids == page_id(name))
        pages = self._ranked(where, top)
        return Whereabouts(pages, where.sum() - sum(pages.values()), 1 - where.sum())

    def flows(self, top: int = 20) -> list[Flow]:
        edges = [(n, s, t) for s, row in self.clicks.items() if s for t, n in row.items()]
        best = sorted(edges, reverse=True)[:top]
        return [Flow(self.known[s], self.known[t], n / self.windows) for n, s, t in best]

    def profile(self, name: str, top: int = 20) -> Profile | None:
        if page_id(name) not in self.known:
            return None
        row = self._row(page_id(name))
        views = sum(targets.get(page_id(name), 0) for targets in self.clicks.values())
        return Profile(views, 1 - row.sum() / max(views, 1), 1 / STAY_S, self._ranked(row, top))

    def dwell(self, name: str, t_s: Floats) -> Floats | None:
        return 1 - np.exp(-t_s / STAY_S) if page_id(name) in self.known else None

    def follow_ups(self, pages: Ids, views: Ints, t_s: float) -> Floats:
        sent = np.zeros(len(self.ids))
        for page, count in zip(pages.tolist(), views.tolist(), strict=True):
            row = self._row(page)
            sent += count * row / (row.sum() * 1.3 + 1)
        return sent * (1 - np.exp(-t_s / STAY_S))
