"""Sources that grow: a log file, a pipe, and a table that is appended to or saved anew."""

import logging
import os
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Thread

import numpy as np
from xxhash import xxh3_64_intdigest as digest

from pagecast.errors import PagecastError
from pagecast.ingest.files import CHUNK_BYTES, File
from pagecast.ingest.merge import Source
from pagecast.ingest.parsed import NO_EVENT, Parsed
from pagecast.ingest.positions import SAMPLE_BYTES, Mark, TableMark
from pagecast.ingest.reader import Reader
from pagecast.ingest.sources import LogSource, read_table
from pagecast.ingest.tables import TableReader
from pagecast_models.arrays import Ids

log = logging.getLogger(__name__)

SETTLED_S = 5  # a file this long unchanged is not in the middle of being saved
ABANDONED_S = 600
REMEMBERED_ROWS = 10_000


def version(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_size, stat.st_mtime_ns


class Tail(LogSource):
    """An open log. It is read through its handle, so it may be renamed or deleted."""

    def __init__(self, path: Path, file: File, mark: Mark, reader: Reader) -> None:
        super().__init__(file.name, reader, offset=mark.offset, header=mark.header)
        self.path, self.file, self.mark = path, file, mark
        self.over = False  # nothing more will come from this handle
        self._opened = self.stat()
        before = min(mark.offset, SAMPLE_BYTES)
        self._recent = file.read_at(mark.offset - before, before)
        self._read(SAMPLE_BYTES)

    def stat(self) -> os.stat_result:
        return os.fstat(self.file.raw.fileno())

    @property
    def lag(self) -> int:
        if self.over and not self.waiting:
            return 0
        done = self.file.raw.tell() if self.file.gzipped else self.chunker.offset
        return max(self.stat().st_size - done, 0) + self.chunker.whole - self.taken

    def refresh(self) -> None:
        if self.over or self.more:
            return
        stat = self.stat()
        if not self.mark.fits(self.file):
            self.over = True
        elif stat.st_size > self.chunker.offset:
            self.more = True
        elif stat.st_nlink == 0:
            self.over = True
        elif self._last_line_is_whole(time.time() - stat.st_mtime):
            self.feed(b"", final=True)

    def _last_line_is_whole(self, idle_s: float) -> bool:
        """Whether a last line that lacks its newline need not be waited for."""
        line = self.chunker.partial
        if not line or idle_s < (SETTLED_S if line.endswith((b'"', b"}")) else ABANDONED_S):
            return False
        return not self.reader.read([line], self.header).unreadable.any()

    def fill(self) -> None:
        if self.file.gzipped or self.mark.fits(self.file):
            self._read(CHUNK_BYTES)
        else:  # truncated in place
            self.more, self.over = False, True
            self.add(Parsed.skipped(0))

    def _read(self, size: int) -> None:
        data = self.file.read(size)
        self.more = len(data) == size
        self.over = self.file.gzipped and not self.more
        self.feed(data, final=self.over and not self.file.damaged)
        self._recent = (self._recent + data[-SAMPLE_BYTES:])[-SAMPLE_BYTES:]
        self.mark.seen, self.mark.tail = self.chunker.offset, digest(self._recent)
        if not self.mark.head and self.mark.seen >= SAMPLE_BYTES:
            self.mark.head = digest(self.file.read_at(0, SAMPLE_BYTES))
            self.file.seek(self.mark.seen)

    def take(self, lines: int) -> Parsed:
        taken = super().take(lines)
        self.mark.offset, self.mark.header = self.taken, self.header
        return taken

    def close(self) -> None:
        if self.file.gzipped and self.over and not self.waiting:
            self.mark.finished = version(self._opened)
        self.file.close()


class Pipe(LogSource):
    """A thread does the waiting. `kind` is set for a table, whose rows must come in order."""

    def __init__(self, path: Path, reader: Reader, kind: str | None = None) -> None:
        super().__init__(str(path), reader, kind)
        self.over = False
        self._table = TableReader(self.name, kind, reader) if kind else None
        self._pieces: Queue[bytes] = Queue(64)
        Thread(target=self._listen, args=(path,), daemon=True).start()

    def _listen(self, path: Path) -> None:
        try:
            with closing(File(path)) as file:
                while piece := file.read_some(CHUNK_BYTES // 4):
                    self._pieces.put(piece)
        except (PagecastError, OSError) as error:
            log.error("%s", error)
        self._pieces.put(b"")

    @property
    def lag(self) -> int:
        return self.chunker.whole - self.taken

    def refresh(self) -> None:
        self.more = not self.over

    def fill(self) -> None:
        data = bytearray()
        with suppress(Empty):
            while len(data) < CHUNK_BYTES and not self.over:
                piece = self._pieces.get(timeout=0 if data else 0.02)
                data += piece
                self.over = not piece
        self.more = bool(data) and not self.over
        self.feed(bytes(data), final=self.over)
        if self.over:
            self.check_readable()

    def parse(self, chunk: bytes) -> Parsed:
        return self._table.read(chunk) if self._table else super().parse(chunk)

    def advance(self, lines: int) -> None:
        self._ends, self.taken = self._ends[:0], self.chunker.whole  # a pipe cannot be resumed


class TableTail(Source):
    """Reads a table again whenever it changes, and hands on the rows that are new."""

    def __init__(self, path: Path, kind: str, mark: TableMark, reader: Reader) -> None:
        super().__init__(kind)
        self.more = False
        self._path, self._kind, self._mark, self._reader = path, kind, mark, reader
        self._rows: Ids = np.zeros(0, np.uint64)
        self._version: object = None
        self._rest_until = 0.0
        self._load()

    @property
    def lag(self) -> int:
        return 32 * self.waiting  # about the length of a row

    def refresh(self) -> None:
        if not self.waiting and time.monotonic() >= self._rest_until:
            try:
                self._load()
            except FileNotFoundError:
                pass  # it is being replaced
            except (PagecastError, OSError) as error:
                log.warning("%s", error)

    def _load(self) -> None:
        stat, started = self._path.stat(), time.monotonic()
        settled = time.time() - stat.st_mtime >= SETTLED_S
        if self._version in ((version(stat), settled), (version(stat), True)):
            return
        self._version = version(stat), settled
        with closing(File(self._path)) as file:
            data = file.read_table()
        if settled or file.gzipped or data.endswith(b"\n"):
            self._version = version(stat), True
        else:
            data = data[: data.rfind(b"\n") + 1]
        parsed = read_table(file.name, data, self._kind, self._reader)

        mark, is_event = self._mark, parsed.kind != NO_EVENT
        recent = np.flatnonzero(is_event & (parsed.time > mark.floor))
        rows, new = np.zeros(len(parsed), np.uint64), np.zeros(len(parsed), bool)
        rows[recent] = _digests(parsed[recent])
        new[recent] = ~np.isin(rows[recent], mark.rows)
        for reason in set(parsed.reason[~is_event].tolist()):
            new[np.flatnonzero(parsed.reason == reason)[mark.skipped.get(reason, 0) :]] = True
        self._rows = rows[new]
        self.add(parsed[new])
        if (spent_s := time.monotonic() - started) > 0.1:  # a large table must not hog the loop
            self._rest_until = started + 10 * spent_s

    def take(self, lines: int) -> Parsed:
        taken, mark = super().take(lines), self._mark
        rows, self._rows = self._rows[:lines], self._rows[lines:]
        is_event = taken.kind != NO_EVENT
        mark.skipped = dict(Counter(mark.skipped) + Counter(taken.reason[~is_event].tolist()))
        times = np.concatenate([mark.times, taken.time[is_event]])
        if len(times) > REMEMBERED_ROWS:
            oldest = np.sort(times)[-REMEMBERED_ROWS]
            mark.floor = float(times[times < oldest].max(initial=mark.floor))
        kept = times > mark.floor
        mark.times, mark.rows = times[kept], np.concatenate([mark.rows, rows[is_event]])[kept]
        return taken


def _digests(rows: Parsed) -> Ids:
    """Equal rows are told apart by their number. A mended title makes no new row."""
    earlier: Counter[object] = Counter()
    digests = []
    columns = (rows.time, rows.kind, rows.amount, rows.site, rows.page)
    for row in zip(*(column.tolist() for column in columns), strict=True):
        earlier[row] += 1
        digests.append(digest(repr(row).encode(), earlier[row]))
    return np.array(digests, np.uint64)
