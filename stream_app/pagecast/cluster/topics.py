"""Topic administration."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.protocol.consumer.offsets import OffsetSpec

from pagecast.cluster.clients import CONNECT_MS, LARGEST_RECORD, kafka_errors, kafka_python
from pagecast.errors import PagecastError, Unavailable
from pagecast.settings.cluster import ClusterSettings

# Nothing in an internal topic may expire unread. The workers delete what they are done with.
INTERNAL = {
    "cleanup.policy": "delete",
    "retention.ms": "-1",
    "retention.bytes": "-1",
    "segment.bytes": str(64 * 2**20),
}
# Managed services cap a topic's largest message, and refuse to create one that asks for more.
MESSAGE_CAPS = LARGEST_RECORD, 8 * 2**20, 4 * 2**20, 2 * 2**20


@dataclass(frozen=True)
class Topic:
    name: str
    id: str | None  # differs when a topic is deleted and made again; old brokers have none
    partitions: int


class _RefusedConfigs(PagecastError):
    """The brokers will not create a topic with these settings."""


class Topics:
    """Methods block."""

    def __init__(self, settings: ClusterSettings) -> None:
        self._settings = settings
        self._admin = kafka_python(KafkaAdminClient, settings, request_timeout_ms=CONNECT_MS)

    def events(self) -> Topic:
        return self._ensure(self._settings.events_topic, self._settings.partitions, {})

    def forecasts(self) -> Topic:
        name, partitions = self._settings.forecasts_topic, self._settings.forecasters
        for cap in MESSAGE_CAPS:
            with suppress(_RefusedConfigs):
                return self._ensure(name, partitions, {"max.message.bytes": str(cap)})
        return self._ensure(name, partitions, {})

    def dead(self) -> Topic:
        return self._ensure(self._settings.dead_topic, 1, {})

    def internal(self, name: str, partitions: int) -> Topic:
        """With at least so many partitions."""
        topic = self._ensure(name, partitions, INTERNAL)
        if topic.partitions < partitions:
            with kafka_errors(self._settings), suppress(errors.InvalidPartitionsError):
                self._admin.create_partitions({name: partitions})
            return self._await(name, partitions)
        return topic

    def describe(self, name: str) -> Topic | None:
        with kafka_errors(self._settings):
            (found,) = self._admin.describe_topics([name])
            if found["error_code"] == errors.UnknownTopicOrPartitionError.errno:
                return None
            if found["error_code"]:
                raise errors.for_code(found["error_code"])(name)
        return Topic(name, found.get("topic_id"), len(found["partitions"]))

    def starts(self, name: str, partitions: Iterable[int]) -> dict[int, int]:
        return self._offsets(name, partitions, OffsetSpec.EARLIEST)

    def ends(self, name: str, partitions: Iterable[int]) -> dict[int, int]:
        """The records of open transactions lie before these."""
        return self._offsets(name, partitions, OffsetSpec.LATEST)

    def delete_before(self, name: str, offsets: Mapping[int, int]) -> None:
        with kafka_errors(self._settings):
            self._admin.delete_records({TopicPartition(name, p): o for p, o in offsets.items()})

    def close(self) -> None:
        self._admin.close()

    def _offsets(self, name: str, partitions: Iterable[int], spec: OffsetSpec) -> dict[int, int]:
        with kafka_errors(self._settings):
            specs = {TopicPartition(name, partition): spec for partition in partitions}
            found = self._admin.list_partition_offsets(specs)
        return {place.partition: answer.offset for place, answer in found.items()}

    def _ensure(self, name: str, partitions: int, configs: dict[str, str]) -> Topic:
        if self.describe(name) is None:
            replicas = self._settings.replicas or -1
            shape = {"num_partitions": partitions, "replication_factor": replicas}
            with kafka_errors(self._settings), suppress(errors.TopicAlreadyExistsError):
                try:
                    self._admin.create_topics({name: shape | {"configs": configs}})
                except (errors.PolicyViolationError, errors.InvalidConfigurationError) as error:
                    advice = "create it yourself, or change cluster.replicas or the partitions"
                    raise _RefusedConfigs(f"Kafka refused {name} ({error}); {advice}") from error
        return self._await(name, 1)

    def _await(self, name: str, partitions: int) -> Topic:
        """Brokers hear of a new topic a moment after it is made."""
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            with suppress(Unavailable):
                if (topic := self.describe(name)) and topic.partitions >= partitions:
                    self.ends(name, range(topic.partitions))
                    return topic
            time.sleep(0.1)
        raise Unavailable(f"the topic {name} has no leader; check the brokers")
