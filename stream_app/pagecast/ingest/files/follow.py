"""What the files hold, merged by time, and then whatever is added to them."""

import time
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from math import inf
from pathlib import Path

from pagecast.errors import PagecastError
from pagecast.events import Batch
from pagecast.ingest.files.chunks import STDIN, File, expand, is_pattern
from pagecast.ingest.files.gathering import Gathering
from pagecast.ingest.files.merge import next_batch
from pagecast.ingest.files.positions import Positions, TableMark
from pagecast.ingest.files.rotation import LogFiles
from pagecast.ingest.files.sources import check_log
from pagecast.ingest.files.table_tail import TableTail
from pagecast.ingest.files.tails import Pipe, Tail
from pagecast.ingest.homes import Homes
from pagecast.ingest.reader import Reader
from pagecast.settings import Settings

__all__ = ["Follower", "Positions"]

LOOK_EVERY_S = 1  # for new and rotated files, while there is still a backlog
GATHER_S = 1  # at most, for one batch: a pipe that never runs dry need not be a backlog


class Follower:
    """Raises `PagecastError` for a file that is missing or unreadable when it is first named.

    Given the `positions` of an earlier follower, it goes on exactly where that one stood.
    A caller that `holds_records` of every minute of a batch is given shorter ones.
    """

    def __init__(
        self,
        logs: Sequence[Path] | None,
        uploads: Sequence[Path] | None,
        traffic: Sequence[Path] | None,
        settings: Settings,
        positions: Positions | None = None,
        *,
        holds_records: bool = False,
    ) -> None:
        self._holds_records = holds_records
        self._positions = _copy(positions or Positions())
        self._positions.adopt(settings.input)
        # A log that gave nothing is read again: the settings may have been mended since.
        self._positions.logs = [mark for mark in self._positions.logs if mark.readable]
        proven = set(self._positions.rotated_before_ns) if self._positions.logs else set()
        self._others: list[Pipe | TableTail] = []
        reader, files = Reader(settings), []
        self._referrers = reader.classifier.referrers
        self._referrers.has_seen_prefetch = self._positions.has_seen_prefetch
        for paths, kind in ((logs, None), (uploads, "upload"), (traffic, "traffic")):
            for path in dict.fromkeys(paths or ()):
                name = str(path.absolute())
                if path == STDIN or path.is_fifo():
                    self._others.append(Pipe(path, reader, kind))
                    continue
                is_new = name not in self._positions.rotated_before_ns
                if not kind and is_pattern(path):
                    if is_new and not path.is_dir() and not expand(path):
                        raise PagecastError(f"{path}: no file matches")
                elif is_new or path.exists():
                    File(path).close()
                if kind:
                    mark = self._positions.tables.setdefault(name, TableMark())
                    self._others.append(TableTail(path, kind, mark, reader))
                else:
                    files.append(path)
        self._has_files = bool(files)
        self._files = LogFiles(files, self._positions, reader)
        self._files.refresh()
        self._looked_at = time.monotonic()
        # A log that cannot be read is a mistake. One that has worked outlives a bad line.
        unread = {tail.path for tail in self._files.tails.values() if not tail.readable}
        try:
            for path in (path.absolute() for path in files):
                for file in unread.intersection([] if str(path) in proven else expand(path)):
                    check_log(file, reader)
        except PagecastError:
            self.close()
            raise
        self._settings = settings.input
        if not self.homes.views and (uploads or traffic or settings.input.feeds):
            for tail in self._files.tails.values():
                self.homes.preview(tail)

    @property
    def _sources(self) -> list[Tail | Pipe | TableTail]:
        return [*self._files.tails.values(), *self._others]

    @property
    def _busy(self) -> bool:
        return any(source.more or source.waiting for source in self._sources)

    def poll(self) -> tuple[Batch, bool]:
        """A batch of bounded size, and whether the files held nothing more. Waits for no input."""
        gathering, until = Gathering(self._holds_records), time.monotonic() + GATHER_S
        while True:
            batch, caught_up = self._next()
            gathering.add(batch)
            is_backlog = self._busy and len(batch.events) and time.monotonic() < until
            if gathering.is_full or not is_backlog:
                return gathering.batch(), caught_up

    def _next(self) -> tuple[Batch, bool]:
        look = not self._busy or time.monotonic() - self._looked_at >= LOOK_EVERY_S
        if look:
            self._files.refresh()
            for source in self._others:
                source.refresh()
            self._looked_at = time.monotonic()
        batch = next_batch(self._sources, self._files.queued_from)
        if not batch.lines.read and not len(batch.events) and self._files.queued_from < inf:
            self._looked_at = -inf  # it is a queued file's turn
            if look:  # but none of the open ones has made room
                batch = next_batch(self._sources)
        self.homes.place(batch.events, self._settings)
        self._positions.has_seen_prefetch = self._referrers.has_seen_prefetch
        return batch, look and self._files.settled and not self._busy

    @property
    def positions(self) -> Positions:
        """A copy that covers exactly the batches returned so far."""
        return _copy(self._positions)

    @property
    def homes(self) -> Homes:
        """For the uploads that feeds report."""
        return self._positions.homes

    @property
    def lag(self) -> int:
        """Bytes not yet handed on."""
        return sum(source.lag for source in self._sources)

    @property
    def ended(self) -> bool:
        """Whether only pipes were given, and all of them are closed and read."""
        closed = all(isinstance(source, Pipe) and source.over for source in self._others)
        return closed and bool(self._others) and not self._has_files and not self._busy

    def close(self) -> None:
        while self._files.tails:
            self._files.tails.popitem()[1].close()


def _copy(positions: Positions) -> Positions:
    """Marks replace their fields and never change them in place."""
    return Positions(
        [copy(mark) for mark in positions.logs],
        {name: copy(mark) for name, mark in positions.tables.items()},
        replace(positions.homes, views=dict(positions.homes.views)),
        dict(positions.rotated_before_ns),
        positions.naming,
        positions.has_seen_prefetch,
    )
