"""What readers give the engine: a batch of events in columns, and an account of its lines."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple, Self, TypeAlias

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.table import Table

Texts: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.object_]]

DEFAULT_SITE = "default"
BOT = "bot "  # an origin that starts so names a bot; any other is a referrer's host


class Kind:
    """What an event is. UPLOAD and UPDATE belong to `uploads`; all others count in `traffic`."""

    VIEW: Final = 0
    PREFETCH: Final = 1  # its line is skipped; a later referrer may show that it was opened
    NOISE: Final = 2  # any other request whose line is skipped: an asset, a bot, a 404
    TRAFFIC: Final = 3  # a bare count of requests
    UPLOAD: Final = 4
    UPDATE: Final = 5  # a change to a page that was already published
    ERROR: Final = 6  # like NOISE, but answered with a 5xx status


SKIPPED_KINDS = Kind.PREFETCH, Kind.NOISE, Kind.ERROR  # requests whose lines count as skipped


class Event(NamedTuple):
    """One event, for building small batches by hand."""

    time: float
    kind: int = Kind.VIEW
    amount: int = 1
    site: str = DEFAULT_SITE
    visitor: str = ""
    page: str = ""
    referrer: str = ""
    title: str = ""
    source: str = ""
    position: int = 0
    id: int = 0
    origin: str = ""
    cache: int = 0


@dataclass
class Events(Table):
    """Events in the order they arrived. Text that is absent is the empty string."""

    time: Floats  # epoch seconds
    kind: Ints
    amount: Ints  # how many requests or uploads the row stands for; 0 only advances time
    site: Texts
    visitor: Texts  # as logged: the router hashes it before anything is stored
    page: Texts
    referrer: Texts  # a page of the same site
    title: Texts
    # The rest may be left out.
    source: Texts = field(default_factory=lambda: np.zeros(0, object))  # see `source_name`
    position: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # in a shipper's log
    id: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))  # a digest of the event's own
    origin: Texts = field(default_factory=lambda: np.zeros(0, object))  # see `BOT`
    cache: Ints = field(default_factory=lambda: np.zeros(0, np.int8))  # a view's `CacheStatus`

    def __post_init__(self) -> None:
        if len(self.source) != (rows := len(self.time)):
            self.source = np.empty(rows, object)
            self.source.fill("")
            self.origin, self.cache = self.source.copy(), np.zeros(rows, np.int8)
            self.position, self.id = np.zeros(rows, np.int64), np.zeros(rows, np.uint64)

    @classmethod
    def of(cls, events: Iterable[Event]) -> Self:
        columns = list(zip(*events, strict=True)) or [()] * len(Event._fields)
        types: dict[str, type] = {"time": float, "kind": int, "amount": int, "position": int}
        types |= {"id": np.uint64, "cache": np.int8}
        named = zip(Event._fields, columns, strict=True)
        return cls(*(np.array(column, types.get(name, object)) for name, column in named))


def is_upload(kind: Ints) -> Bools:
    """Which events belong to a site's uploads rather than to its requests."""
    found: Bools = (kind == Kind.UPLOAD) | (kind == Kind.UPDATE)
    return found


def source_name(source: str) -> str:
    """A source is a shipper, a file or an envelope's host. A # may add which of its logs it is."""
    return source.rpartition("#")[0] if "#" in source else source


def is_uniform(texts: Sequence[str]) -> bool:
    """Whether there are some, and all are the same. This is much quicker than hashing them."""
    return bool(texts) and texts[0] == texts[-1] and texts.count(texts[0]) == len(texts)


def grouped(column: Texts) -> list[tuple[str, Ints | slice]]:
    """Each distinct text, and its rows."""
    texts = column.tolist()
    if not texts or is_uniform(texts):
        return [(text, slice(None)) for text in texts[:1]]
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    number = np.fromiter(map(numbers.__getitem__, texts), np.int64, len(texts))
    rows = np.split(number.argsort(kind="stable"), np.bincount(number).cumsum()[:-1])
    return list(zip(numbers, rows, strict=True))


@dataclass
class Lines:
    """How many lines were read, and why some were skipped. The rest were accepted."""

    read: int = 0
    skipped: dict[str, int] = field(default_factory=dict)

    @property
    def accepted(self) -> int:
        return self.read - sum(self.skipped.values())

    def skip(self, reason: str, lines: int = 1) -> None:
        if lines:
            self.skipped[reason] = self.skipped.get(reason, 0) + lines

    def copy(self) -> "Lines":
        return Lines(self.read, dict(self.skipped))

    def add(self, other: "Lines") -> None:
        self.read += other.read
        for reason, lines in other.skipped.items():
            self.skip(reason, lines)


@dataclass
class Batch:
    """What a reader made of some lines."""

    events: Events
    lines: Lines
    unreadable: dict[str, int] = field(default_factory=dict)  # of those lines, by source

    @classmethod
    def of(cls, events: Events | Iterable[Event] = ()) -> Self:
        """A batch in which each event stands for one accepted line."""
        columns = events if isinstance(events, Events) else Events.of(events)
        return cls(columns, Lines(len(columns)))

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> Self:
        """One or more batches, in order."""
        lines, unreadable = Lines(), Counter[str]()
        for batch in batches:
            lines.add(batch.lines)
            unreadable.update(batch.unreadable)
        return cls(Events.concat([batch.events for batch in batches]), lines, unreadable)
