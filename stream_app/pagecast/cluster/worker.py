"""A member of the cluster: its share of each stage, and a `Host` for the side services."""

import asyncio
import gc
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from pagecast.agents import running
from pagecast.agents.advice import Watchdog
from pagecast.agents.feeds import poll_feeds
from pagecast.agents.publish import Broadcast, decoded, updated
from pagecast.agents.services import run_with_services
from pagecast.alerts.destinations import destinations
from pagecast.cluster.inner import ForecastLoop, TrackLoop
from pagecast.cluster.installation import Installation, Layout, connect
from pagecast.cluster.loop import StageLoop
from pagecast.cluster.output import Output, records_of
from pagecast.cluster.routing import RouteLoop
from pagecast.cluster.shard import Link
from pagecast.cluster.watch import Watch
from pagecast.cluster.writer import Post, Writer
from pagecast.engine.messages import Stream
from pagecast.events import Batch
from pagecast.host import Published, Status
from pagecast.ingest.formats.native import to_json
from pagecast.ingest.homes import Homes
from pagecast.records import Record
from pagecast.settings import Settings, changed
from pagecast.state.connection import Unavailable

log = logging.getLogger(__name__)

GRACE_S = 20  # to finish the batches in hand after a signal
SUBMIT_S = 10


class Worker:
    def __init__(self, installation: Installation, layout: Layout) -> None:
        self.settings = installation.settings
        self.sites: dict[str, Published] = {}
        self.status = Status()
        self._store, self._shared = installation.store, installation.shared
        self._watch = Watch(installation, layout)
        self._broadcast = Broadcast()
        self._submitter = Writer(self.settings.cluster, SUBMIT_S)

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

    async def leads(self, duty: str) -> bool:
        try:
            return await self._shared.leads(duty)
        except Unavailable:
            return False

    async def drive(self, stages: Collection[str]) -> None:
        """Work until cancelled; then finish the batches in hand and leave the groups."""
        watch, stop = self._watch, asyncio.Event()
        route, track, forecast = watch.roles
        copying = await self._copying()
        out = Writer(self.settings.cluster)
        # Letters are compressed already.
        plain = Writer(changed(self.settings, "cluster", compression="none").cluster)
        with closing(out), closing(plain), closing(self._submitter):
            async with running() as agents:
                link = Link(self.settings, self._store, plain, agents)
                every = (
                    RouteLoop(link, watch, route),
                    TrackLoop(link, watch, track),
                    ForecastLoop(replace(link, writer=out), watch, forecast, self._shared),
                )
                loops = [loop for loop in every if loop.role.stage.name in stages]
                chores = watch.run(), watch.trim(), *(chore() for chore in copying)
                tasks = [asyncio.create_task(loop.run(stop)) for loop in loops]
                tasks += map(asyncio.create_task, (*chores, self._report(*every[:2], loops)))
                try:
                    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                    done.pop().result()
                finally:
                    self.status.ready = False
                    stop.set()
                    await asyncio.wait(tasks[: len(loops)], timeout=GRACE_S)
                    for task in tasks:
                        task.cancel()
                    await asyncio.gather(*tasks, return_exceptions=True)

    async def poll_feeds(self) -> None:
        """One worker at a time turns the feeds' new entries into upload events."""
        while self.settings.input.feeds:
            with suppress(Unavailable):
                await poll_feeds(self, self._homes, self._accept)
            await asyncio.sleep(1)

    def _homes(self) -> Homes:
        return Homes({name: 1 for name, site in self.sites.items() if site.requests})

    async def _accept(self, batch: Batch, notes: dict[str, bytes]) -> None:
        await self.submit(to_json(batch.events))
        for name, note in notes.items():
            await self.remember(name, note)

    async def _copying(self) -> list[Callable[[], Coroutine[Any, Any, None]]]:
        """The chores that bring records and models here, if a side service will read them."""
        settings = self.settings
        serves, chores = settings.web.port is not None, []
        if serves or settings.input.feeds or any(destinations(settings.alerts)):
            chores.append(self._load_models)
        if serves or settings.warming.target is not None:
            chores.append(partial(self._relay, await asyncio.to_thread(Output, settings.cluster)))
        return chores

    async def _relay(self, output: Output) -> None:
        async for records in records_of(output):
            self._broadcast.send(records)

    async def _load_models(self) -> None:
        loaded: dict[Stream, bytes] = {}
        while True:
            with suppress(Unavailable):
                for stream, version in (await self._shared.versions()).items():
                    if loaded.get(stream) != version and (
                        model := await self._shared.model(stream)
                    ):
                        copy = await asyncio.to_thread(decoded, stream, model)
                        self.sites = updated(self.sites, {stream: copy})
                        loaded[stream] = version
            await asyncio.sleep(1)

    async def _report(
        self, routing: RouteLoop, tracking: TrackLoop, loops: Collection[StageLoop]
    ) -> None:
        watchdog, between_jobs = Watchdog(self.now()), routing.link.agents.between_jobs
        while True:
            routers, trackers = (
                [shard.state.unit for shard in loop.shards.values()] for loop in (routing, tracking)
            )
            await between_jobs(watchdog.check, routers, trackers, self.now())
            lines = await between_jobs(routing.lines)
            ready = self._watch.reachable and all(loop.ready for loop in loops)
            self.status = Status(ready, ready and routing.caught_up, routing.lag, lines)
            await asyncio.sleep(1)


async def work(settings: Settings, stages: Collection[str]) -> None:
    """Run a worker until a signal stops it."""
    if "forecast" in stages:
        import_module("scipy.linalg")  # or the first forecasts would wait for it
    # Batches make many objects that the collector would visit, though none is in a cycle.
    gc.set_threshold(2 * RouteLoop.batch_records)
    # Several of these threads spend their time waiting for the brokers.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(12))
    async with connect(settings) as installation:
        worker = Worker(installation, await installation.prepare())
        try:
            await run_with_services(worker, worker.drive(stages), worker.poll_feeds())
        finally:
            with suppress(Unavailable):
                await installation.shared.resign()
    log.info("Stopped.")
