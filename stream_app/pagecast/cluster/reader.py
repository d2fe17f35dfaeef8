"""Read a topic in whole batches, from offsets that the caller keeps."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, filterfalse, groupby
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from pagecast.cluster.clients import librdkafka
from pagecast.errors import PagecastError
from pagecast.settings.cluster import ClusterSettings

log = logging.getLogger(__name__)

WAIT_S = 0.25  # for a first record
BLOCK = 1000  # messages taken at a time, so that they are unpacked while in the CPU's cache
TUNING = {
    "fetch.wait.max.ms": 250,
    "fetch.queue.backoff.ms": 10,
    # Small fetches reuse their memory, and keep the partitions level.
    "max.partition.fetch.bytes": 131_072,
    "queued.min.messages": 20_000,
    "queued.max.messages.kbytes": 16_384,
    "topic.metadata.refresh.interval.ms": 10_000,
    "max.poll.interval.ms": 900_000,
}
HOPELESS = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
    KafkaError._NOT_IMPLEMENTED,
}


class OutOfRange(PagecastError):
    """The topic no longer holds the offset at which reading was to resume."""


@dataclass
class Fetched:
    """What one partition gave."""

    values: list[bytes] = field(default_factory=list)
    runs: list[Sequence[int]] = field(default_factory=list)  # of their offsets
    end: int = -1  # the offset to read next; transactions leave gaps, so it is not a count
    at_end: bool = False

    @cached_property
    def offsets(self) -> list[int]:
        return list(chain.from_iterable(self.runs))

    def add(self, records: list[Any]) -> None:
        self.values += [record.value() or b"" for record in records]
        span = range(records[0].offset(), records[-1].offset() + 1)
        self.runs.append(span if len(span) == len(records) else [r.offset() for r in records])


class Reader:
    """The consumer group says which partitions are ours; nothing is read until `read` asks."""

    def __init__(self, settings: ClusterSettings, topic: str, group: str) -> None:
        self.assigned: frozenset[int] = frozenset()
        self.joined = False
        self._topic = topic
        self._positions: dict[int, int] | None = {}  # None after a rebalance
        self._thread = ThreadPoolExecutor(1, group)
        timeout_ms = int(settings.member_timeout_s * 1000)
        self._consumer = librdkafka(
            Consumer,
            settings,
            TUNING | {"session.timeout.ms": timeout_ms, "heartbeat.interval.ms": timeout_ms // 10},
            group_id=group,
            group_protocol="classic",
            partition_assignment_strategy="roundrobin",
            enable_auto_commit=False,
            enable_auto_offset_store=False,
            enable_partition_eof=True,
            auto_offset_reset="error",
            isolation_level="read_committed",
        )

    def join(self) -> None:
        self._consumer.subscribe([self._topic], on_assign=self._assign, on_revoke=self._revoke)

    async def read(
        self, positions: Mapping[int, int], most: int, linger_s: float
    ) -> dict[int, Fetched]:
        """Records of these partitions only, from these offsets."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._read, dict(positions), most, linger_s)

    def mirror(self, offsets: Mapping[int, int]) -> None:
        """Tell Kafka how far we are, for lag monitors. We never read these offsets back."""
        if offsets:
            with suppress(KafkaException):
                self._consumer.commit(offsets=self._places(offsets), asynchronous=True)

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._consumer.close)
        self._thread.shutdown()

    def _read(self, positions: dict[int, int], most: int, linger_s: float) -> dict[int, Fetched]:
        if self.joined and positions != self._positions:
            self._consumer.assign(self._places(positions))
            self._positions = positions
        first = self._consumer.poll(WAIT_S)
        if first is None:
            return {}
        fetched: dict[int, Fetched] = defaultdict(Fetched)
        self._sort([first], fetched)
        deadline, room = time.monotonic() + linger_s, most - 1
        while room and self._positions is not None:
            wanted = min(room, BLOCK)
            messages = self._consumer.consume(wanted, max(deadline - time.monotonic(), 0))
            self._sort(messages, fetched)
            room = room - wanted if len(messages) == wanted else 0
        if self._positions is None:
            return {}  # a rebalance in the middle of a batch may have cut records out of it
        positions.update({partition: one.end for partition, one in fetched.items()})
        return fetched

    def _sort(self, messages: list[Message], fetched: dict[int, Fetched]) -> None:
        """Add records and end marks to their partitions' parts of `fetched`."""
        if self._positions is None:
            return
        for partition, same in groupby(messages, Message.partition):
            run: list[Any] = list(same)
            events: list[Any] = list(filter(Message.error, run))
            for event in events:
                if event.error().code() != KafkaError._PARTITION_EOF:
                    self._complain(event.error(), partition)
                    run = [other for other in run if other is not event]
            if run and partition is not None:
                part = fetched[partition]
                if records := list(filterfalse(Message.error, run)) if events else run:
                    part.add(records)
                part.at_end = run[-1].error() is not None
                part.end = run[-1].offset() + (not part.at_end)

    def _complain(self, error: KafkaError, partition: int | None) -> None:
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            raise OutOfRange(f"partition {partition} of {self._topic} has lost unread records")
        if error.fatal() or error.code() in HOPELESS:
            raise PagecastError(f"cannot read {self._topic}: {error.str()}")
        log.warning("Reading %s: %s", self._topic, error.str())

    def _assign(self, consumer: Consumer, places: list[TopicPartition]) -> None:
        consumer.assign([])
        self.assigned = frozenset(place.partition for place in places)
        self.joined, self._positions = True, None

    def _revoke(self, *_: object) -> None:
        self.joined, self._positions = False, None

    def _places(self, offsets: Mapping[int, int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, *place) for place in offsets.items()]
