"""One cluster's topics and state: check that they fit together, set them up, or replace them."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from secrets import token_hex
from typing import Any

import msgspec

from pagecast.cluster.roles import Role, Roles
from pagecast.cluster.task import record_posts
from pagecast.cluster.topics import Topic, Topics
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.router import Router
from pagecast.engine.stages.stage import ROUTE
from pagecast.errors import PagecastError, Unavailable
from pagecast.records import from_json
from pagecast.settings import Settings
from pagecast.state.archive import Archive
from pagecast.state.connection import Connection
from pagecast.state.journal import Durable
from pagecast.state.redis import Lost, RedisStore
from pagecast.state.reshard import split_forecaster, split_tracker
from pagecast.state.shared import Shared
from pagecast.support import codec

log = logging.getLogger(__name__)

LAYOUT = "layout"
MOVE = "`pagecast state export FILE`, then `pagecast state import FILE --replace`"


@dataclass(frozen=True)
class Layout:
    """Written last when a state is set up, so all its tasks exist."""

    generation: str
    input: str  # the topic's name and id
    sources: int
    trackers: int
    forecasters: int


@dataclass
class Installation:
    settings: Settings
    redis: Connection
    store: RedisStore
    shared: Shared
    _closing: AsyncExitStack

    @cached_property
    def topics(self) -> Topics:
        """Connects on first use: looking at the state needs no Kafka."""
        return self._closing.enter_context(closing(Topics(self.settings.cluster)))

    def roles(self, layout: Layout) -> Roles:
        return Roles.of(self.settings.cluster, layout.trackers, layout.forecasters)

    async def layout(self) -> Layout | None:
        note = await self.shared.recall(LAYOUT)
        return None if note is None else msgspec.json.decode(note, type=Layout)

    async def prepare(self) -> Layout:
        """The layout to work by. The first worker of all sets up an empty state."""
        cluster = self.settings.cluster
        async with self.locked():
            events = await asyncio.to_thread(self._create_topics)
            if (layout := await self.layout()) is None:
                ends = await asyncio.to_thread(self.topics.ends, cluster.batches_topic, [0])
                if ends[0]:
                    raise Lost(f"{cluster.name} has run on this Kafka, but Redis has no state")
                log.info("No saved state: starting at the beginning of %s.", events.name)
                return await self.install(Archive.of(Pipeline()))
            if layout.input != identity(events) or layout.sources > events.partitions:
                raise PagecastError(
                    f"{events.name} is not the topic that the state was read from. "
                    f"To go on with it: {MOVE}"
                )
            if (layout.trackers, layout.forecasters) != (cluster.trackers, cluster.forecasters):
                raise PagecastError(
                    f"the state is laid out for trackers = {layout.trackers} and forecasters = "
                    f"{layout.forecasters}. Set those, or lay it out anew: {MOVE}"
                )
            if layout.sources == events.partitions:
                return layout
            log.info("%s has grown to %d partitions.", events.name, events.partitions)
            saved = await self.store.load(self.roles(layout).route.task(0))
            first = Durable.load(ROUTE, saved.state, self.settings).operator
            return await self._add_routers(layout, first, events)

    async def install(self, archive: Archive) -> Layout:
        """Replace whatever state there is. Hold the lock. Workers that still run will stop."""
        cluster = self.settings.cluster
        events = await asyncio.to_thread(self._create_topics)
        if archive.input != identity(events) or len(archive.routers) > events.partitions:
            archive.hand_over(identity(events), self.settings)
        sizes = len(archive.offsets), cluster.trackers, cluster.forecasters
        layout = Layout(token_hex(8), archive.input, *sizes)
        route, track, forecast = self.roles(layout)
        archive.tracker.sources = events.partitions
        trackers = split_tracker(archive.tracker, layout.trackers)
        forecasters = split_forecaster(archive.forecaster, layout.forecasters, layout.trackers)
        unsent = codec.encode(record_posts(map(from_json, archive.unsent)))

        await self.shared.clear()
        for name, note in archive.notes.items():
            await self.shared.remember(name, note)
        for role, states in (track, trackers), (forecast, forecasters):
            ends = await asyncio.to_thread(self.topics.ends, role.reads, range(len(states)))
            for number, state in enumerate(states):
                outbox = unsent if role is forecast and number == 0 else b""
                await self._create(layout, role, number, state, ends[number], outbox)
        for router, offset in zip(archive.routers, archive.offsets, strict=False):
            router.parts = layout.trackers
            await self._create(layout, route, router.partition, router, offset)
        return await self._add_routers(layout, archive.routers[0], events)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """One process at a time may change the layout."""

        async def keep() -> None:
            while True:
                await asyncio.sleep(2)
                await self.shared.leads(LAYOUT)

        while not await self.shared.leads(LAYOUT):
            await asyncio.sleep(0.2)
        keeper = asyncio.create_task(keep())
        try:
            yield
        finally:
            keeper.cancel()
            with suppress(Unavailable):
                await self.shared.leads(LAYOUT, lease_ms=0)

    async def _add_routers(self, layout: Layout, first: Router, events: Topic) -> Layout:
        """For the partitions that have none. They start at the beginning."""
        new = range(layout.sources, events.partitions)
        for source, start in (
            await asyncio.to_thread(self.topics.starts, events.name, new)
        ).items():
            router = Router(first.key, source, layout.trackers)
            router.counted_through = first.counted_through
            if source == 0:
                router.lines = first.lines
            await self._create(layout, self.roles(layout).route, source, router, start)
        layout = replace(layout, sources=events.partitions)
        await self.shared.remember(LAYOUT, msgspec.json.encode(layout))
        return layout

    async def _create(
        self, layout: Layout, role: Role, number: int, state: Any, offset: int, outbox: bytes = b""
    ) -> None:
        head = await self.store.create(role.task(number), layout.generation, offset)
        change = Durable(role.stage, state, self.settings).change()
        await self.store.commit(role.task(number), head, change, outbox)

    def _create_topics(self) -> Topic:
        cluster = self.settings.cluster
        self.topics.internal(cluster.batches_topic, cluster.trackers)
        self.topics.internal(cluster.tallies_topic, cluster.forecasters)
        self.topics.forecasts()
        self.topics.dead()
        return self.topics.events()


def identity(topic: Topic) -> str:
    return f"{topic.name} {topic.id}"


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Installation]:
    owner = f"{socket.gethostname()} {os.getpid()} {token_hex(4)}"
    async with AsyncExitStack() as stack:
        redis = Connection(settings.cluster)
        stack.push_async_callback(redis.close)
        yield Installation(settings, redis, RedisStore(redis, owner), Shared(redis, owner), stack)
