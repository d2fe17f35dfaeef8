"""The whole loop on a virtual clock: visitors, twin caches, the engine and the warmer."""

import asyncio
from dataclasses import dataclass, field

import numpy as np

from pagecast.backtest.caches import Cache
from pagecast.cache_status import CacheStatus
from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch, Event
from pagecast.warming.answers import Answer
from pagecast.warming.warmer import Warmer
from tests.warming.helper import T0, in_virtual_time, warm_only

HISTORY_S = 3600
READ_EVERY_S = 5


def zipf_views(start_s, end_s, per_s=5, pages=400, seed=0):
    rng, weights = np.random.default_rng(seed), 1 / np.arange(1, pages + 1)
    times = np.sort(rng.uniform(start_s, end_s, int(per_s * (end_s - start_s))))
    chosen = rng.choice(pages, len(times), p=weights / weights.sum())
    return [(T0 + time, f"/{page}") for time, page in zip(times.tolist(), chosen, strict=True)]


@dataclass
class Twins:
    """`varnish` calls a stale copy a hit, and sends Age. Otherwise it answers as nginx does."""

    ttl_s: int = 60
    stale_s: int = 0
    logged: bool = True
    varnish: bool = False
    headers: dict = field(default_factory=dict)
    emptied_at_s: float = np.inf
    joins_at_s: float = 0  # when the warmer gets its first record
    told: bool = False  # the warmer is told when the cache is emptied

    def __post_init__(self):
        self.plain, self.warmed = Cache(self.ttl_s, self.stale_s), Cache(self.ttl_s, self.stale_s)
        self.met, self.fetches, self.verdicts = [], [], []

    def run(self, views, **settings):
        warming = {"target": "http://127.0.0.1", **settings}
        in_virtual_time(self._run(views, warm_only(warming=warming)))
        return self

    def between(self, start_s, end_s=np.inf):
        """The warmed twin's misses and renders, each over those of the other."""
        met = np.array([pair for time, *pair in self.met if start_s <= time - T0 < end_s])
        misses, renders = (met >= CacheStatus.EXPIRED).sum(0), (met >= CacheStatus.STALE).sum(0)
        own = [status for time, _, status in self.fetches if start_s <= time - T0 < end_s]
        renders[1] += sum(status >= CacheStatus.STALE for status in own)
        self.spared, self.added = misses[0] - misses[1], renders[1] - renders[0]
        return misses[1] / misses[0], renders[1] / renders[0]

    async def _fetch(self, page, check):
        now = self._now()
        age_s = int(now - self.warmed.expires.get(page, 0) + self.ttl_s + 1)
        status = self.warmed.request(now, page)
        self.fetches.append((now, page, status))
        await asyncio.sleep(0.03)
        if not self.varnish:
            return Answer(
                200, {**self.headers, "x-cache-status": self._word(status, age_s < now / 2)}
            )
        hit = status <= CacheStatus.STALE
        own = {"x-varnish": "9 3" if hit else "9", "age": str(age_s if hit else 0)}
        return Answer(200, self.headers | own)

    def _word(self, status, was_held):
        if self.varnish:
            return "HIT" if status <= CacheStatus.STALE else "MISS"
        expired = status == CacheStatus.MISS and was_held and not self.stale_s
        return "EXPIRED" if expired else status.name

    async def _run(self, views, settings):
        clock, pipeline, unread = asyncio.get_running_loop().time, Pipeline(), []
        self._now = lambda: T0 + clock()
        past = [Event(time, visitor=str(time), page=page) for time, page in views if time < T0]
        pipeline.handle(Arrival(Batch.of(past)), settings)
        self.warmer = Warmer(settings.warming, self._fetch, self._now)
        task, read_at, emptied_at = (
            asyncio.create_task(self.warmer.run()),
            T0,
            T0 + self.emptied_at_s,
        )
        for time, page in views[len(past) :]:
            await asyncio.sleep(time - self._now())
            if time >= emptied_at:
                self.plain.expires, self.warmed.expires, emptied_at = {}, {}, np.inf
                if self.told:
                    self.warmer.refill(time)
            was_held = page in self.warmed.expires
            status = self.warmed.request(time, page)
            self.met.append((time, self.plain.request(time, page), status))
            logged = self.logged * CacheStatus[self._word(status, was_held)]
            unread.append(Event(time, visitor=str(time), page=page, cache=logged))
            if time - read_at >= READ_EVERY_S:
                arrival = Arrival(Batch.of(unread), read_at=time, caught_up=True)
                for record in pipeline.handle(arrival, settings):
                    if record.time.timestamp() > T0 + self.joins_at_s:
                        self.warmer.offer(record)
                read_at, unread = time, []
                self.verdicts.append(self.warmer.report.verdict)
        assert not task.done()
        self.report = self.warmer.report
