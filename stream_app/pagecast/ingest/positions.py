"""How far each followed file has been read. Logs are known by their content, not their name."""

from dataclasses import dataclass, field

import numpy as np
from xxhash import xxh3_64_intdigest as digest

from pagecast.ingest.files import File
from pagecast_models.arrays import Floats, Ids

SAMPLE_BYTES = 4096


@dataclass
class Mark:
    """A place in one log. It holds digests only, never a visitor's address."""

    first_line: int
    head: int = 0  # the digest of the first `SAMPLE_BYTES`, once there are that many
    seen: int = 0  # bytes read, some of which may still wait for their turn
    tail: int = 0  # the digest of the `SAMPLE_BYTES` before `seen`
    offset: int = 0  # where the first line that was not handed on starts
    header: str = ""  # the W3C field list in force there
    finished: tuple[int, int] = (0, 0)  # the size and mtime of a gzipped copy read to its end

    def fits(self, file: File) -> bool | None:
        """Whether `file` holds what was seen. None if it is too short to tell."""
        size = min(self.seen, SAMPLE_BYTES)
        sample = file.read_at(self.seen - size, size)
        return digest(sample) == self.tail if len(sample) == size else None


@dataclass
class TableMark:
    """The latest rows handed on from a table. People rewrite tables, so offsets are no use."""

    times: Floats = field(default_factory=lambda: np.zeros(0))
    rows: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))  # digests
    floor: float = -1  # rows up to this time are forgotten, and taken for read
    skipped: dict[int, int] = field(default_factory=dict)  # lines without an event, by reason


@dataclass
class Positions:
    """Save it in one transaction with the state that the batches so far have led to."""

    logs: list[Mark] = field(default_factory=list)
    tables: dict[str, TableMark] = field(default_factory=dict)
    # For each followed name: rotated files no newer than this were there before the first start.
    rotated_before_ns: dict[str, int] = field(default_factory=dict)
