"""A Faust transport whose events are whole batches, read from the offsets that Redis holds.

Faust's own drivers make an event of each record, and resume from the offsets that Kafka holds.
Its fetcher, conductor, acknowledgements and rebalance signals work here as they do with those.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Any

from faust import Schema
from faust.transport import base
from faust.transport.drivers import confluent
from faust.types import TP, ConsumerMessage, Message

from pagecast.agents.app import App
from pagecast.cluster.reader import Fetched, Reader
from pagecast.cluster.task import Task

GRACE_S = 20  # to finish the batches in hand after a signal


class BatchSchema(Schema):  # type: ignore[type-arg]
    def loads_value(self, app: Any, message: Message, **_: Any) -> Any:
        """The agents decode a batch themselves, off the event loop."""
        return message.value


class BatchTransport(base.Transport):
    def __init__(self, app: App, reader: Reader, tasks: Mapping[int, Task]) -> None:
        """`tasks` are those that the app holds at any moment, by partition."""
        super().__init__(app.conf.broker, app)
        self.reader, self.tasks = reader, tasks
        app.transport = self

    def create_consumer(self, callback: Any, **options: Any) -> "BatchConsumer":
        return BatchConsumer(self, callback, loop=self.loop, **options)


class BatchConsumer(confluent.Consumer):
    """Reads in rounds. Each gives every task one batch, which may be empty.

    A round is acknowledged before the next is read, so no rebalance finds a batch in hand.
    """

    logger = App.logger

    def __init__(self, transport: BatchTransport, *arguments: Any, **options: Any) -> None:
        self._reader, self._held = transport.reader, transport.tasks
        self._signalled: set[TP] = set()
        self._batches: Counter[TP] = Counter()  # Faust's offsets: they count batches
        super().__init__(transport, *arguments, **options)

    def _new_consumer_thread(self) -> Any:
        return self._reader

    async def subscribe(self, topics: Any) -> None:
        self._reader.join()
        await self.app._fetcher.maybe_start()  # type: ignore[attr-defined]

    def assignment(self) -> set[TP]:
        return self._signalled

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        reader, tasks = self._reader, dict(self._held)
        fetched = await reader.read({n: one.position for n, one in tasks.items() if not one.paused})
        if not reader.joined or self.app.should_stop:
            return
        if (assigned := {TP(reader.topic, n) for n in reader.assigned}) != self._signalled:
            await self._rebalance(assigned)
            return
        messages = [self._message(fetched.get(number) or Fetched(number)) for number in tasks]
        for message in messages:
            yield message.tp, message
        while self.flow_active and not all(message.acked for message in messages):
            await self._wait_for_ack(timeout)

    async def wait_empty(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_S):
                await super().wait_empty()

    def verify_event_path(self, now: float, tp: TP) -> None:
        """A stalled stage is reported by the worker's status."""

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        self._reader.mirror({number: task.head.offset for number, task in self._held.items()})
        return True

    async def _rebalance(self, assigned: set[TP]) -> None:
        """Kafka revokes every partition. Faust hears only of those that did not come back."""
        self.app.on_rebalance_start()
        if revoked := self._signalled - assigned:
            await self.on_partitions_revoked(revoked)
        self._signalled = assigned
        await self.on_partitions_assigned(assigned)
        self.app.flow_control.resume()
        self.resume_flow()
        self.app.on_rebalance_end()

    def _message(self, batch: Fetched) -> Message:
        place = TP(self._reader.topic, batch.partition)
        self._batches[place] += 1
        return ConsumerMessage(
            *place,
            offset=self._batches[place],
            timestamp=0,
            timestamp_type=0,
            headers=None,
            key=None,
            value=batch,  # type: ignore[arg-type]
            checksum=None,
            serialized_value_size=0,
            generation_id=self.app.consumer_generation_id,
        )
