"""Events from Kafka records and HTTP posts."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from zoneinfo import ZoneInfo

import numpy as np

from pagecast.events import Batch
from pagecast.ingest.formats.objects import decode_object
from pagecast.ingest.parsed import MAX_LINE_BYTES, Parsed, Reason
from pagecast.ingest.reader import Reader
from pagecast.settings import Settings
from pagecast.settings.input import InputSettings

BLOCK = 2000  # lines; reading makes many passes, which are quick while they fit the CPU's cache


def read_records(values: list[bytes], settings: Settings) -> tuple[Batch, list[tuple[int, str]]]:
    """Read values that each hold one or more native events, log lines or shippers' envelopes.

    Also returns the index of each value with an unreadable line, and the reason. The value's
    other lines are in the batch. What a value gives does not depend on those around it.
    """
    reader, parts = _reader(settings.input, settings.timezone), []
    reasons: dict[int, str] = {}
    for start in range(0, len(values) or 1, BLOCK):
        lines = values[start : start + BLOCK]
        owners: Sequence[int] = range(start, start + len(lines))
        if b"\n" in b"".join(lines):
            split = list(map(_lines, lines))
            lines, owners = list(chain(*split)), np.repeat(owners, list(map(len, split))).tolist()
        for first in range(0, len(lines) or 1, BLOCK):
            block = slice(first, first + BLOCK)
            parts.append(part := reader.read_apart(lines[block], owners[block]))
            for row in part.unreadable.nonzero()[0].tolist():
                reasons[owners[first + row]] = Reason(part.reason[row]).name.lower()
    return Parsed.concat(parts).batch(), list(reasons.items())


def _lines(value: bytes) -> list[bytes]:
    lines = value.removesuffix(b"\n").split(b"\n")
    indented = lines[0].strip() == b"{" and len(value) <= MAX_LINE_BYTES and decode_object(value)
    return [value] if indented else lines


@lru_cache(4)
def _reader(settings: InputSettings, zone: ZoneInfo | None) -> Reader:
    return Reader(Settings(input=settings, timezone=zone))
