"""Read a topic in whole batches, from offsets that the caller keeps."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, filterfalse, groupby
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from pagecast.cluster.clients import librdkafka
from pagecast.errors import PagecastError
from pagecast.settings.cluster import ClusterSettings
from pagecast.support.service import Service

log = logging.getLogger(__name__)

WAIT_S = 0.25  # for a first record
BACKLOG_LINGER_S = 1
ROUND_BYTES = 64 * 2**20  # a record may hold many lines
BLOCK = 1000  # messages taken at a time, so that they are unpacked while in the CPU's cache
TUNING = {
    "fetch.wait.max.ms": 250,
    "fetch.queue.backoff.ms": 10,
    # Only a fetch's first partition gets a batch that is larger, so the last would starve.
    "max.partition.fetch.bytes": 2**20,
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


class Batching(NamedTuple):
    """How a stage reads its topic."""

    records: int  # at most, in one round
    linger_s: float  # to fill a round
    cure: str  # what to do if the topic has lost records before they were read


@dataclass
class Fetched:
    """What one partition gave."""

    partition: int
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


class Reader(Service):
    """The consumer group says which partitions are ours; nothing is read until `read` asks."""

    def __init__(
        self, settings: ClusterSettings, topic: str, group: str, batching: Batching
    ) -> None:
        super().__init__()
        self.assigned: set[int] = set()
        self.joined = False
        self.topic, self._batching = topic, batching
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
        self._consumer.subscribe([self.topic], on_assign=self._assign, on_revoke=self._revoke)

    async def read(self, positions: dict[int, int]) -> dict[int, Fetched]:
        """Records of these partitions only, from these offsets."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._read, positions)

    def mirror(self, offsets: Mapping[int, int]) -> None:
        """Tell Kafka how far we are, for lag monitors. We never read these offsets back."""
        if offsets:
            with suppress(KafkaException):
                self._consumer.commit(offsets=self._places(offsets), asynchronous=True)

    async def on_stop(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._consumer.close)
        self._thread.shutdown()

    def _read(self, positions: dict[int, int]) -> dict[int, Fetched]:
        if self.joined and positions != self._positions:
            self._consumer.assign(self._places(positions))
            self._positions = positions
        first = self._consumer.poll(WAIT_S)
        if first is None:
            return {}
        fetched: dict[int, Fetched] = {}
        self._sort([first], fetched)
        self._fill(fetched)
        if self._positions is None:
            return {}  # a rebalance in the middle of a batch may have cut records out of it
        self._positions.update({partition: one.end for partition, one in fetched.items()})
        return fetched

    def _fill(self, fetched: dict[int, Fetched]) -> None:
        """A backlog is given longer than `linger_s`, since every round has its cost downstream."""
        started, room, size = time.monotonic(), self._batching.records - 1, 0
        linger_s = self._batching.linger_s
        while room and size < ROUND_BYTES and self._positions is not None:
            wanted, left_s = min(room, BLOCK), started + linger_s - time.monotonic()
            messages = self._consumer.consume(wanted, max(left_s, 0))
            self._sort(messages, fetched)
            room, size = room - len(messages), size + sum(map(len, messages))
            if len(messages) < wanted:
                if linger_s == BACKLOG_LINGER_S or self._unread(fetched) < room:
                    return
                linger_s = BACKLOG_LINGER_S

    def _unread(self, fetched: dict[int, Fetched]) -> int:
        """As of the brokers' last answers."""
        ends = (self._positions or {}) | {number: one.end for number, one in fetched.items()}
        marks = partial(self._consumer.get_watermark_offsets, cached=True)
        return sum(max(marks(place)[1] - place.offset, 0) for place in self._places(ends))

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
                part = fetched.setdefault(partition, Fetched(partition))
                if records := list(filterfalse(Message.error, run)) if events else run:
                    part.add(records)
                part.at_end = run[-1].error() is not None
                part.end = run[-1].offset() + (not part.at_end)

    def _complain(self, error: KafkaError, partition: int | None) -> None:
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            lost = f"partition {partition} of {self.topic} has lost unread records"
            raise PagecastError(f"{lost}. {self._batching.cure}")
        if error.fatal() or error.code() in HOPELESS:
            raise PagecastError(f"cannot read {self.topic}: {error.str()}")
        log.warning("Reading %s: %s", self.topic, error.str())

    def _assign(self, consumer: Consumer, places: list[TopicPartition]) -> None:
        consumer.assign([])
        self.assigned = {place.partition for place in places}
        self.joined, self._positions = True, None

    def _revoke(self, *_: object) -> None:
        self.joined, self._positions = False, None

    def _places(self, offsets: Mapping[int, int]) -> list[TopicPartition]:
        return [TopicPartition(self.topic, *place) for place in offsets.items()]
