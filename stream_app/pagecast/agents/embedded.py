"""The three agents in one process, fed from files, with their state in SQLite."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable
from typing import Any, Protocol

from pagecast.agents import Agents, running
from pagecast.agents.advice import Watchdog, describe_backlog, describe_lines
from pagecast.agents.publish import Broadcast, Copier, updated
from pagecast.engine.messages import Arrival
from pagecast.engine.outputs.accuracy import EVERY_S
from pagecast.errors import PagecastError
from pagecast.events import Batch
from pagecast.host import Published, Status
from pagecast.ingest.records import read_records
from pagecast.records import Record
from pagecast.settings import Settings, changed
from pagecast.state.journal import Durable
from pagecast.state.sqlite import SqliteStore, load_units
from pagecast.state.version import seal
from pagecast.support import codec

log = logging.getLogger(__name__)

POLL_S = 0.25
COPIED_BYTES_PER_S = 20e6
PROGRESS_EVERY_S = 20
POSITIONS = "positions"


class Input(Protocol):
    """Where requests come from: followed files, or a simulation."""

    @property
    def lag(self) -> int: ...

    @property
    def positions(self) -> object:
        """How far it has been read. Saved with the state that those lines led to."""

    def poll(self) -> tuple[Batch, bool]:
        """What is new, up to a bounded size, and whether that was all."""


class Embedded:
    """A `Host`. Each batch passes all three agents and is then saved in one transaction."""

    def __init__(
        self,
        source: Input,
        store: SqliteStore,
        settings: Settings,
        write: Callable[[list[Record]], None] | None = None,
        now: Callable[[], float] = time.time,
    ) -> None:
        self.settings, self.now = settings, now
        self.sites: dict[str, Published] = {}
        self.status = Status()
        self._source, self._store, self._write = source, store, write
        self._broadcast, self._copier = Broadcast(), Copier(codec.copy, COPIED_BYTES_PER_S)
        self._turn = asyncio.Lock()
        self._started = asyncio.Event()
        self._watchdog = Watchdog(now())
        self._progress_at = time.monotonic() + PROGRESS_EVERY_S
        self._failure: Exception | None = None
        self._agents: Agents
        self._units: list[Durable[Any]]

    async def drive(self) -> None:
        """Read the source until cancelled."""
        self._units = await asyncio.to_thread(load_units, self._store, self.settings)
        self.status.lines = self._units[0].unit.lines.copy()
        async with running() as self._agents:
            self.status.ready = True
            try:
                while True:
                    await asyncio.shield(self._poll())
                    self.sites = await self._agents.between_jobs(self._published)
                    if self.status.caught_up:
                        await asyncio.sleep(POLL_S)
            finally:
                async with self._turn:  # let the batch in hand be saved
                    self.status.ready = False

    async def backlog_read(self) -> None:
        """Events of the present would make a backlog late, so they wait for its end."""
        await self._started.wait()

    async def accept(self, batch: Batch, notes: dict[str, bytes]) -> None:
        """Take events from outside the source, and save `notes` with them."""
        await self.backlog_read()
        await asyncio.shield(self._accept(batch, notes))

    async def submit(self, lines: list[bytes]) -> None:
        if not self._started.is_set():
            raise PagecastError("still reading the logs' history; try again shortly")
        batch, _ = await asyncio.to_thread(read_records, lines, self.settings)
        await self.accept(batch, {})

    def subscribe(self) -> AsyncIterator[list[Record]]:
        return self._broadcast.subscribe()

    async def recall(self, name: str) -> bytes | None:
        return await asyncio.to_thread(self._store.recall, name)

    async def remember(self, name: str, note: bytes) -> None:
        await asyncio.to_thread(self._store.commit, {}, {name: note})

    async def leads(self, duty: str) -> bool:
        return True

    def _published(self) -> dict[str, Published]:
        return updated(self.sites, self._copier.copies(self._units[-1].unit))

    async def _poll(self) -> None:
        async with self._turn:
            read_at = self.now()
            batch, caught_up = await self._agents.between_jobs(self._source.poll)
            moved = batch.lines.read or len(batch.events)
            notes = {POSITIONS: seal(self._source.positions)} if moved else {}
            unread = not (caught_up or self._write or self._started.is_set())
            self._units[-1].settings = _sparing(self.settings) if unread else self.settings
            await self._step(Arrival(batch, read_at, caught_up), notes)
            self.status.caught_up, self.status.lag = caught_up, self._source.lag
            router, tracker, _ = (durable.unit for durable in self._units)
            if caught_up and not self._started.is_set():
                self._started.set()
                log.info("Caught up; following.")
                describe_lines(router.lines)
            if self._started.is_set():
                self._watchdog.check([router], [tracker], self.now())
            elif time.monotonic() >= self._progress_at:
                self._progress_at = time.monotonic() + PROGRESS_EVERY_S
                describe_backlog(router.lines, tracker)

    async def _accept(self, batch: Batch, notes: dict[str, bytes]) -> None:
        async with self._turn:
            if not self.status.ready:
                raise PagecastError("shutting down")
            await self._step(Arrival(batch, self.now()), notes)

    async def _step(self, arrival: Arrival, notes: dict[str, bytes]) -> None:
        if self._failure is not None:
            raise self._failure  # memory is ahead of the store: only a restart is safe
        try:
            messages: list[Any] = [arrival]
            for unit in self._units:
                messages = await self._agents.apply(unit, messages) if messages else []
            if messages or notes or arrival.batch.lines.read:
                await self._agents.between_jobs(self._commit, messages, notes)
        except Exception as error:
            self._failure = error
            raise
        self._broadcast.send(messages)

    def _commit(self, records: list[Record], notes: dict[str, bytes]) -> None:
        """Records are written first: after a crash they may repeat, but none is missing."""
        if self._write:
            self._write(records)
        self._store.commit({unit.stage.name: unit.change() for unit in self._units}, notes)
        self.status.lines = self._units[0].unit.lines.copy()


def _sparing(settings: Settings) -> Settings:
    """For a backlog whose forecasts nobody reads. The models learn the same, much sooner."""
    every_s = math.lcm(settings.forecast.every_s, EVERY_S)
    return changed(settings, "forecast", every_s=every_s)
