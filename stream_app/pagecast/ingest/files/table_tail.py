"""A followed table, which may be appended to, edited or saved anew."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest as digest

from pagecast.errors import PagecastError
from pagecast.ingest.files.chunks import File
from pagecast.ingest.files.merge import MAX_BATCH_LINES, PendingLines
from pagecast.ingest.files.positions import Counted, TableMark
from pagecast.ingest.files.tails import SETTLED_S, version
from pagecast.ingest.files.whole_table import copy_rows, read_table, row_blocks
from pagecast.ingest.formats.spread import spread
from pagecast.ingest.parsed import NO_EVENT, Parsed
from pagecast.ingest.reader import Reader
from pagecast_models.core.arrays import Ids, Ints

log = logging.getLogger(__name__)

REMEMBERED_ROWS = 10_000


class TableTail(PendingLines):
    """Reads a table again whenever it changes, and hands on what it counts more than before."""

    def __init__(self, path: Path, kind: str, mark: TableMark, reader: Reader) -> None:
        super().__init__(str(path), kind)
        self.more = False
        self._path, self._kind, self._mark, self._reader = path, kind, mark, reader
        self._rows = Counted.none()  # one for each waiting line
        self._blocks: Iterator[tuple[Parsed, Counted]] = iter(())
        self._version: object = None
        self._rest_until = 0.0
        self._load()

    @property
    def lag(self) -> int:
        return 32 * self.waiting  # about the length of a row

    def refresh(self) -> None:
        if not (self.waiting or self.more) and time.monotonic() >= self._rest_until:
            try:
                self._load()
            except FileNotFoundError:
                pass  # it is being replaced
            except (PagecastError, OSError) as error:
                log.warning("%s", error)

    def _load(self) -> None:
        stat, started = self._path.stat(), time.monotonic()
        settled = time.time() - stat.st_mtime >= SETTLED_S
        if self._version in ((version(stat), settled), (version(stat), True)):
            return
        self._version = version(stat), settled
        with closing(File(self._path)) as file:
            data = file.read_table()
        if settled or file.compressed or data.endswith(b"\n"):
            self._version = version(stat), True
        else:
            data = data[: data.rfind(b"\n") + 1]
        table = read_table(file.name, data, self._kind, self._reader)
        self._blocks = _news(table, *spread(file.name, table), replace(self._mark))
        self.fill()
        if (spent_s := time.monotonic() - started) > 0.1:  # a large table must not hog the loop
            self._rest_until = started + 10 * spent_s

    def fill(self) -> None:
        while self.waiting < MAX_BATCH_LINES and (block := next(self._blocks, None)):
            self.add(block[0])
            self._rows = Counted.concat([self._rows, block[1]])
        self.more, self._turns = self.waiting >= MAX_BATCH_LINES, None  # they depend on `more`

    def take(self, lines: int) -> Parsed:
        taken, mark = super().take(lines), self._mark
        rows, self._rows = self._rows[:lines], self._rows[lines:]
        is_event = taken.kind != NO_EVENT
        mark.skipped = dict(Counter(mark.skipped) + Counter(taken.reason[~is_event].tolist()))
        counted = _summed(Counted.concat([mark.counted, rows[is_event]]))
        if len(times := counted.time) > REMEMBERED_ROWS:
            oldest = np.sort(times)[-REMEMBERED_ROWS]
            mark.floor = float(times[times < oldest].max(initial=mark.floor))
        mark.counted = counted[times > mark.floor]
        return taken


def _news(
    table: Parsed, minutes: Parsed, origins: Ints, mark: TableMark
) -> Iterator[tuple[Parsed, Counted]]:
    """Block by block, what `mark` has not counted. `minutes` and `origins` are from `spread`."""
    credit = dict(zip(mark.counted.digest.tolist(), mark.counted.amount.tolist(), strict=True))
    skipped = Counter(mark.skipped)
    for block in row_blocks(minutes):
        kept = block[(minutes.kind[block] == NO_EVENT) | (table.time[origins[block]] > mark.floor)]
        parsed, origin = copy_rows(minutes, kept), origins[kept]
        read, row = np.unique(origin, return_inverse=True)
        rows = Counted(table.time[origin], _digests(copy_rows(table, read))[row], parsed.amount)
        is_event = parsed.kind != NO_EVENT
        parsed.amount = rows.amount = _deduct(rows, credit)
        new = is_event & ((rows.amount > 0) | ~np.isin(rows.digest, mark.counted.digest))
        for reason, lines in Counter(parsed.reason[~is_event].tolist()).items():
            new[np.flatnonzero(parsed.reason == reason)[max(skipped[reason], 0) :]] = True
            skipped[reason] -= lines
        yield parsed[new], rows[new]


def _digests(rows: Parsed) -> Ids:
    """A mended title or count makes no new row."""
    columns = (rows.time, rows.kind, rows.site, rows.referrer, rows.page)
    keys = zip(*(column.tolist() for column in columns), strict=True)
    return np.array([digest(repr(key).encode()) for key in keys], np.uint64)


def _summed(rows: Counted) -> Counted:
    digests, first, row = np.unique(rows.digest, return_index=True, return_inverse=True)
    return Counted(rows.time[first], digests, np.bincount(row, rows.amount).astype(np.int64))


def _deduct(rows: Counted, credit: dict[int, int]) -> Ints:
    """The amounts of `rows`, less what was counted. Of equal rows, the first are the old ones."""
    amounts = rows.amount.tolist()
    for at, key in enumerate(rows.digest.tolist()):
        if covered := min(amounts[at], credit.get(key, 0)):
            amounts[at] -= covered
            credit[key] -= covered
    return np.array(amounts, np.int64)
