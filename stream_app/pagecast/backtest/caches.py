"""Simulated caches. A page lives for a fixed time after it is filled, and no request extends it."""

from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np

from pagecast.records import Warm
from pagecast.warming.chooser import Chooser
from pagecast_models.core.arrays import Floats
from pagecast_models.core.decay import decay
from pagecast_models.stats.trails import page_id

POPULARITY_HALF_LIFE_S = 6 * 3600


@dataclass
class Cache:
    """Requests must come in order of time."""

    ttl_s: int
    expires: dict[int, float] = field(default_factory=dict)

    def request(self, time: float, page: int) -> bool:
        """Whether it is a miss."""
        miss = self.expires.get(page, 0) <= time
        if miss:
            self.expires[page] = time + self.ttl_s
        return miss


@dataclass
class Warmed:
    """A cache with a warmer beside it. Only scored minutes are counted."""

    cache: Cache
    due: deque[tuple[float, int]] = field(default_factory=deque)  # fetches, in order of time
    fetches: int = 0
    misses: int = 0

    def serve(self, views: list[tuple[float, int]], end: int, scored: bool) -> None:
        """Let the views and fetches before `end` happen. At the same instant, fetches go first."""
        due, request, waiting, misses = self.due, self.cache.request, len(self.due), 0
        for time, page in views:
            while due and due[0][0] <= time:
                request(*due.popleft())
            misses += request(time, page)
        while due and due[0][0] < end:
            request(*due.popleft())
        self.fetches += scored * (waiting - len(due))
        self.misses += scored * misses

    def follow(self, chooser: Chooser, record: Warm, delay_s: int) -> None:
        """Fetch what the warmer would, which knows nothing of this cache but the records."""
        chooser.offer(record)
        now = chooser.time + delay_s
        self.due.extend((now, page_id(page)) for page in chooser.choose(now))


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

    Those pages are refetched the instant they expire, so they never miss and cost N requests a
    lifetime, while the others miss as they do here. That gives the result for every N at once.
    """

    cache: Cache
    misses_by_rank: Counter[float] = field(default_factory=Counter)

    @property
    def misses(self) -> int:
        return self.misses_by_rank.total()

    def serve(self, views: list[tuple[float, int]], ranks: list[float], scored: bool) -> None:
        for view, rank in zip(views, ranks, strict=True):
            if self.cache.request(*view) and scored:
                self.misses_by_rank[rank] += 1

    def avoided_by_top(self, pages: float) -> float:
        """A fraction of a page is that page, kept warm for that share of the time."""
        return sum(
            misses * min(max(pages - rank + 1, 0), 1)
            for rank, misses in self.misses_by_rank.items()
        )
