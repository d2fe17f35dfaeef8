"""Keep an eye on the topics: where the input ends, whether it has changed, what can be deleted."""

import asyncio
import logging
import time
from dataclasses import dataclass

from pagecast.cluster.installation import Installation, Layout, identity
from pagecast.cluster.task import Progress
from pagecast.errors import PagecastError, Unavailable
from pagecast.state.redis import REPLACED, Lost
from pagecast.support.service import Service

log = logging.getLogger(__name__)

OUTAGE_S = 5  # without an answer from the brokers
RECONNECT_S = 30  # the longest that shippers are given to come back after one
LAYOUT_EVERY_S = 5
KEPT_S = 600  # of handled envelopes, to be read again if Redis loses its latest writes


@dataclass(frozen=True)
class Probe:
    """Whoever has read up to `ends` has everything that the input held at `at`."""

    at: float
    ends: dict[int, int]


class Watch(Service):
    def __init__(self, installation: Installation, layout: Layout) -> None:
        super().__init__()
        self.layout, self.roles = layout, installation.roles(layout)
        self.reachable = True
        self.reached_at = time.monotonic()  # when Kafka last answered and Redis took writes
        self.ends: dict[int, int] = {}
        self.probe: Probe | None = None  # the latest that may be taken for silence
        self._installation = installation
        self._answered_at = self._trusted_at = self._check_at = 0.0
        self._handled: dict[str, dict[int, int]] = {}  # offsets at the last trim, by topic

    async def on_start(self) -> None:
        heads = await self._installation.store.heads(self.roles.route.tasks(self.layout.sources))
        beats = filter(None, (Progress.of(head).heartbeat_at for head in heads))
        self._answered_at = max(beats, default=time.time())

    @Service.timer(1, exec_first=True)
    async def _look(self) -> None:
        try:
            if time.monotonic() >= self._check_at or not self.reachable:
                self._check_at = time.monotonic() + LAYOUT_EVERY_S
                await self._check_layout()
            await self._probe()
            await self._installation.store.heads(self.roles.route.tasks(1))
        except Unavailable as error:
            if self.reachable:
                log.warning("%s. Forecasts wait until it is back.", error)
            self.reachable = False
        else:
            if not self.reachable:
                log.info("Kafka and Redis can be reached again.")
            self.reachable, self.reached_at = True, time.monotonic()

    async def trim(self) -> None:
        """Delete the envelopes that had been handled by the last call."""
        store, topics, layout = self._installation.store, self._installation.topics, self.layout
        stages = (self.roles.track, layout.trackers), (self.roles.forecast, layout.forecasters)
        try:
            for role, size in stages:
                if handled := self._handled.get(role.reads):
                    await asyncio.to_thread(topics.delete_before, role.reads, handled)
                heads = await store.heads(role.tasks(size))
                self._handled[role.reads] = {n: head.offset for n, head in enumerate(heads)}
        except PagecastError as error:
            log.warning("Old records of the internal topics were not deleted: %s", error)

    _trimming = Service.timer(KEPT_S, exec_first=True)(trim)

    async def _probe(self) -> None:
        topics, sources = self._installation.topics, range(self.layout.sources)
        at = time.time()
        self.ends = await asyncio.to_thread(topics.ends, self.roles.route.reads, sources)
        gap_s, self._answered_at = time.time() - self._answered_at, time.time()
        if gap_s > OUTAGE_S:
            # Shippers were cut off too. Until they have reconnected, an empty topic says nothing.
            forecast = self._installation.settings.forecast
            patience_s = min(gap_s, max(forecast.lateness_s or 0, forecast.idle_s, RECONNECT_S))
            self._trusted_at = max(self._trusted_at, self._answered_at + patience_s)
        if at >= self._trusted_at:
            self.probe = Probe(at, self.ends)

    async def _check_layout(self) -> None:
        installation, name = self._installation, self.roles.route.reads
        if (stored := await installation.layout()) is None:
            async with installation.locked():  # an import may be under way
                stored = await installation.layout()
        if stored is None:
            raise Lost("Redis has lost the state")
        if stored.generation != self.layout.generation:
            raise PagecastError(REPLACED)
        events = await asyncio.to_thread(installation.topics.describe, name)
        if events is None:
            raise Unavailable(f"the topic {name} is gone")
        if (identity(events), events.partitions) != (self.layout.input, self.layout.sources):
            self.layout = await installation.prepare()
