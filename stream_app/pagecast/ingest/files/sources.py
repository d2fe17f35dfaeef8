"""What finite and followed files share: from chunks to waiting lines."""

import logging
import re
from contextlib import closing
from pathlib import Path

import numpy as np

from pagecast.errors import PagecastError
from pagecast.events import Kind
from pagecast.ingest.files.chunks import CHUNK_BYTES, Chunker, File
from pagecast.ingest.files.merge import Source
from pagecast.ingest.formats.json_logs import decode_object
from pagecast.ingest.formats.tables import TableReader
from pagecast.ingest.formats.templates import W3C_HEADER
from pagecast.ingest.parsed import MAX_LINE_BYTES, Parsed, Reason
from pagecast.ingest.reader import Reader
from pagecast_models.core.arrays import Ints

log = logging.getLogger(__name__)

_FIELDS = re.compile(rb"^(?:\xef\xbb\xbf)?(" + W3C_HEADER.encode() + rb"[^\r\n]*)", re.MULTILINE)
_INDENTED_JSON = rb"\s*(\[\s*\{|[\[{]\s*$)"
_ONE_A_LINE = "JSON must have one object a line; convert it with jq -c '.[]'"
_CAUSES = {
    rb"\xff\xfe|\xfe\xff|[^\0]\0[^\0]\0": "it is in UTF-16; save it as UTF-8",
    rb"BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|PK\x03\x04": "only gzip is read; unpack it into a pipe",
    rb"\s*<": "it is XML or HTML; a feed's address goes in input.feeds",
    _INDENTED_JSON: _ONE_A_LINE,
    rb"\d{4}/\d\d/\d\d [\d:]+ \[\w+\]|\[\w{3} \w{3} ": "it is an error log; give the access log",
    rb"(?i)\W*time\W*([,;\t]|$)": "it is a table; give it with --uploads or --traffic",
}


class LogSource(Source):
    """A log that is fed as bytes."""

    def __init__(
        self, name: str, reader: Reader, kind: str | None = None, offset: int = 0, header: str = ""
    ) -> None:
        super().__init__(kind)
        self.name, self.reader = name, reader
        self.chunker = Chunker(offset)
        self.taken = offset  # where the first waiting line starts
        self._ends: Ints = np.zeros(0, np.int64)
        self._headers = [(offset, header)]  # W3C field lists, and where each comes into force
        self.readable = False  # it has given an event
        self._first_bad = b""

    @property
    def header(self) -> str:
        """The field list in force at `taken`."""
        return self._headers[0][1]

    def feed(self, data: bytes, final: bool) -> None:
        chunk, ends = self.chunker.feed(data, final)
        self._ends = np.concatenate([self._ends, ends])
        parsed = self.parse(chunk) if chunk else Parsed.skipped(0)
        correct_delay(parsed, self.reader)
        if not self.readable:
            self.readable = has_events(parsed)
            if not self._first_bad and parsed.unreadable.any():
                self._first_bad = chunk.split(b"\n")[parsed.unreadable.argmax()]
        self.add(parsed)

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
            cause = _cause(self._first_bad, self.reader.sieve.settings.format)
            raise PagecastError(f"{self.name}: no line could be read: {cause}")


def check_log(path: Path, reader: Reader) -> None:
    """Read as far as the first event. Raise if there are lines, and none can be read."""
    with closing(File(path)) as file:
        source = LogSource(file.name, reader)
        while not source.readable and (data := file.read(CHUNK_BYTES)):
            source.feed(data, final=False)
            if source.waiting:
                source.take(source.waiting)
    source.check_readable()


def _cause(line: bytes, format_: str) -> str:
    for pattern, cause in _CAUSES.items():
        if re.match(pattern, line[:200]):
            return cause
    if len(line) > MAX_LINE_BYTES:
        return f"a line is longer than {MAX_LINE_BYTES // 1024} KiB"
    if found := decode_object(line):
        return (
            f"no time, request and client among the keys {str(list(found))[:200]}; "
            "name them in [input.fields]"
        )
    start = repr(line[:120].decode(errors="replace"))
    problem = "is in no known format" if format_ == "auto" else "does not fit input.format"
    return f"{start} {problem}; give your log_format or LogFormat with --format"


def has_events(parsed: Parsed) -> bool:
    return bool((parsed.reason <= Reason.WARMING).any())


def correct_delay(parsed: Parsed, reader: Reader) -> None:
    if delay_s := reader.sieve.settings.upload_delay_s:
        parsed.time[parsed.kind >= Kind.UPLOAD] -= delay_s
        parsed.check_times()


def read_table(name: str, data: bytes, kind: str, reader: Reader) -> Parsed:
    """A whole file of uploads or traffic, sorted by time."""
    parsed = TableReader(name, kind, reader).read(data)
    if len(bad := np.flatnonzero(parsed.unreadable)):
        advice = "each needs a time such as 2026-03-10T12:00:00Z, and any count must be whole"
        if not has_events(parsed):
            line = data.splitlines()[bad[0]][:120]
            advice = _ONE_A_LINE if re.match(_INDENTED_JSON, line) else advice
            row = line.decode(errors="replace")
            raise PagecastError(f"{name}: no row could be read, such as {row!r}; {advice}")
        others = f", nor can {len(bad) - 1:,} more" if len(bad) > 1 else ""
        log.warning("%s: row %d cannot be read%s; %s", name, bad[0] + 1, others, advice)
    correct_delay(parsed, reader)
    if parsed.page.any():  # so that the order of rows with one time makes no difference
        parsed = parsed[np.argsort(parsed.page, kind="stable")]
    return parsed[np.argsort(parsed.time, kind="stable")]
