"""Write to Kafka, and know when all replicas have it."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from pagecast.cluster.clients import LARGEST_RECORD, librdkafka
from pagecast.errors import PagecastError, Unavailable
from pagecast.settings.cluster import ClusterSettings

IN_FLIGHT = 2000  # records of one `send`
PASSING = {
    KafkaError._MSG_TIMED_OUT,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.NOT_ENOUGH_REPLICAS,
}


@dataclass
class Post:
    """One Kafka record."""

    value: bytes
    key: bytes | None = None
    partition: int = -1  # by key
    headers: dict[str, str] = field(default_factory=dict)


class Writer:
    def __init__(self, settings: ClusterSettings, timeout_s: int = 60) -> None:
        self.ends: dict[tuple[str, int], int] = {}  # of what we wrote, by topic and partition
        tuning = {
            "compression.type": settings.compression,
            "linger.ms": 2,
            "message.max.bytes": LARGEST_RECORD,
            "message.timeout.ms": timeout_s * 1000,
            "partitioner": "murmur2_random",  # as kafka-python and Java
        }
        self._producer = librdkafka(Producer, settings, tuning, enable_idempotence=True)
        self._closed = threading.Event()
        threading.Thread(target=self._report, daemon=True).start()

    async def send(self, topic: str, posts: Sequence[Post]) -> None:
        """Posts to one partition arrive in order. After an error, any of them may have."""
        for start in range(0, len(posts), IN_FLIGHT):
            await asyncio.wrap_future(self._produce(topic, posts[start : start + IN_FLIGHT]))

    def close(self) -> None:
        self._closed.set()

    def _produce(self, topic: str, posts: Sequence[Post]) -> Future[None]:
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()
        errors: list[KafkaError | None] = []

        def delivered(error: KafkaError | None, message: Any) -> None:
            errors.append(error)
            if error is None:
                self.ends[topic, message.partition()] = (message.offset() or 0) + 1
            if len(errors) == len(posts):
                if failure := next(filter(None, errors), None):
                    done.set_exception(_failure(topic, failure))
                else:
                    done.set_result(None)

        try:
            for post in posts:
                headers: Any = post.headers
                self._producer.produce(
                    topic, post.value, post.key, post.partition, delivered, headers=headers
                )
        except BufferError as error:
            raise Unavailable(f"Kafka is not taking records for {topic}") from error
        except KafkaException as error:
            raise _failure(topic, error.args[0]) from error
        return done

    def _report(self) -> None:
        while not self._closed.is_set():
            self._producer.poll(0.5)


def _failure(topic: str, error: KafkaError) -> PagecastError:
    if error.code() in PASSING:
        return Unavailable(f"cannot write to {topic}: {error.str()}")
    large = error.code() == KafkaError.MSG_SIZE_TOO_LARGE
    cure = "raise the topic's max.message.bytes" if large else "mend that, then start again"
    return PagecastError(f"Kafka refused a record for {topic} ({error.str()}); {cure}")
