"""Events into the input topic, one a record, each with its source and position."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from hashlib import sha256
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any

import msgspec
import numpy as np
from kafka import KafkaProducer
from xxhash import xxh3_64_hexdigest

from pagecast.cluster.clients import kafka_errors, kafka_python
from pagecast.cluster.topics import Topics
from pagecast.engine.time.repeats import MAX_LOGS
from pagecast.events import Batch, Events, Kind, Lines, grouped, source_name
from pagecast.ingest.formats.native import MAX_SOURCE_LENGTH, sum_noise, to_json
from pagecast.settings import Settings
from pagecast.settings.cluster import ClusterSettings
from pagecast.state.sqlite import SqliteStore
from pagecast.state.version import seal, unseal
from pagecast_models.core.arrays import Ints
from pagecast_models.core.sorting import distinct

IN_FLIGHT = 5000  # events; no partition gets further ahead of another
POLL_S = 0.2
DELIVERY_MS = 3_600_000  # how long the brokers may be away
POSITIONS, NUMBERING = "positions", "numbering"


class Numbering(msgspec.Struct):
    """Gives each event its position, so that the router can drop what is sent again.

    Each site and kind of event in a log is numbered apart. Its numbers then depend on the log
    alone, however that is cut into batches and merged with others.
    """

    host: str = msgspec.field(default_factory=socket.gethostname)
    reached: dict[str, int] = {}  # by log, site and kind; the least recently used first

    def number(self, events: Events) -> Events:
        events = sum_noise(events)
        source, position = events.source.copy(), events.position.copy()
        for log, rows in _sequences(events):
            name = f"{self.host}:{source_name(events.source[rows[0]])}"[: MAX_SOURCE_LENGTH - 20]
            key = xxh3_64_hexdigest(ascii(log).encode())
            ends = self.reached.pop(key, 0) + np.maximum(events.amount[rows], 1).cumsum()
            source[rows], position[rows], self.reached[key] = f"{name}#{key}", ends, int(ends[-1])
        for key in list(islice(self.reached, max(len(self.reached) - MAX_LOGS, 0))):
            del self.reached[key]
        return replace(events, source=source, position=position)


def _sequences(events: Events) -> Iterator[tuple[tuple[str, str, int], Ints]]:
    """The rows of each log, site and kind that no earlier shipper has numbered."""
    new = np.flatnonzero(events.position == 0)
    for log, of_log in grouped(events.source[new]):
        for site, of_site in grouped(events.site[new[of_log]]):
            rows = new[of_log][of_site]
            for kind in distinct(events.kind[rows]):
                yield (log, site, kind), rows[events.kind[rows] == kind]


class Shipper:
    """Methods block."""

    def __init__(self, settings: ClusterSettings) -> None:
        self.lines, self.events, self._settings = Lines(), 0, settings
        self.numbering = Numbering()
        with closing(Topics(settings)) as topics:
            self.topic = topics.events()
        self._producer: Any = kafka_python(
            KafkaProducer,
            settings,
            compression_type=None if settings.compression == "none" else settings.compression,
            linger_ms=1000,  # `send` flushes sooner
            batch_size=256 * 1024,
            delivery_timeout_ms=DELIVERY_MS,
            max_block_ms=DELIVERY_MS,
            metrics_enabled=False,
        )

    def send(self, batch: Batch) -> None:
        """Returns once Kafka has it all. The key is the visitor, or else the site."""
        events = self.numbering.number(batch.events)
        values = to_json(events)
        keys = np.where(events.kind <= Kind.PREFETCH, events.visitor, events.site).tolist()
        with kafka_errors(self._settings):
            for start in range(0, len(values), IN_FLIGHT):
                part = slice(start, start + IN_FLIGHT)
                sent = [
                    self._producer.send(self.topic.name, value, key.encode())
                    for value, key in zip(values[part], keys[part], strict=True)
                ]
                self._producer.flush()
                if failed := next((future for future in sent if future.failed()), None):
                    raise failed.exception
        self.lines.add(batch.lines)
        self.events += len(values)

    def close(self) -> None:
        self._producer.close(timeout=1)


def follow_files(
    shipper: Shipper,
    inputs: tuple[list[Path], list[Path], list[Path]],
    settings: Settings,
    folder: Path | None,
    stop: Event,
) -> None:
    """Ship what the files hold and what is added. A restart goes on where this left off."""
    from pagecast.ingest.files.follow import Follower, Positions

    paths = sorted(path.absolute() for group in inputs for path in group)
    if folder is None:
        job = repr((shipper.topic.name, shipper.topic.id, paths))
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        folder = home / "pagecast" / f"ship-{sha256(job.encode()).hexdigest()[:12]}"
    piped = all(str(path) == "-" for group in inputs for path in group)
    with closing(SqliteStore(None if piped else folder)) as store:
        saved = store.recall(POSITIONS)
        positions = unseal(saved, Positions) if saved else None
        if saved := store.recall(NUMBERING):
            shipper.numbering = msgspec.json.decode(saved, type=Numbering)
        # A container that is started again has a new host name, and must go on under the old.
        store.commit({}, {NUMBERING: msgspec.json.encode(shipper.numbering)})
        with closing(Follower(*inputs, settings, positions)) as follower:
            while not (stop.is_set() or follower.ended):
                batch, caught_up = follower.poll()
                if batch.lines.read or len(batch.events):
                    shipper.send(batch)
                    numbering = msgspec.json.encode(shipper.numbering)
                    store.commit({}, {POSITIONS: seal(follower.positions), NUMBERING: numbering})
                if caught_up:
                    time.sleep(POLL_S)
