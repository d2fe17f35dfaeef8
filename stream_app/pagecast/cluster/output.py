"""Read the output topic."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from typing import Any

import msgspec
from kafka import KafkaConsumer, TopicPartition

from pagecast.cluster.clients import kafka_errors, kafka_python
from pagecast.cluster.topics import Topics
from pagecast.errors import Unavailable
from pagecast.records import Record, from_json
from pagecast.settings.cluster import ClusterSettings


class OutputTopic:
    """Outside any consumer group. Methods block; use it from one thread at a time."""

    def __init__(self, settings: ClusterSettings, *, from_start: bool = False) -> None:
        self._settings = settings
        with closing(Topics(settings)) as topics:
            topic = topics.forecasts()
            self._ends = topics.ends(topic.name, range(topic.partitions))
            starts = topics.starts(topic.name, self._ends) if from_start else self._ends
        self._positions = dict(starts)
        self._consumer: Any = kafka_python(
            KafkaConsumer, settings, auto_offset_reset="earliest", metrics_enabled=False
        )
        self._consumer.assign([TopicPartition(topic.name, partition) for partition in starts])
        for partition, offset in starts.items():
            self._consumer.seek(TopicPartition(topic.name, partition), offset)

    @property
    def caught_up(self) -> bool:
        """Whether all that the topic held when it was opened has been read."""
        return all(self._positions[partition] >= end for partition, end in self._ends.items())

    def poll(self) -> list[bytes]:
        """Records in JSON. Waits up to half a second for some."""
        values = []
        with suppress(Unavailable), kafka_errors(self._settings):
            for place, records in self._consumer.poll(500).items():
                self._positions[place.partition] = records[-1].offset + 1
                values += [record.value for record in records if record.value]
        return values

    def close(self) -> None:
        self._consumer.close()


async def follow(settings: ClusterSettings) -> AsyncIterator[list[Record]]:
    """Records from now on. What is not a record that we know is left out."""
    output = await asyncio.to_thread(OutputTopic, settings)

    def poll() -> list[Record]:
        records = []
        for value in output.poll():
            with suppress(msgspec.DecodeError):
                records.append(from_json(value))
        return records

    polling = None
    try:
        while True:
            polling = asyncio.get_running_loop().run_in_executor(None, poll)
            if records := await asyncio.shield(polling):
                yield records
    finally:
        if polling is not None:
            await asyncio.wait([polling])
        output.close()
