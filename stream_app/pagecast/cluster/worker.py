"""A member of the cluster: its share of each stage, and a `Host` for the side services."""

import asyncio
import gc
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from importlib import import_module

from pagecast.agents.advice import Watchdog
from pagecast.agents.app import EngineThread
from pagecast.agents.feeds import Feeds
from pagecast.agents.publish import Broadcast, decoded, updated
from pagecast.agents.services import run_with_services
from pagecast.alerts.destinations import destinations
from pagecast.cluster.inner import Forecast, Track
from pagecast.cluster.installation import Installation, Layout, connect
from pagecast.cluster.output import follow
from pagecast.cluster.routing import Route
from pagecast.cluster.task import Link
from pagecast.cluster.watch import Watch
from pagecast.cluster.writer import Post, Writer
from pagecast.engine.messages import Stream
from pagecast.errors import Unavailable
from pagecast.events import Batch
from pagecast.host import Published, Reload, Status
from pagecast.ingest.formats.native import to_json
from pagecast.ingest.homes import Homes
from pagecast.records import Record
from pagecast.settings import Settings, changed
from pagecast.support.service import Service

log = logging.getLogger(__name__)

SUBMIT_S = 10


class Worker(Service):
    def __init__(self, installation: Installation, layout: Layout, stages: Collection[str]) -> None:
        super().__init__()
        self.settings = settings = installation.settings
        self.sites: dict[str, Published] = {}
        self.status = Status()
        self._shared, self._engine = installation.shared, EngineThread()
        self._broadcast, self._watchdog = Broadcast(), Watchdog(self.now())
        self._versions: dict[Stream, bytes] = {}  # of the models in `sites`
        self._watch = watch = Watch(installation, layout)

        self._submitter = self.add_context(closing(Writer(settings.cluster, SUBMIT_S)))
        uncompressed = changed(settings, "cluster", compression="none")  # envelopes already are
        inner, outer = (
            Link(self, installation.store, self.add_context(closing(writer)), self._engine)
            for writer in (Writer(uncompressed.cluster), Writer(settings.cluster))
        )
        self._route = Route(inner, watch, watch.roles.route)
        self._track = Track(inner, watch, watch.roles.track)
        every = self._route, self._track, Forecast(outer, watch, watch.roles.forecast, installation)
        self._stages = [stage for stage in every if stage.role.stage.name in stages]
        for service in watch, *self._stages, Feeds(self, self._homes, self._accept):
            self.add_dependency(service)

    async def on_stop(self) -> None:
        """Finish the batches in hand and leave the groups."""
        self.status.ready = False
        await asyncio.gather(*(stage.stop() for stage in self._stages))

    def now(self) -> float:
        return time.time()

    def subscribe(self) -> AsyncIterator[list[Record]]:
        return self._broadcast.subscribe()

    async def submit(self, lines: list[bytes]) -> None:
        # One key, because a source's clock needs its events in order.
        posts = [Post(line, b"submitted") for line in lines]
        await self._submitter.send(self.settings.cluster.events_topic, posts)

    async def recall(self, name: str) -> bytes | None:
        return await self._shared.recall(name)

    async def remember(self, name: str, note: bytes) -> None:
        await self._shared.remember(name, note)

    async def revise(self, name: str, change: Callable[[bytes | None], bytes]) -> None:
        await self._shared.revise(name, change)

    async def leads(self, duty: str) -> bool:
        try:
            return await self._shared.leads(duty)
        except Unavailable:
            return False

    def _homes(self) -> Homes:
        return Homes({name: 1 for name, site in self.sites.items() if site.requests})

    async def _accept(self, batch: Batch, notes: dict[str, bytes]) -> None:
        await self.submit(to_json(batch.events))
        for name, note in notes.items():
            await self.remember(name, note)

    @Service.timer(1, exec_first=True)
    async def _relay(self) -> None:
        """Bring the output topic's records here, once a side service will read them."""
        if self.settings.web.port is not None or self.settings.warming.target is not None:
            with suppress(Unavailable):
                async for records in follow(self.settings.cluster):
                    self._broadcast.send(records)

    @Service.timer(1, exec_first=True)
    async def _load_models(self) -> None:
        """Bring the forecasters' latest copies here, if a side service will read them."""
        settings = self.settings
        has_readers = settings.input.feeds or any(destinations(settings.alerts))
        if settings.web.port is None and not has_readers:
            return
        with suppress(Unavailable):
            for stream, version in (await self._shared.versions()).items():
                if self._versions.get(stream) != version and (
                    model := await self._shared.model(stream)
                ):
                    copy = await asyncio.to_thread(decoded, stream, model)
                    self.sites = updated(self.sites, {stream: copy})
                    self._versions[stream] = version

    @Service.timer(1)
    async def _report(self) -> None:
        route = self._route
        routers, trackers = (
            [task.state.operator for task in stage.tasks.values()] for stage in (route, self._track)
        )
        await self._engine.call(self._watchdog.check, routers, trackers, self.now())
        lines = await self._engine.call(route.lines)
        ready = self._watch.reachable and all(stage.ready for stage in self._stages)
        dropped_at = [at for stage in self._stages for at in stage.dropped_at.values()]
        stalled_s = time.monotonic() - min([self._watch.reached_at, *dropped_at])
        stalled = stalled_s > self.settings.cluster.member_timeout_s
        ready = ready and not stalled
        self.status = Status(ready, ready and route.caught_up, route.lag, lines, stalled)


async def work(settings: Settings, stages: Collection[str], reload: Reload) -> None:
    """Run a worker until a signal stops it."""
    if "forecast" in stages:
        import_module("scipy.linalg")  # or the first forecasts would wait for it
    # Batches make many objects that the collector would visit, though none is in a cycle.
    gc.set_threshold(2 * Route.batching.records)
    # Several of these threads spend their time waiting for the brokers.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(12))
    async with connect(settings) as installation:
        await installation.redis.warn_of_eviction()
        worker = Worker(installation, await installation.prepare(), stages)
        try:
            await run_with_services(worker, worker, reload=reload)
        finally:
            with suppress(Unavailable):
                await installation.shared.resign()
    log.info("Stopped.")
