"""Sources that grow: a log file and a pipe."""

import logging
import os
import secrets
import time
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Thread

from xxhash import xxh3_64_intdigest as digest

from pagecast.errors import PagecastError
from pagecast.ingest.files.chunks import CHUNK_BYTES, File
from pagecast.ingest.files.positions import SAMPLE_BYTES, Mark
from pagecast.ingest.files.sources import LogSource
from pagecast.ingest.formats.tables import TableReader
from pagecast.ingest.parsed import Parsed
from pagecast.ingest.reader import Reader

log = logging.getLogger(__name__)

SETTLED_S = 5  # a file this long unchanged is not in the middle of being saved
ABANDONED_S = 600


def version(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_size, stat.st_mtime_ns


class Tail(LogSource):
    """An open log. It is read through its handle, so it may be renamed or deleted."""

    def __init__(self, path: Path, file: File, mark: Mark, reader: Reader) -> None:
        super().__init__(file.name, reader, offset=mark.offset, header=mark.header)
        self.path, self.file, self.mark = path, file, mark
        self.log_id = self._identify(b"")
        self.over = False  # nothing more will come from this handle
        self.readable, self._warned = mark.readable, False
        self._opened = self.stat()
        before = min(mark.offset, SAMPLE_BYTES)
        self._recent = file.read_at(mark.offset - before, before)
        self._read(SAMPLE_BYTES)

    def _identify(self, line: bytes) -> int:
        return self.mark.whole_line or self.mark.first_line  # the same after a restart

    def stat(self) -> os.stat_result:
        return os.fstat(self.file.raw.fileno())

    @property
    def lag(self) -> int:
        if self.over and not self.waiting:
            return 0
        done = self.file.raw.tell() if self.file.compressed else self.chunker.offset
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
            if self.chunker.partial.endswith(b"\n"):
                self.feed(b"", final=True)
            self.over = True
        elif self._last_line_is_whole(time.time() - stat.st_mtime):
            self.feed(b"", final=True)

    def _last_line_is_whole(self, idle_s: float) -> bool:
        """Whether a last line that lacks its newline need not be waited for."""
        line = self.chunker.partial
        if line.endswith(b"\n"):  # whole lines, held back behind a piece whose end never came
            return idle_s >= SETTLED_S
        if not line or idle_s < (SETTLED_S if line.endswith((b'"', b"}")) else ABANDONED_S):
            return False
        return not self.reader.read([line], self.header).unreadable.any()

    def fill(self) -> None:
        if self.file.compressed or self.mark.fits(self.file):
            self._read(CHUNK_BYTES)
        else:  # truncated in place
            self.more, self.over = False, True
            self.add(Parsed.skipped(0))

    def _read(self, size: int) -> None:
        data = self.file.read(size)
        self.more = len(data) == size
        self.over = self.file.compressed and not self.more
        self.feed(data, final=self.over and not self.file.damaged)
        self._recent = (self._recent + data[-SAMPLE_BYTES:])[-SAMPLE_BYTES:]
        self.mark.seen, self.mark.tail = self.chunker.offset, digest(self._recent)
        if not self.mark.head and self.mark.seen >= SAMPLE_BYTES:
            self.mark.head = digest(self.file.read_at(0, SAMPLE_BYTES))
            self.file.seek(self.mark.seen)

    def take(self, lines: int) -> Parsed:
        taken = super().take(lines)
        self.mark.offset, self.mark.header = self.taken, self.header
        self.mark.readable = self.readable
        if not self._warned:
            try:
                self.check_readable()
            except PagecastError as error:
                self._warned = True
                log.warning("%s", error)
        return taken

    def close(self) -> None:
        if self.file.compressed and self.over and not self.waiting:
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

    def _identify(self, line: bytes) -> int:
        return secrets.randbits(64) if self._table else digest(line)  # all tables start alike

    def parse(self, chunk: bytes) -> Parsed:
        return self._table.read(chunk) if self._table else super().parse(chunk)

    def advance(self, lines: int) -> None:
        self._ends, self.taken = self._ends[:0], self.chunker.whole  # a pipe cannot be resumed
