"""What readers give the engine: a batch of events in columns, and an account of its lines."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple, Self, TypeAlias

import numpy as np

from pagecast_models.core.arrays import Floats, Ints
from pagecast_models.core.table import Table

Texts: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.object_]]

DEFAULT_SITE = "default"


class Kind:
    """What an event is. The first four count in `traffic`, the last two belong to `uploads`."""

    VIEW: Final = 0
    PREFETCH: Final = 1  # its line is skipped; a later referrer may show that it was opened
    NOISE: Final = 2  # any other request whose line is skipped: an asset, a bot, an error
    TRAFFIC: Final = 3  # a bare count of requests
    UPLOAD: Final = 4
    UPDATE: Final = 5  # a change to a page that was already published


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

    @classmethod
    def of(cls, events: Iterable[Event]) -> Self:
        time, kind, amount, *texts = list(zip(*events, strict=True)) or [()] * len(Event._fields)
        numbers = np.array(time, float), np.array(kind, np.int64), np.array(amount, np.int64)
        return cls(*numbers, *(np.array(column, object) for column in texts))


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

    @classmethod
    def of(cls, events: Events | Iterable[Event] = ()) -> Self:
        """A batch in which each event stands for one accepted line."""
        columns = events if isinstance(events, Events) else Events.of(events)
        return cls(columns, Lines(len(columns)))
