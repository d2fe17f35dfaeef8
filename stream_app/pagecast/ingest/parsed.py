"""What became of each line: the form in which all readers answer."""

from collections import Counter
from dataclasses import dataclass, field, fields
from enum import IntEnum, auto
from typing import Self

import numpy as np

from pagecast.events import Batch, Events, Lines, source_name
from pagecast_models.core.arrays import Bools, Ints

MAX_LINE_BYTES = 256 * 1024
MAX_COUNT = 10**9
LAST_TIME = 7_258_118_400  # the year 2200
NO_EVENT = -1


class Reason(IntEnum):
    """Why a line is skipped. In lower case, these are the names in the summary.

    Stored positions hold these numbers, so a new reason goes at the end.
    """

    NONE = 0
    # Requests that count in `traffic` only.
    ASSET = auto()
    API = auto()
    HEALTH_CHECK = auto()
    NOT_A_PAGE = auto()
    BAD_URL = auto()
    METHOD = auto()
    STATUS = auto()
    BOT = auto()
    PREFETCH = auto()
    CONTINUED = auto()  # no line: a later minute of a count of traffic
    # Lines that give no event.
    WARMING = auto()
    BLANK = auto()
    HEADER = auto()
    WRONG_CLOCK = auto()
    MALFORMED = auto()
    TOO_LONG = auto()
    UNFINISHED = auto()  # the start of a line that a container runtime split; its end is missing
    PARTIAL = auto()  # a later piece of such a line
    SUBREQUEST = auto()  # a CDN's own request
    RANGE = auto()  # a part of a file; it counts in `traffic`


_UNREADABLE = np.isin(list(Reason), [Reason.MALFORMED, Reason.TOO_LONG, Reason.UNFINISHED])


@dataclass
class Parsed(Events):
    """One row a line. A row whose kind is `NO_EVENT` holds only its reason."""

    reason: Ints = field(kw_only=True)

    @classmethod
    def skipped(cls, lines: int, reason: Reason = Reason.MALFORMED) -> Self:
        texts = np.empty((5, lines), object)
        texts.fill("")
        site, visitor, page, referrer, title = texts
        kind, amount = np.full(lines, NO_EVENT), np.ones(lines, np.int64)
        time, reasons = np.zeros(lines), np.full(lines, int(reason))
        return cls(time, kind, amount, site, visitor, page, referrer, title, reason=reasons)

    @property
    def unreadable(self) -> Bools:
        return _UNREADABLE[self.reason]

    @property
    def has_requests(self) -> bool:
        """Whether any line was understood as an event, even one that counts nowhere."""
        ignored = np.isin(self.reason, [Reason.WARMING, Reason.SUBREQUEST])
        return bool((ignored | (self.kind != NO_EVENT)).any())

    def put(self, rows: Ints | Bools | list[int], other: "Parsed") -> None:
        rows = np.asarray(rows)
        for name, column in vars(self).items():
            column[rows] = getattr(other, name)

    def drop(self, rows: Bools | Ints, reason: Reason) -> None:
        self.kind[rows], self.reason[rows] = NO_EVENT, reason

    def check_times(self) -> Self:
        """Drop impossible times and round the rest to what RFC 3339 output can give back."""
        possible = (self.time >= 0) & (self.time < LAST_TIME)
        if not possible.all():
            wrong = ~possible & (self.kind != NO_EVENT)
            self.drop(wrong, Reason.WRONG_CLOCK)
            self.drop(wrong & np.isnan(self.time), Reason.MALFORMED)
        self.time = np.round(np.where(possible, self.time, 0) * 1e6) / 1e6
        return self

    def batch(self) -> Batch:
        counts = np.bincount(self.reason, minlength=len(Reason)).tolist()
        lines = Lines(len(self) - counts[Reason.CONTINUED])
        for reason, count in enumerate(counts):
            if count and reason not in (Reason.NONE, Reason.CONTINUED):
                lines.skip(Reason(reason).name.lower(), count)
        events = Events(*(getattr(self, column.name) for column in fields(Events)))
        kept = self.kind != NO_EVENT
        if kept.all():
            return Batch(events, lines)
        return Batch(events[kept], lines, Counter(map(source_name, self.source[self.unreadable])))
