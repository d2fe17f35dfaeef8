"""The three agents in one process, fed from files, with their state in SQLite."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from faust import StreamT

from pagecast.agents.advice import Watchdog, describe_backlog, describe_lines
from pagecast.agents.app import App, EngineThread
from pagecast.agents.backlog import Backlog
from pagecast.agents.feeds import FEEDS
from pagecast.agents.publish import Broadcast, Copier, updated
from pagecast.engine.messages import Arrival
from pagecast.errors import PagecastError
from pagecast.events import Batch
from pagecast.host import Published, Status
from pagecast.ingest.records import read_records
from pagecast.records import Record
from pagecast.settings import Settings
from pagecast.state.sqlite import SqliteStore, load_tasks
from pagecast.state.version import seal
from pagecast.support.copying import copy
from pagecast.support.service import Service

log = logging.getLogger(__name__)

POLL_S = 0.25
COPIED_BYTES_PER_S = 20e6
BACKLOG_PUBLISHING = 0.05  # the share of the time, at most, that goes to copies while catching up
PROGRESS_EVERY_S = 20
POSITIONS = "positions"


class Input(Protocol):
    """Where requests come from: followed files, or a simulation."""

    @property
    def lag(self) -> int: ...

    @property
    def positions(self) -> object:
        """How far it has been read. Unless None, saved with the state that those lines led to."""

    def poll(self) -> tuple[Batch, bool]:
        """What is new, up to a bounded size, and whether that was all."""


@dataclass
class Step:
    """One batch on its way through the agents."""

    messages: list[Any]  # for the next stage
    notes: dict[str, bytes]  # saved in the same transaction
    read_lines: bool
    backlog_s: float | None  # see `RoutedBatch`
    saved: asyncio.Event = field(default_factory=asyncio.Event)


class Embedded(Service):
    """A `Host`. Each batch passes all three agents and is then saved in one transaction."""

    def __init__(
        self,
        source: Input,
        store: SqliteStore,
        settings: Settings,
        write: Callable[[list[Record]], None] | None = None,
        now: Callable[[], float] = time.time,
    ) -> None:
        super().__init__()
        self.settings, self.now = settings, now
        self.sites: dict[str, Published] = {}
        self.status = Status()
        self._source, self._store, self._write = source, store, write
        self._broadcast, self._copier = Broadcast(), Copier(copy, COPIED_BYTES_PER_S)
        self._turn = asyncio.Lock()  # one step at a time, so all stages are saved as of one moment
        self._revising = asyncio.Lock()
        self._following = False  # the backlog has been read
        self._backlog = Backlog(source.lag)
        self._watchdog = Watchdog(now())
        self._progress_at = time.monotonic() + PROGRESS_EVERY_S
        self._engine = EngineThread()

        self._app = app = App("pagecast")
        app.boot_strategy.enable_kafka = False
        self._arrivals, batches, tallies = app.channel(), app.channel(), app.channel()
        app.agent(self._arrivals, name="route", sink=[batches])(self._route)
        app.agent(batches, name="track", sink=[tallies])(self._track)
        app.agent(tallies, name="forecast")(self._forecast)
        self.add_dependency(app)

    async def on_start(self) -> None:
        self._stages = await asyncio.to_thread(load_tasks, self._store, self.settings)
        self._router, self._tracker, self._forecaster = self._stages
        self.status.lines = self._router.operator.lines.copy()

    async def on_started(self) -> None:
        self.status.ready = True
        self.add_future(self._read())

    async def on_stop(self) -> None:
        async with self._turn:  # let the batch in hand be saved
            self.status.ready = False

    async def accept(self, batch: Batch, notes: dict[str, bytes]) -> None:
        """Take events from outside the source, and save `notes` with them."""
        await asyncio.shield(self._accept(batch, notes))

    async def submit(self, lines: list[bytes]) -> None:
        if not self._following:
            raise PagecastError("still reading the logs' history; try again shortly")
        batch, _ = await asyncio.to_thread(read_records, lines, self.settings)
        await self.accept(batch, {})

    def subscribe(self) -> AsyncIterator[list[Record]]:
        return self._broadcast.subscribe()

    async def recall(self, name: str) -> bytes | None:
        return await asyncio.to_thread(self._store.recall, name)

    async def remember(self, name: str, note: bytes) -> None:
        await asyncio.to_thread(self._store.commit, {}, {name: note})

    async def revise(self, name: str, change: Callable[[bytes | None], bytes]) -> None:
        async with self._revising:
            await self.remember(name, change(await self.recall(name)))

    async def leads(self, duty: str) -> bool:
        """Feeds wait for the backlog: events of the present would make it late."""
        return duty != FEEDS or self._following

    async def _route(self, steps: StreamT[Step]) -> AsyncIterator[Step]:
        async for step in steps:
            step.messages = await self._engine.apply(self._router, step.messages)
            step.messages = [replace(one, backlog_s=step.backlog_s) for one in step.messages]
            yield step

    async def _track(self, steps: StreamT[Step]) -> AsyncIterator[Step]:
        async for step in steps:
            step.messages = await self._engine.apply(self._tracker, step.messages)
            if self._following:
                self._watchdog.check([self._router.operator], [self._tracker.operator], self.now())
            yield step

    async def _forecast(self, steps: StreamT[Step]) -> None:
        async for step in steps:
            records = await self._engine.apply(self._forecaster, step.messages)
            if records or step.notes or step.read_lines:
                await self._engine.call(self._commit, records, step.notes)
            self._broadcast.send(records)
            step.saved.set()

    async def _read(self) -> None:
        publish_at = 0.0
        while not self.should_stop:
            await self._poll()
            if self._following or time.monotonic() >= publish_at:
                started = time.monotonic()
                self.sites = await self._engine.call(self._published)
                publish_at = started + (time.monotonic() - started) / BACKLOG_PUBLISHING
            if self.status.caught_up:
                await self.sleep(POLL_S)

    def _published(self) -> dict[str, Published]:
        return updated(self.sites, self._copier.copies(self._forecaster.operator))

    async def _poll(self) -> None:
        async with self._turn:
            read_at = self.now()
            batch, caught_up = await self._engine.call(self._source.poll)
            moved = (batch.lines.read or len(batch.events)) and self._source.positions
            notes = {POSITIONS: seal(self._source.positions)} if moved else {}
            self._tracker.settings = self._forecaster.settings = self.settings
            is_read = self._write or self._following
            backlog_s = (
                None if is_read else self._backlog.left_s(batch, self._source.lag, caught_up)
            )
            await self._step(Arrival(batch, read_at, caught_up), notes, backlog_s)
            self.status.caught_up, self.status.lag = caught_up, self._source.lag
            if caught_up and not self._following:
                self._following = True
                log.info("Caught up; following.")
                describe_lines(self._router.operator.lines)
            elif not self._following and time.monotonic() >= self._progress_at:
                self._progress_at = time.monotonic() + PROGRESS_EVERY_S
                describe_backlog(self._router.operator.lines, self._tracker.operator)

    async def _accept(self, batch: Batch, notes: dict[str, bytes]) -> None:
        async with self._turn:
            await self._step(Arrival(batch, self.now()), notes)

    async def _step(
        self, arrival: Arrival, notes: dict[str, bytes], backlog_s: float | None = None
    ) -> None:
        step = Step([arrival], notes, arrival.batch.lines.read > 0, backlog_s)
        if not self._app.should_stop:  # after a failure, memory is ahead of the store
            await self._arrivals.send(value=step)
            await self._app.wait(step.saved.wait())
        if not step.saved.is_set():
            raise PagecastError("shutting down")

    def _commit(self, records: list[Record], notes: dict[str, bytes]) -> None:
        """Records are written first: after a crash they may repeat, but none is missing."""
        if self._write:
            self._write(records)
        self._store.commit({one.stage.name: one.change() for one in self._stages}, notes)
        self.status.lines = self._router.operator.lines.copy()
