"""A whole file of uploads or traffic, sorted by time and held in as little memory as will do."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.dtypes import StringDType

from pagecast.errors import PagecastError
from pagecast.ingest.files.sources import correct_delay
from pagecast.ingest.formats.causes import INDENTED_JSON, ONE_A_LINE, QUOTED_LENGTH
from pagecast.ingest.formats.tables import BLOCK_ROWS, TableReader
from pagecast.ingest.parsed import Parsed
from pagecast.ingest.reader import Reader
from pagecast_models.core.arrays import Ints

log = logging.getLogger(__name__)

_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|$)")


def read_table(name: str, data: bytes, kind: str, reader: Reader) -> Parsed:
    """The result is read-only. Take rows from it with `copy_rows`."""
    blocks = TableReader(name, kind, reader).blocks(data)
    table = _joined(correct_delay(block, reader) for block in blocks)
    if len(bad := np.flatnonzero(table.unreadable)):
        advice = "each needs a time such as 2026-03-10T12:00:00Z, and any count must be a number"
        if not table.has_requests:
            line = next(islice(_LINE.finditer(data), bad[0], None))[1][:QUOTED_LENGTH]
            advice = ONE_A_LINE if re.match(INDENTED_JSON, line) else advice
            row = line.decode(errors="replace")
            raise PagecastError(f"{name}: no row could be read, such as {row!r}; {advice}")
        others = f", nor can {len(bad) - 1:,} more" if len(bad) > 1 else ""
        log.warning("%s: row %d cannot be read%s; %s", name, bad[0] + 1, others, advice)
    if not _is_repeated(table.page):  # so that the order of rows with one time makes no difference
        _reorder(table, np.argsort(table.page, kind="stable"))
    _reorder(table, np.argsort(table.time, kind="stable"))
    return table


def row_blocks(table: Parsed) -> Iterator[Ints]:
    for start in range(0, len(table), BLOCK_ROWS):
        yield np.arange(start, min(start + BLOCK_ROWS, len(table)))


def copy_rows(table: Parsed, rows: Ints) -> Parsed:
    """`table[rows]` would first fill out each broadcast column to its whole length."""
    columns = {}
    for name, column in vars(table).items():
        some = column[:1] if _is_repeated(column) else column[rows]
        some = some.astype(object) if isinstance(some.dtype, StringDType) else some
        columns[name] = some.repeat(len(rows)) if _is_repeated(column) else some
    return Parsed(**columns)


def _joined(blocks: Iterable[Parsed]) -> Parsed:
    """Most columns hold one value throughout. Those are broadcast, and so take no memory.

    Text is kept in NumPy's own strings, which for short ones take a quarter of Python's.
    """
    table = Parsed.skipped(0)
    parts: dict[str, list[np.ndarray[Any, Any]]] = {name: [] for name in vars(table)}
    for block in filter(len, blocks):
        for name, column in vars(block).items():
            is_constant = (column == column[0]).all()
            kept = column[:1] if is_constant else column
            kept = kept.astype(StringDType()) if kept.dtype == object else kept
            parts[name].append(_repeated(kept, len(column)) if is_constant else kept)
    for name, pieces in parts.items():
        if pieces and all(_is_repeated(piece) and piece[0] == pieces[0][0] for piece in pieces):
            setattr(table, name, _repeated(pieces[0], sum(map(len, pieces))))
        elif pieces:
            setattr(table, name, np.concatenate(pieces))
        pieces.clear()
    return table


def _repeated(column: np.ndarray[Any, Any], rows: int) -> np.ndarray[Any, Any]:
    return np.broadcast_to(column[:1].copy(), rows)


def _is_repeated(column: np.ndarray[Any, Any]) -> bool:
    return len(column) == 1 or column.strides == (0,)


def _reorder(table: Parsed, order: Ints) -> None:
    """One column at a time, so that there is never a second copy of the table."""
    for name in vars(table):
        if not _is_repeated(column := getattr(table, name)):
            setattr(table, name, column[order])
