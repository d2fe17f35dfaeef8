"""What containers, syslog and shippers put around a log's line. Each kind is a row here.

Wrappers come off one at a time, and what is inside is read like any other line.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, repeat
from operator import itemgetter
from typing import NamedTuple

import msgspec

from pagecast.ingest.formats.objects import Object, texts_at
from pagecast.ingest.parsed import Reason

MAX_WRAPPERS = 6  # one inside another, as CRI's in Filebeat's
MAX_SOURCE_LENGTH = 253
DOCKER_PIECE_BYTES = 16_000  # Docker splits at 16 KiB; a shorter line without a newline is whole
TIMELESS = b"at="  # Heroku's router leaves the time to the wrapper

_TIME = r"\d{4}-\d\d-\d\dT[\d:.,]{8,18}+(?:Z|[+-]\d\d:?\d\d)?+"
_OLD_TIME = (
    r"(?:[A-Z][a-z]{2} (?:[ \d]?\d(?: \d{4})?|\d{4}-\d\d-\d\d) [\d:.]{8,15}+(?: [A-Z]{3,4})??)"
)
_PRIORITY = r"(?:(?:\d{1,6} )?<\d{1,3}>)?"  # over TCP, the message's length comes first
_SYSLOG_TIME = rf"{_PRIORITY}(?:(?P<time>{_TIME})|{_OLD_TIME})"
# With a space for the T, in epoch seconds, or in seconds since boot.
_OTHER_TIME = r"\d{4}-\d\d-\d\d [\d:.]{8,15}+|\d{10}\.\d++|\[ *+\d++\.\d++\]"
_TAG = r"[-\w./@()]++(?:\[[-\w.]*+\])?+:"
# Heroku's router logs each request, so its dynos' own lines would count twice.
_NOT_DYNO = r"(?!app[\[ ]web\.)"
_CLIENT_FIRST = r"\[?+(?:\d++\.|[\da-f]*+:)[\da-f.:\]]++ \S++ \S++ \["  # as in the common format
# Without a tag, only the time tells a machine's name from a virtual host's. rsyslog writes six
# decimals and an offset, and container runtimes nine decimals.
_NO_RUNTIME = r"(?!\S{19,24}\.\d{7})"
_ONLY_SYSLOG = rf"{_NO_RUNTIME}(?=[\d ]{{0,7}}<|[A-Z]|\S{{19}}\.\d{{6}}[+-])"
EITHER_HOST = rf"{_NO_RUNTIME}{_TIME} [-\w]++(?:\.[-\w]++)++ {_CLIENT_FIRST}"
_COLOUR = r"(?:\x1b\[[\d;]*+m)*+"

# Each line is unwrapped by the first that fits. The groups, all optional, are `time`, `source`,
# and for lines that may be split, `stream` and `partial`.
PREFIXES = [
    ("cri", rf"(?P<time>{_TIME}) (?P<stream>stdout|stderr) (?:F|(?P<partial>P))(?::\S*+)?(?: |$)"),
    (
        "syslog",  # RFC 3164, and the files of rsyslog, syslog-ng, BusyBox and journalctl
        rf"(?:{_SYSLOG_TIME}|{_OTHER_TIME}) (?:(?:-|(?!{_TIME})(?P<source>[-\w.:]++)(?<!:)) )?"
        rf"(?:[a-z\d]++\.[a-z]++ )?{_NOT_DYNO}{_TAG} ++",
    ),
    (
        "syslog",  # rsyslog's files, for a message that came as RFC 5424: its tag has no colon
        rf"{_SYSLOG_TIME} (?:-|(?P<source>[-\w.]++)) [A-Za-z][-\w/]*+(?:\[[-\w.]*+\])? ++",
    ),
    (
        "syslog",  # a message without a tag
        rf"{_ONLY_SYSLOG}{_SYSLOG_TIME} (?P<source>[-\w.:]++) ++"
        rf"(?=(?:\S++ )?{_CLIENT_FIRST}|\{{)",
    ),
    (
        "syslog",  # RFC 5424; Heroku leaves out the structured data
        rf"{_PRIORITY}1 (?:(?P<time>{_TIME})|-) (?:-|(?P<source>\S++)) {_NOT_DYNO}\S++ \S++ \S++ "
        r'(?:- |(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*+")*+\])++ )? *+',
    ),
    ("syslog", rf"<\d{{1,3}}>(?:{_TAG} )?"),
    ("compose", rf"{_COLOUR}(?P<source>\w[-\w.@]*+){_COLOUR} ++\|{_COLOUR} ?+{_COLOUR}"),
    ("kubectl", r"\[pod/(?P<source>[^/\] ]++)/[^\] ]++\] "),
    # From docker logs -t, and kubectl's.
    ("timestamps", rf"(?!{EITHER_HOST})(?P<time>{_TIME}) (?!{TIMELESS.decode()})"),
]
_PATTERNS = [
    (name, re.compile(f"{text}(?P<line>.*)".encode(), re.DOTALL)) for name, text in PREFIXES
]


class Envelope(NamedTuple):
    """A JSON object around a line. Dots lead into objects. The first key with a value counts."""

    name: str
    line: str
    mark: str  # a key that it must have as well
    time: str
    source: str


ENVELOPES = [
    Envelope("journald", "MESSAGE", "MESSAGE", "__REALTIME_TIMESTAMP", "_HOSTNAME"),
    Envelope("filebeat", "message", "@timestamp", "@timestamp", "host.name agent.hostname host"),
    Envelope("vector", "message", "message", "timestamp", "host hostname kubernetes.pod_name"),
    Envelope("fluent-bit", "log", "log", "time @timestamp date", "hostname kubernetes.pod_name"),
    Envelope("google", "textPayload", "textPayload", "timestamp", "resource.labels.pod_name"),
    Envelope("google", "jsonPayload", "jsonPayload", "timestamp", "resource.labels.pod_name"),
]
# The keys with which an envelope says that more of its line follows.
_PARTIAL = {"logtag", "_p", "CONTAINER_PARTIAL_MESSAGE"}
_DOCKER_KEYS = {"log", "stream", "time", "attrs"}
_STREAM = [("stream",), ("CONTAINER_PARTIAL_ID",)]

NAMES = [*dict(PREFIXES), *(envelope.name for envelope in ENVELOPES)]


@dataclass
class Unwrapped:
    """The insides of lines that had the same kind of wrapper."""

    name: str
    lines: list[bytes]
    sources: list[str]  # the machines or containers that wrote them; empty if none is named
    pieces: dict[int, Reason] = field(default_factory=dict)  # rows that hold no whole line

    def join(self, partial: Sequence[object], streams: Sequence[object]) -> None:
        """Put each split line in the row of its first piece. Streams may be interleaved.

        There it is handed on before the other pieces are, so no restart can lose it.
        """
        begun: dict[object, list[int]] = {}
        for row, stream in enumerate(zip(streams, self.sources or repeat(""), strict=False)):
            if partial[row]:
                begun.setdefault(stream, []).append(row)
            elif rows := begun.pop(stream, None):
                self.lines[rows[0]] = b"".join(
                    self.lines[at].removesuffix(b"\r") for at in (*rows, row)
                )
                self.pieces |= dict.fromkeys([*rows[1:], row], Reason.PARTIAL)
        for first, *later in begun.values():
            self.pieces |= {first: Reason.UNFINISHED} | dict.fromkeys(later, Reason.PARTIAL)
        for row in self.pieces:
            self.lines[row] = b""

    def lend_times(self, times: Callable[[], Sequence[bytes | None]]) -> None:
        if any(timeless := list(map(bytes.startswith, self.lines, repeat(TIMELESS)))):
            for row, time in compress(enumerate(times()), timeless):
                self.lines[row] = b"%s %s" % (time or b"", self.lines[row])


def has_prefix(line: bytes) -> bool:
    return any(pattern.match(line) for _, pattern in _PATTERNS)


def strip_prefixes(lines: list[bytes]) -> Iterator[tuple[list[int], Unwrapped]]:
    """For each kind of prefix that is found: the rows that have it, and what follows it."""
    rows = list(range(len(lines)))
    for name, pattern in _PATTERNS:
        found = list(map(pattern.match, lines))
        if matches := list(filter(None, found)):
            yield list(compress(rows, found)), _after_prefix(name, matches)
            if len(matches) == len(lines):
                return
            others = [match is None for match in found]
            rows, lines = list(compress(rows, others)), list(compress(lines, others))


def _after_prefix(name: str, matches: list[re.Match[bytes]]) -> Unwrapped:
    def group(name: str) -> list[bytes]:
        return list(map(itemgetter(name), matches)) if name in matches[0].re.groupindex else []

    sources = group("source")
    decoded = {
        raw: (raw or b"")[:MAX_SOURCE_LENGTH].decode(errors="replace") for raw in set(sources)
    }
    inner = Unwrapped(name, group("line"), list(map(decoded.__getitem__, sources)))
    if any(partial := group("partial")):
        inner.join(partial, group("stream"))
    inner.lend_times(lambda: group("time"))
    return inner


def envelope_of(found: Object) -> Envelope | None:
    return next((kind for kind in ENVELOPES if kind.line in found and kind.mark in found), None)


def open_envelopes(objects: list[Object]) -> Unwrapped | None:
    """The objects must all be envelopes of one kind. None if they are no envelopes."""
    if (envelope := envelope_of(objects[0])) is None:
        return None
    keys = set().union(*objects)

    def texts(names: str) -> list[str]:
        places = [tuple(name.split(".")) for name in names.split() if name.split(".")[0] in keys]
        return texts_at(objects, {"": places})[""] if places else []

    values = map(itemgetter(envelope.line), objects)
    raw = [value.encode() if type(value) is str else _as_line(value) for value in values]
    lines = list(map(bytes.removesuffix, raw, repeat(b"\n")))
    sources = texts(envelope.source)
    if max(map(len, sources), default=0) > MAX_SOURCE_LENGTH:
        sources = [source[:MAX_SOURCE_LENGTH] for source in sources]
    inner = Unwrapped(envelope.name, lines, sources)

    partial: list[bool] = []
    if names := keys.intersection(_PARTIAL):
        partial = [value in ("P", "true") for value in texts(" ".join(sorted(names)))]
    elif max(map(len, raw)) >= DOCKER_PIECE_BYTES:
        partial = [
            found.keys() <= _DOCKER_KEYS and len(line) >= DOCKER_PIECE_BYTES and line[-1:] != b"\n"
            for found, line in zip(objects, raw, strict=True)
        ]
    if any(partial):
        inner.join(partial, texts_at(objects, {"": _STREAM})[""])
    inner.lend_times(lambda: [time.encode() for time in texts(envelope.time)])
    return inner


def _as_line(value: object) -> bytes:
    """A line that a shipper has parsed already, or that journald gives as a list of bytes."""
    if type(value) is list and all(type(byte) is int and 0 <= byte < 256 for byte in value):
        return bytes(value)
    try:
        return msgspec.json.encode(value)
    except RecursionError:
        return b"?"
