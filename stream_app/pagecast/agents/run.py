"""Put together `pagecast run`: followed files, polled feeds, the state and the side services."""

import logging
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from pagecast.agents.embedded import POSITIONS, Embedded
from pagecast.agents.feeds import Feeds
from pagecast.agents.services import run_with_services
from pagecast.host import Reload
from pagecast.ingest.files.follow import Follower, Positions
from pagecast.records import Record, to_json_lines
from pagecast.settings import Settings
from pagecast.state.sqlite import SqliteStore
from pagecast.state.version import unseal

log = logging.getLogger(__name__)


async def follow(
    logs: list[Path],
    uploads: list[Path],
    traffic: list[Path],
    folder: Path,
    out: BinaryIO | None,
    settings: Settings,
    reload: Reload,
) -> None:
    """Runs until it is stopped by a signal."""

    def write(records: list[Record]) -> None:
        assert out is not None
        out.write(to_json_lines(records))
        out.flush()

    with closing(SqliteStore(folder)) as store:
        saved = store.recall(POSITIONS)
        positions = unseal(saved, Positions) if saved else None
        log.info("%s %s", "Resuming from" if saved else "Keeping state in", folder)
        follower = Follower(logs, uploads, traffic, settings, positions, holds_records=bool(out))
        with closing(follower):
            host = Embedded(follower, store, settings, write if out else None)
            feeds = Feeds(host, lambda: follower.homes, host.accept)
            await run_with_services(host, host, feeds, reload=reload)
