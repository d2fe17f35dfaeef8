"""What finite and followed files share: from chunks to waiting lines."""

import logging
import re
from contextlib import closing, suppress
from math import inf
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest as digest

from pagecast.errors import PagecastError
from pagecast.events import is_upload
from pagecast.ingest.files.chunks import CHUNK_BYTES, Chunker, File, first_line
from pagecast.ingest.files.merge import PendingLines
from pagecast.ingest.formats.catalog import W3C_HEADER
from pagecast.ingest.formats.causes import cause
from pagecast.ingest.parsed import MAX_LINE_BYTES, Parsed, Reason
from pagecast.ingest.reader import Reader
from pagecast_models.core.arrays import Ints

log = logging.getLogger(__name__)

_FIELDS = re.compile(rb"^(?:\xef\xbb\xbf)?(" + W3C_HEADER.encode() + rb"[^\r\n]*)", re.MULTILINE)
PEEK_BYTES = 4096
JUDGED_LINES = 50  # a log is warned of if most of at least so many cannot be read
MAX_HOLD_BACKS = 32  # holding one split line back can leave an earlier one unfinished in turn


class LogSource(PendingLines):
    """A log that is fed as bytes."""

    def __init__(
        self, name: str, reader: Reader, kind: str | None = None, offset: int = 0, header: str = ""
    ) -> None:
        super().__init__(name, kind)
        self.reader = reader
        self.chunker = Chunker(offset)
        self.taken = offset  # where the first waiting line starts
        self._ends: Ints = np.zeros(0, np.int64)
        self._headers = [(offset, header)]  # W3C field lists, and where each comes into force
        self.readable = False  # it has given an event
        self._first_bad = b""
        self._lines = self._bad_lines = 0  # until `JUDGED_LINES` are reached

    @property
    def header(self) -> str:
        """The field list in force at `taken`."""
        return self._headers[0][1]

    def feed(self, data: bytes, final: bool) -> None:
        is_start = not self.chunker.whole
        chunk, ends = self.chunker.feed(data, final)
        if is_start and chunk:
            self.log_id = self._identify(first_line(chunk))
        self._ends = np.concatenate([self._ends, ends])
        parsed = self.parse(chunk) if chunk else Parsed.skipped(0)
        if not final:
            parsed = self._hold_back_unfinished(chunk, parsed)
        correct_delay(parsed, self.reader)
        if not self.readable or self._lines < JUDGED_LINES:
            self._judge(chunk, parsed)
        self.add(parsed)

    def _judge(self, chunk: bytes, parsed: Parsed) -> None:
        """A few lines may fit a wrong format by chance, and must not hide that it is wrong."""
        self.readable |= parsed.has_requests
        if len(bad := np.flatnonzero(parsed.unreadable)) and not self._first_bad:
            self._first_bad = chunk.split(b"\n")[bad[0]]
        self._lines, self._bad_lines = self._lines + len(parsed), self._bad_lines + len(bad)
        if self.readable and JUDGED_LINES <= self._lines < 2 * self._bad_lines:
            found = cause(self._first_bad, self.reader.classifier.settings)
            log.warning("%s: most of its first lines cannot be read: %s", self.name, found)

    def _identify(self, line: bytes) -> int:
        """A log is known by its first line, so it stays the same log when it is rotated."""
        return digest(line)

    def _hold_back_unfinished(self, chunk: bytes, parsed: Parsed) -> Parsed:
        """A line that a container runtime split waits for its last piece, like one half written."""
        for _ in range(MAX_HOLD_BACKS):
            if not len(unfinished := np.flatnonzero(parsed.reason == Reason.UNFINISHED)):
                break
            rest = chunk.split(b"\n", unfinished[0])[-1]
            if len(rest) + len(self.chunker.partial) > MAX_LINE_BYTES:
                break
            self.chunker.put_back(rest)
            self._ends = self._ends[: unfinished[0] - len(parsed)]
            chunk = chunk.removesuffix(rest)
            parsed = self.parse(chunk) if chunk else Parsed.skipped(0)
        return parsed

    def parse(self, chunk: bytes) -> Parsed:
        parts, start = [], 0
        has_header = b"#" in chunk and W3C_HEADER.encode() in chunk
        for found in _FIELDS.finditer(chunk) if has_header else ():
            if (header := found[1].decode(errors="replace")) != self._headers[-1][1]:
                parts.append(
                    self.reader.read_chunk(chunk[start : found.start()], self._headers[-1][1])
                )
                start = found.start()
                self._headers.append((int(self._ends[-chunk.count(b"\n", start)]), header))
        parts.append(self.reader.read_chunk(chunk[start:], self._headers[-1][1]))
        return Parsed.concat(parts)

    def take(self, lines: int) -> Parsed:
        self.advance(lines)
        return super().take(lines)

    def advance(self, lines: int) -> None:
        self.taken, self._ends = int(self._ends[lines - 1]), self._ends[lines:]
        while len(self._headers) > 1 and self._headers[1][0] <= self.taken:
            del self._headers[0]

    def check_readable(self) -> None:
        """Raise if there were lines, and none could be read."""
        if self._first_bad and not self.readable:
            found = cause(self._first_bad, self.reader.classifier.settings)
            raise PagecastError(f"{self.name}: no line could be read: {found}")


def check_log(path: Path, reader: Reader) -> None:
    """Read as far as the first event. Raise if there are lines, and none can be read."""
    with closing(File(path)) as file:
        source = LogSource(file.name, reader)
        while not source.readable and (data := file.read(CHUNK_BYTES)):
            source.feed(data, final=False)
            if source.waiting:
                source.take(source.waiting)
    source.check_readable()


def first_time(path: Path, reader: Reader) -> float:
    """When a log's first lines are due, or -inf if they do not say."""
    with suppress(PagecastError), closing(File(path)) as file:
        source = LogSource(file.name, reader)
        source.more = False
        source.feed(file.read(PEEK_BYTES), final=False)
        return source.start if source.start < inf else -inf
    return -inf


def correct_delay(parsed: Parsed, reader: Reader) -> Parsed:
    if delay_s := reader.classifier.settings.upload_delay_s:
        parsed.time[is_upload(parsed.kind)] -= delay_s
        parsed.check_times()
    return parsed
