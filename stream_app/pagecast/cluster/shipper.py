"""Events into the input topic, one a record."""

import os
import time
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from threading import Event
from typing import Any

import msgspec
from kafka import KafkaProducer

from pagecast.cluster.clients import kafka_errors, kafka_python
from pagecast.cluster.topics import Topics
from pagecast.events import DEFAULT_SITE, Batch, Lines
from pagecast.ingest.formats.native import to_json
from pagecast.settings import Settings
from pagecast.settings.cluster import ClusterSettings
from pagecast.state.sqlite import SqliteStore
from pagecast.state.version import seal, unseal

IN_FLIGHT = 5000  # events; no partition gets further ahead of another
POLL_S = 0.2
DELIVERY_MS = 3_600_000  # how long the brokers may be away
POSITIONS = "positions"


class _Keyed(msgspec.Struct):
    visitor: str = ""
    site: str = DEFAULT_SITE


class Shipper:
    """Methods block."""

    def __init__(self, settings: ClusterSettings) -> None:
        self.lines, self.events, self._settings = Lines(), 0, settings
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
        values, decode = to_json(batch.events), msgspec.json.Decoder(_Keyed).decode
        with kafka_errors(self._settings):
            for start in range(0, len(values), IN_FLIGHT):
                sent = []
                for value in values[start : start + IN_FLIGHT]:
                    event = decode(value)
                    key = (event.visitor or event.site).encode()
                    sent.append(self._producer.send(self.topic.name, value, key))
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
        with closing(Follower(*inputs, settings, positions)) as follower:
            while not (stop.is_set() or follower.ended):
                batch, caught_up = follower.poll()
                if batch.lines.read or len(batch.events):
                    shipper.send(batch)
                    store.commit({}, {POSITIONS: seal(follower.positions)})
                if caught_up:
                    time.sleep(POLL_S)
