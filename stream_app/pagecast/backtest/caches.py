"""Simulated caches. A page lives for a fixed time after it is filled, and no request extends it."""

from collections import Counter, deque
from dataclasses import dataclass, field
from math import inf

import numpy as np
from msgspec.structs import replace

from pagecast.cache_status import CacheStatus
from pagecast.records import Warm
from pagecast.records.warm import Logged
from pagecast.warming.cache_model import EXPIRED, HIT, MISS, STALE
from pagecast.warming.chooser import Chooser
from pagecast.warming.copies import Sighting, expiry
from pagecast_models.core.arrays import Floats
from pagecast_models.core.decay import decay
from pagecast_models.core.units import TICK_S
from pagecast_models.stats.trails import page_id

POPULARITY_HALF_LIFE_S = 6 * 3600
_LOGGED: dict[CacheStatus, Logged] = {HIT: "hit", STALE: "stale", EXPIRED: "expired", MISS: "miss"}
_SIGHTINGS = {status: Sighting(status) for status in CacheStatus}

View = tuple[float, int]  # its time, and its page


@dataclass
class Cache:
    """As nginx's. Requests come in order of time."""

    ttl_s: int
    stale_s: int = 0  # for so long after that it is served, and renewed in the background
    expires: dict[int, float] = field(default_factory=dict)

    def request(self, time: float, page: int) -> CacheStatus:
        if (overdue_s := time - self.expires.get(page, 0)) < 0:
            return HIT
        self.expires[page] = expiry(time, self.ttl_s)
        return STALE if overdue_s < self.stale_s else MISS


@dataclass
class CacheCounts:
    """What happened at a cache."""

    misses: int = 0  # views that waited for the origin
    renders: int = 0
    fetches: int = 0


@dataclass
class Warmed:
    """A cache with the warmer's chooser beside it, which reads the cache's status in the log."""

    cache: Cache
    chooser: Chooser
    delay_s: int  # by which records trail the clock
    records: deque[tuple[float, Warm, dict[str, float]]] = field(default_factory=deque)
    moments: deque[float] = field(default_factory=deque)  # at which a planned page falls due

    def tick(
        self,
        end: int,
        views: list[View],
        record: Warm | None,
        rates: dict[str, float],
        counted: CacheCounts,
    ) -> None:
        """Let the views and fetches before `end` happen. At the same instant, fetches go first."""
        logged: dict[int, tuple[CacheStatus, float]] = {}  # each page's worst, and latest
        renders, next_at = 0, 0.0
        for time, page in views:
            if next_at <= time:
                next_at = self._warm_until(time, counted)
            status = self.cache.request(time, page)
            if page not in logged or status >= logged[page][0]:
                logged[page] = status, time
            if status != HIT:
                renders += 1
                counted.misses += status >= EXPIRED
        self._warm_until(end - 1e-3, counted)
        counted.renders += renders
        if record:
            statuses = {
                page: (_LOGGED[found[0]], end - found[1])
                for page in record.viewed_s_ago
                if (found := logged.get(page_id(page)))
            }
            record = replace(record, renders=renders, cache_status=statuses)
            self.records.append((end + self.delay_s, record, rates))

    def _warm_until(self, time: float, counted: CacheCounts) -> float:
        """Returns when the warmer has something to do next."""
        chooser, records = self.chooser, self.records
        while True:
            offer_at = records[0][0] if records else inf
            now = self.moments[0] if self.moments else inf
            if time < now and time < offer_at:
                return min(now, offer_at)
            if now < offer_at:
                self.moments.popleft()
                for page in chooser.due(now):
                    chooser.take(page, now)
                    status = self.cache.request(now, page_id(page))
                    chooser.cache.fetched(page, now, _SIGHTINGS[status])
                    counted.fetches += 1
                    counted.renders += status >= STALE
            else:
                chooser.offer(*records.popleft()[1:])
                due = {planned.due_at for planned in chooser.plan}
                moments = {max(at, offer_at) for at in due if at < offer_at + TICK_S}
                self.moments = deque(sorted(moments))


@dataclass
class OnPublish:
    """A cache into which each upload is fetched once."""

    cache: Cache
    counted: CacheCounts = field(default_factory=CacheCounts)

    def serve(self, views: list[View], uploads: list[View], scored: bool) -> None:
        requests = [(*upload, False) for upload in uploads] + [(*view, True) for view in views]
        for time, page, is_view in sorted(requests):
            status = self.cache.request(time, page)
            self.counted.misses += scored and is_view and status >= EXPIRED
        self.counted.fetches += scored * len(uploads)


@dataclass
class Popularity:
    """Pages by their recent views so far."""

    numbers: dict[int, int] = field(default_factory=dict)
    weights: Floats = field(default_factory=lambda: np.zeros(0))

    def rank_then_learn(self, pages: list[int], elapsed_s: int) -> list[float]:
        """Each page's place before these views, from 1; infinite if it had none. Ties share."""
        numbers = np.array([self.numbers.setdefault(p, len(self.numbers)) for p in pages], int)
        before = np.append(self.weights, np.zeros(len(self.numbers) - len(self.weights)))
        ascending, own = np.sort(before), before[numbers]
        middle = (ascending.searchsorted(own) + ascending.searchsorted(own, "right") - 1) / 2
        self.weights = before * decay(elapsed_s, POPULARITY_HALF_LIFE_S)
        np.add.at(self.weights, numbers, 1)
        ranks: list[float] = np.where(own > 0, len(before) - middle, np.inf).tolist()
        return ranks


@dataclass
class Unwarmed:
    """A cache that visitors alone fill, and what keeping the top N pages warm would make of it.

    Those pages are refetched the instant they expire, so they never miss and cost N renders a
    lifetime, while the others fare as they do here. That gives the result for every N at once.
    """

    cache: Cache
    renders_by_rank: Counter[float] = field(default_factory=Counter)
    missed: list[tuple[int, float]] = field(default_factory=list)  # the minute, and the rank

    @property
    def renders(self) -> int:
        return self.renders_by_rank.total()

    def serve(self, views: list[View], ranks: list[float], minute: int | None) -> None:
        """`minute` numbers the scored minutes, and is None for the rest."""
        for view, rank in zip(views, ranks, strict=True):
            if (status := self.cache.request(*view)) >= STALE and minute is not None:
                self.renders_by_rank[rank] += 1
                if status >= EXPIRED:
                    self.missed.append((minute, rank))

    def top_n_adding(self, renders: float, scored_s: int) -> float:
        """The N at which it adds so many renders. A fraction is a page that is warmed part time."""
        per_page = scored_s / (self.cache.ttl_s + 1)
        ranks, spared = np.transpose([*self.renders_by_rank.items()])
        low, high = 0.0, (renders + self.renders) / per_page
        for _ in range(40):
            pages = (low + high) / 2
            added = pages * per_page - spared @ _kept(ranks, pages)
            low, high = (pages, high) if added <= renders else (low, pages)
        return low

    def misses_with_top(self, pages: float, minutes: int) -> Floats:
        """By scored minute."""
        minute, ranks = np.transpose(self.missed)
        return np.bincount(minute.astype(int), 1 - _kept(ranks, pages), minutes).astype(float)


def _kept(ranks: Floats, pages: float) -> Floats:
    return np.clip(pages - ranks + 1, 0, 1)
