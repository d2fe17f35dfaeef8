"""One stage on Kafka: a Faust app with one agent, and the tasks that its group assigns to it."""

import asyncio
import logging
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from faust import StreamT
from faust.types import TP

from pagecast.agents.app import App
from pagecast.cluster.consumer import BatchSchema, BatchTransport
from pagecast.cluster.reader import Batching, Fetched, Reader
from pagecast.cluster.roles import Role
from pagecast.cluster.task import Link, Task
from pagecast.cluster.watch import Watch
from pagecast.errors import Unavailable
from pagecast.state.redis import Head, Refused
from pagecast.support.service import Service

log = logging.getLogger(__name__)

MAX_UNREAD_CHUNKS = 1000  # in a partition of the next stage's topic
CONCURRENCY = 16  # tasks that may wait for Redis or Kafka at once


class StageService(Service):
    """Each stage has an app of its own, because a Faust app is one consumer group."""

    batching: Batching

    def __init__(self, link: Link, watch: Watch, role: Role) -> None:
        super().__init__()
        self.link, self.watch, self.role = link, watch, role
        self.tasks: dict[int, Task] = {}  # by partition
        self.dropped_at: dict[int, float] = {}  # of the tasks that have not been claimed back
        self._assigned: set[int] = set()
        self._claiming = asyncio.Lock()
        self._reader = Reader(link.settings.cluster, role.reads, role.group, self.batching)

        app = App(role.group)
        BatchTransport(app, self._reader, self.tasks)
        topic = app.topic(role.reads, schema=BatchSchema())
        app.agent(topic, name=role.stage.name, concurrency=CONCURRENCY)(self.agent)
        app.on_partitions_assigned.connect(self._on_assigned)  # type: ignore[arg-type]
        app.on_partitions_revoked.connect(self._on_revoked)  # type: ignore[arg-type]
        self.add_dependency(app)

    @property
    @abstractmethod
    def size(self) -> int:
        """How many tasks this stage has, in all workers."""

    @abstractmethod
    async def agent(self, batches: StreamT[Fetched]) -> None:
        """Handle each batch inside `holding`."""

    async def held_back(self) -> set[int]:
        """The tasks that should read nothing for now."""
        return set()

    @property
    def ready(self) -> bool:
        return self._reader.joined and not self._unclaimed(self._reader.assigned)

    @contextmanager
    def holding(self, batch: Fetched) -> Iterator[Task]:
        """The batch's task. After a failure it is dropped, to be loaded from Redis again."""
        try:
            yield self.tasks[batch.partition]
        except Unavailable as error:
            self._drop(batch.partition, error)

    def swamped(self, receivers: list[Head]) -> bool:
        """Whether one of the next stage's tasks is far behind what we have sent it."""
        ends = self.link.writer.ends
        return any(
            ends.get((self.role.writes, number), 0) - head.offset > MAX_UNREAD_CHUNKS
            for number, head in enumerate(receivers)
        )

    async def _on_assigned(self, app: App, assigned: set[TP], **_: object) -> None:
        self._assigned = {place.partition for place in assigned}
        await self._claim_all()

    async def _on_revoked(self, app: App, revoked: set[TP], **_: object) -> None:
        async with self._claiming:
            for place in revoked:
                self._assigned.discard(place.partition)
                self.tasks.pop(place.partition, None)
                self.dropped_at.pop(place.partition, None)

    @Service.timer(1)
    async def _maintain(self) -> None:
        """Claim what was dropped or added, and apply back pressure."""
        await self._claim_all()
        try:
            paused = await self.held_back() if self.tasks else set()
        except Unavailable:
            paused = set()
        for number, task in self.tasks.items():
            task.paused = number in paused

    async def _claim_all(self) -> None:
        async with self._claiming:
            await asyncio.gather(*map(self._claim, self._unclaimed(self._assigned)))

    async def _claim(self, number: int) -> None:
        try:
            task = await Task.claim(self.link, self.role, number, self.watch.layout.generation)
        except Unavailable as error:
            self._drop(number, error)
        else:
            self.tasks[number] = task
            self.dropped_at.pop(number, None)
            log.info("Took over %s at offset %d.", self.role.task(number), task.position)

    def _drop(self, number: int, error: Unavailable) -> None:
        self.dropped_at.setdefault(number, time.monotonic())
        if self.tasks.pop(number, None) or isinstance(error, Refused):
            log.warning("Let go of %s: %s", self.role.task(number), error)

    def _unclaimed(self, assigned: set[int]) -> list[int]:
        return [number for number in assigned if number < self.size and number not in self.tasks]
