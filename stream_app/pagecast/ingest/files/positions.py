"""How far each followed file has been read. Logs are known by their content, not their name."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest as digest

from pagecast.ingest.classify.pages import PageClassifier
from pagecast.ingest.files.chunks import File
from pagecast.ingest.homes import Homes
from pagecast.settings.input import InputSettings
from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.table import Table

SAMPLE_BYTES = 4096


@dataclass
class Mark:
    """A place in one log. It holds digests only, never a visitor's address."""

    first_line: int  # the digest of its start
    whole_line: int = 0  # and of all of it, if it was whole when the log was found
    head: int = 0  # the digest of the first `SAMPLE_BYTES`, once there are that many
    seen: int = 0  # bytes read, some of which may still wait for their turn
    tail: int = 0  # the digest of the `SAMPLE_BYTES` before `seen`
    offset: int = 0  # where the first line that was not handed on starts
    header: str = ""  # the W3C field list in force there
    readable: bool = False  # it has given an event
    finished: tuple[int, int] = (0, 0)  # the size and mtime of a compressed copy read to its end

    def fits(self, file: File) -> bool | None:
        """Whether `file` holds what was seen. None if it is too short to tell."""
        size = min(self.seen, SAMPLE_BYTES)
        sample = file.read_at(self.seen - size, size)
        return digest(sample) == self.tail if len(sample) == size else None


@dataclass
class Counted(Table):
    """Rows of a table, and how much of each one's count."""

    time: Floats
    digest: Ids
    amount: Ints

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0), np.zeros(0, np.uint64), np.zeros(0, np.int64))


@dataclass
class TableMark:
    """The latest rows handed on from a table. People rewrite tables, so offsets are no use."""

    counted: Counted = field(default_factory=Counted.none)
    floor: float = -1  # rows up to this time are forgotten, and taken for read
    skipped: dict[int, int] = field(default_factory=dict)  # lines without an event, by reason


@dataclass
class Positions:
    """Save it in one transaction with the state that the batches so far have led to."""

    logs: list[Mark] = field(default_factory=list)
    tables: dict[str, TableMark] = field(default_factory=dict)
    homes: Homes = field(default_factory=Homes)
    # For each followed name: rotated files no newer than this were there before the first start.
    rotated_before_ns: dict[str, int] = field(default_factory=dict)
    naming: str = ""  # a digest of the settings that gave sites and pages their names
    has_seen_prefetch: bool = False  # so the referrers that may open one are read from the start

    def adopt(self, settings: InputSettings) -> None:
        """A table's rows are known by their names. Under other names, only by their time."""
        rules = settings.site, settings.sites, settings.templates, settings.keep_parameters
        before, self.naming = self.naming, f"{digest(repr(rules).encode()):x}"
        self.homes.rename(PageClassifier(settings).site)
        for mark in self.tables.values() if before not in ("", self.naming) else ():
            mark.floor = float(mark.counted.time.max(initial=mark.floor))
