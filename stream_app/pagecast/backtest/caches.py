"""Simulated caches. A page lives for a fixed time after it is filled, and no request extends it."""

from collections import deque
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
from pagecast_models.baselines.visits import MovingAverages, pick
from pagecast_models.core.arrays import Floats
from pagecast_models.core.units import TICK_S, WINDOW_S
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


@dataclass(slots=True)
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

    def serve(self, views: list[View], uploads: list[View]) -> CacheCounts:
        counted = CacheCounts(fetches=len(uploads))
        requests = [(*upload, False) for upload in uploads] + [(*view, True) for view in views]
        for time, page, is_view in sorted(requests):
            if self.cache.request(time, page) >= EXPIRED:
                counted.misses += is_view
        return counted


@dataclass
class Popularity(MovingAverages):
    """Pages by their recent views so far."""

    half_lives_s: tuple[int, ...] = (POPULARITY_HALF_LIFE_S,)
    max_pages: int = 100_000

    def ranks(self, pages: list[int]) -> list[float]:
        """Each page's place, from 1; infinite if it has had no view. Ties share."""
        ascending = np.sort(self.rates.ravel())
        own = pick(self.pages, self.rates.ravel(), np.array(pages, np.uint64))
        middle = (ascending.searchsorted(own) + ascending.searchsorted(own, "right") - 1) / 2
        ranks: list[float] = np.where(own > 0, len(ascending) - middle, np.inf).tolist()
        return ranks


@dataclass
class Unwarmed:
    """A cache that visitors alone fill. A render or a miss is noted by its minute and its rank."""

    cache: Cache
    rendered: list[tuple[int, float]] = field(default_factory=list)
    missed: list[tuple[int, float]] = field(default_factory=list)

    def serve(self, views: list[View], ranks: list[float], minute: int | None) -> None:
        """`minute` numbers the scored minutes, and is None for the rest."""
        for (time, page), rank in zip(views, ranks, strict=True):
            if (status := self.cache.request(time, page)) != HIT and minute is not None:
                self.rendered.append(noted := (minute, rank))
                if status >= EXPIRED:
                    self.missed.append(noted)


class TopN:
    """What keeping the top N pages warm would make of an unwarmed cache.

    Those pages are refetched the instant they expire, so they never miss and cost N renders a
    lifetime, while the others fare as they did. That gives the result for every N at once.
    """

    def __init__(self, unwarmed: Unwarmed, weights: Floats) -> None:
        """`weights` are those of the scored minutes."""
        self._weights, self._missed = weights, np.transpose(unwarmed.missed)
        self._per_page = weights.sum() * WINDOW_S / (unwarmed.cache.ttl_s + 1)
        minute, ranks = np.transpose(unwarmed.rendered)
        self._ranks, at = np.unique(ranks, return_inverse=True)
        self._renders = np.bincount(at, weights[minute.astype(int)])
        self.renders = float(self._renders.sum())  # with none kept warm

    def adding(self, renders: float) -> float:
        """The N at which it adds so many renders. A fraction is a page that is warmed part time."""
        low, high = 0.0, (renders + self.renders) / self._per_page
        for _ in range(40):
            pages = (low + high) / 2
            added = pages * self._per_page - self._renders @ _kept(self._ranks, pages)
            low, high = (pages, high) if added <= renders else (low, pages)
        return float(low)

    def misses(self, pages: float) -> Floats:
        """By scored minute."""
        (minute, ranks), weights = self._missed, self._weights
        return weights * np.bincount(minute.astype(int), 1 - _kept(ranks, pages), len(weights))


def _kept(ranks: Floats, pages: float) -> Floats:
    return np.clip(pages - ranks + 1, 0, 1)
