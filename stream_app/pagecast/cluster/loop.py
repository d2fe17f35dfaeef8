"""Run one stage: claim what the consumer group assigns, feed it, and wait for slower stages."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable

from pagecast.cluster.reader import Fetched, OutOfRange, Reader
from pagecast.cluster.roles import Role
from pagecast.cluster.shard import Link, Shard
from pagecast.cluster.watch import Watch
from pagecast.errors import PagecastError
from pagecast.state.connection import Unavailable
from pagecast.state.redis import Head, Refused

log = logging.getLogger(__name__)

MAX_UNREAD_CHUNKS = 1000  # in a partition of the next stage's topic
RETRY_S = 1


class StageLoop(ABC):
    batch_records: int
    linger_s: float  # to fill a batch
    cure: str  # for records that the topic lost before they were read

    def __init__(self, link: Link, watch: Watch, role: Role) -> None:
        self.link, self.watch, self.role = link, watch, role
        self.shards: dict[int, Shard] = {}
        self._reader = Reader(link.settings.cluster, role.reads, role.group)
        self._paused: set[int] = set()
        self._pace_at = self._claim_at = 0.0

    @property
    @abstractmethod
    def units(self) -> int:
        """How many this stage has in all."""

    @abstractmethod
    async def feed(self, shard: Shard, fetched: Fetched | None) -> None:
        """Called for every shard each round, whether or not its partition gave anything."""

    @abstractmethod
    async def held_back(self) -> set[int]:
        """The units that should read nothing for now."""

    @property
    def ready(self) -> bool:
        return self._reader.joined and not self._unclaimed()

    async def run(self, stop: asyncio.Event) -> None:
        self._reader.join()
        try:
            while not stop.is_set():
                await self._round()
            self._mirror()
        except OutOfRange as error:
            raise PagecastError(f"{error}. {self.cure}") from error
        finally:
            await self._reader.close()

    async def _round(self) -> None:
        positions = {n: shard.position for n, shard in self.shards.items() if n not in self._paused}
        fetched = await self._reader.read(positions, self.batch_records, self.linger_s)
        if not self._reader.joined:
            return
        self.shards = {n: one for n, one in self.shards.items() if n in self._reader.assigned}
        work = {n: self.feed(shard, fetched.get(n)) for n, shard in self.shards.items()}
        if time.monotonic() >= self._claim_at:
            work |= {number: self._claim(number) for number in self._unclaimed()}
        await asyncio.gather(*map(self._attempt, work, work.values()))

        if self.shards and time.monotonic() >= self._pace_at:
            self._pace_at = time.monotonic() + 1
            self._mirror()
            try:
                self._paused = await self.held_back()
            except Unavailable:
                self._paused = set()

    async def _attempt(self, number: int, work: Awaitable[None]) -> None:
        try:
            await work
        except Unavailable as error:
            if self.shards.pop(number, None) or isinstance(error, Refused):
                log.warning("Let go of %s: %s", self.role.unit(number), error)
            self._claim_at = time.monotonic() + RETRY_S

    async def _claim(self, number: int) -> None:
        shard = await Shard.claim(self.link, self.role, number, self.watch.layout.generation)
        self.shards[number] = shard
        log.info("Took over %s at offset %d.", self.role.unit(number), shard.position)

    def _unclaimed(self) -> list[int]:
        return [n for n in self._reader.assigned if n < self.units and n not in self.shards]

    def _mirror(self) -> None:
        self._reader.mirror({number: shard.head.offset for number, shard in self.shards.items()})

    def _swamped(self, receivers: list[Head]) -> bool:
        """Whether one of the next stage's units is far behind what we have sent it."""
        ends = self.link.writer.ends
        return any(
            ends.get((self.role.writes, number), 0) - head.offset > MAX_UNREAD_CHUNKS
            for number, head in enumerate(receivers)
        )
