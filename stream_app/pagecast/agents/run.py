"""Put together `pagecast run`: followed files, polled feeds, the state and the side services."""

import asyncio
import logging
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, TypeVar

from pagecast.agents.embedded import POSITIONS, Embedded
from pagecast.ingest.feeds import FeedPoller, FeedState
from pagecast.ingest.follow import Follower, Positions
from pagecast.records import Record, to_json_lines
from pagecast.services import run_with_services
from pagecast.settings import Settings
from pagecast.store.sqlite import SqliteStore
from pagecast.store.version import seal, unseal

log = logging.getLogger(__name__)
T = TypeVar("T")

FEEDS = "feeds"


async def follow(
    logs: list[Path],
    uploads: list[Path],
    traffic: list[Path],
    folder: Path,
    out: BinaryIO | None,
    settings: Settings,
) -> None:
    """Runs until it is stopped by a signal."""

    def write(records: list[Record]) -> None:
        assert out is not None
        out.write(to_json_lines(records))
        out.flush()

    with closing(SqliteStore(folder)) as store:
        positions = _saved(store, POSITIONS, Positions)
        log.info("%s %s", "Resuming from" if positions else "Keeping state in", folder)
        with closing(Follower(logs, uploads, traffic, settings, positions)) as follower:
            host = Embedded(follower, store, settings, write if out else None)
            poller = FeedPoller(settings, _saved(store, FEEDS, FeedState))
            await run_with_services(host, host.drive(), _poll_feeds(host, poller, follower))


async def _poll_feeds(host: Embedded, poller: FeedPoller, follower: Follower) -> None:
    await host.backlog_read()
    while host.settings.input.feeds:
        batch = await poller.poll(host.now(), follower.homes)
        if len(batch.events):
            await host.accept(batch, {FEEDS: seal(poller.state)})
        await asyncio.sleep(1)


def _saved(store: SqliteStore, name: str, kind: type[T]) -> T | None:
    note = store.recall(name)
    return unseal(note, kind) if note else None
