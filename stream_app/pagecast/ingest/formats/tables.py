"""Uploads and traffic counts, from CSV as people save it or from JSON Lines."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from pagecast.errors import PagecastError
from pagecast.events import Kind
from pagecast.ingest.classify.pages import as_sent
from pagecast.ingest.formats import counts
from pagecast.ingest.formats.native import TYPES
from pagecast.ingest.formats.native_reader import find_updates
from pagecast.ingest.formats.table_header import TableHeader, find_header
from pagecast.ingest.formats.time_columns import Times
from pagecast.ingest.formats.times import is_ambiguous, packed_hour, time_or_nan
from pagecast.ingest.memo import Memo
from pagecast.ingest.parsed import NO_EVENT, Parsed, Reason
from pagecast.ingest.reader import BOM, Reader
from pagecast_models.core.arrays import Floats

BLOCK_ROWS = 10_000  # parsed at once, which bounds the memory that their cells take
JSON_WITHIN_BYTES = 4096
SPREADSHEET_DAYS = 30_000, 70_000  # 1982 to 2091, counted from 1900
PACKED_SHARE = 0.9  # of the times; few epoch seconds happen to spell a date

_PART_OF_TIME = re.compile(r"(?i)year|month|week(day)?|hour|minute|second|epoch|unix.*")
_DATE_ALONE = re.compile(r"\d{8}|[^:\d]*+\d{1,4}+[^:\d][^:]*+")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d\d")


class TableReader:
    """Reads one file, whole or in pieces. `kind` is the type of rows that name none.

    How dates and numbers are spelled is decided once, from all the rows at hand.
    A CSV row that names no site is left for `Homes.place`.
    """

    def __init__(self, name: str, kind: str, reader: Reader) -> None:
        self._name, self._kind, self._reader = name, kind, reader
        self._classifier = reader.classifier
        self._data, self._above = b"", 0  # the piece being read, and its lines before the rows
        self._is_json = False
        self._header: TableHeader | None = None
        self._day_first = reader.classifier.settings.day_first
        self._decimal_comma = reader.classifier.settings.decimal_comma
        self._has_packed_times: bool | None = None

    def read(self, data: bytes) -> Parsed:
        return Parsed.concat([Parsed.skipped(0), *self.blocks(data)])

    def blocks(self, data: bytes) -> Iterator[Parsed]:
        self._data, self._above = data.removeprefix(BOM), 0
        if self._header is None and re.search(rb"(?m)^\s*\{", self._data[:JSON_WITHIN_BYTES]):
            self._is_json = True
        if self._is_json or not re.search(rb"\S", self._data):
            lines = (line.rstrip("\r\n").encode() for line in self._lines())
            while block := list(islice(lines, BLOCK_ROWS)):
                yield self._unpack_times(self._reader.read(block, untyped=self._kind))
            return

        if self._header is None:
            self._header = find_header(self._lines())
            if self._header is None:
                raise PagecastError(
                    f"{self._name}: no `time` column; start the file with a row such as "
                    "time,count and save it as CSV in UTF-8"
                )
            self._above = self._header.line + 1
            yield Parsed.skipped(self._above, Reason.HEADER)
        for rows in self._rows(self._header):
            yield self._unpack_times(self._read_rows(rows, self._header))

    def _lines(self) -> Iterator[str]:
        text = io.TextIOWrapper(io.BytesIO(self._data), "utf-8", "replace", newline="")
        return islice(text, self._above, None)

    def _rows(self, header: TableHeader) -> Iterator[list[list[str]]]:
        """Block by block."""
        rows = csv.reader(
            self._lines(), delimiter=header.delimiter, skipinitialspace=True, strict=True
        )
        try:
            while block := list(islice(rows, BLOCK_ROWS)):
                yield block
        except csv.Error as error:
            raise PagecastError(
                f"{self._name}, line {self._above + rows.line_num}: {error}; mend the quotes"
            ) from None

    def _whole_column(self, role: str, header: TableHeader) -> Iterator[str]:
        for rows in self._rows(header):
            yield from _cells(rows, header, role)

    def _read_rows(self, rows: list[list[str]], header: TableHeader) -> Parsed:
        self._find_counts(rows, header)
        cells = {role: _cells(rows, header, role) for role in header.columns if role != "date"}
        pages = self._classifier.pages
        parsed = Parsed.skipped(len(rows), Reason.NONE)
        parsed.kind.fill(TYPES[self._kind].kind)
        parsed.time = self._times(cells["time"], header)
        if "site" in cells:
            parsed.site = np.fromiter([name and pages.site[name] for name in cells["site"]], object)
        if "page" in cells:
            parsed.page = pages.page.column(list(map(as_sent, cells["page"])))
            links = np.fromiter(map(pages.site_of_link, cells["page"]), object)
            parsed.referrer = np.where(parsed.site == "", links, "")
        if "title" in cells:
            parsed.title = np.fromiter(cells["title"], object)
            find_updates(parsed, self._classifier)
        if "type" in cells and self._kind == "upload":
            parsed.kind[[name.lower() == "update" for name in cells["type"]]] = Kind.UPDATE
        if "count" in cells:
            self._settle_decimal_mark(cells, header)
            count = Memo(partial(counts.read_count, decimal_comma=bool(self._decimal_comma)))
            parsed.amount = count.column(cells["count"], np.int64)
            if "page" in cells:  # a row that names a page needs no count
                blank = np.fromiter(cells["count"], object) == ""
                parsed.amount[blank & (parsed.page != "")] = 1
            parsed.drop(parsed.amount == counts.NO_COUNT, Reason.MALFORMED)
            if header.columns["count"] == len(header.cells) - 1:  # as in an unquoted 1,234
                spilled = [any(row[len(header.cells) :]) for row in rows]
                parsed.drop(np.array(spilled, bool), Reason.MALFORMED)

        for at in np.flatnonzero(parsed.check_times().kind == NO_EVENT).tolist():
            row = [cell.strip() for cell in rows[at]]
            if not any(row) or row == header.cells or row[0].startswith("#"):
                parsed.reason[at] = Reason.HEADER if any(row) else Reason.BLANK
        return parsed

    def _find_counts(self, rows: list[list[str]], header: TableHeader) -> None:
        """A lone column of numbers holds the counts, whatever its name, unless rows are pages."""
        lists_pages = self._kind == "upload" and header.columns.keys() & {"page", "title"}
        if lists_pages or "count" in header.columns:
            return
        names = {at: header.cells[at][:40] for at in header.numeric_columns(rows)}
        values = [at for at, name in names.items() if not _PART_OF_TIME.fullmatch(name)]
        if self._kind == "traffic" and not names and len(header.cells) == 2:
            # An export may start with a long stretch that has no values.
            others = {0, 1}.difference(header.columns.values())
            values = [at for at in others if not any("".join(row[at : at + 1]) for row in rows)]
        if len(values) == 1:
            header.columns["count"] = values[0]
        elif names:
            raise PagecastError(
                f"{self._name}: if one of the columns {list(names.values())} holds the counts, "
                "name it `count`; if each row counts once, remove them"
            )

    def _settle_decimal_mark(self, cells: dict[str, list[str]], header: TableHeader) -> None:
        """From the counts if they show it, or else from the file's separator and dates."""
        if self._decimal_comma is not None:
            return
        unclear = filter(counts.depends_on_locale, dict.fromkeys(cells["count"]))
        if not (example := next(unclear, None)):
            return
        self._decimal_comma = counts.has_decimal_comma(self._whole_column("count", header))
        if self._decimal_comma is not None:
            return
        is_european = header.delimiter != "," and any(map(_DOTTED_DATE.match, cells["time"]))
        if header.delimiter == ";" and not is_european:
            raise PagecastError(
                f"{self._name}: the count {example!r} could have thousands or decimals; "
                "set input.decimal_comma to true or false"
            )
        self._decimal_comma = is_european

    def _times(self, texts: list[str], header: TableHeader) -> Floats:
        times = Times(self._classifier.zone, self._day_first).column(texts)
        unread = (texts[at] for at in np.flatnonzero(np.isnan(times)).tolist())
        if self._day_first is None and (example := next(filter(is_ambiguous, unread), None)):
            self._settle_day_first(example, header)
            return self._times(texts, header)
        known = times[~np.isnan(times)]
        if len(known) and SPREADSHEET_DAYS[0] < known.min() <= known.max() < SPREADSHEET_DAYS[1]:
            raise PagecastError(
                f"{self._name}: {known[0]:g} looks like a spreadsheet's day number; "
                "format the time column as dates and save it again"
            )
        return times

    def _settle_day_first(self, example: str, header: TableHeader) -> None:
        """Dates such as 01/02/2026 are read in the order that more of the file's dates fit."""
        days = {text.partition(" ")[0] for text in self._whole_column("time", header)}
        lost = {
            day_first: np.isnan([time_or_nan(day, day_first=day_first) for day in days]).sum()
            for day_first in (True, False)
        }
        if lost[True] == lost[False]:
            raise PagecastError(
                f"{self._name}: {example!r} could have the day or the month first; "
                "set input.day_first to true or false"
            )
        self._day_first = bool(lost[True] < lost[False])

    def _unpack_times(self, parsed: Parsed) -> Parsed:
        """Times such as 2026121520, which have been read as epoch seconds so far."""
        rows = np.flatnonzero(parsed.kind != NO_EVENT)
        if self._has_packed_times is False or not len(rows):
            return parsed
        times = np.array(
            [packed_hour(n, self._classifier.zone) for n in parsed.time[rows].tolist()]
        )
        if self._has_packed_times is None:
            self._has_packed_times = bool(np.mean(~np.isnan(times)) >= PACKED_SHARE)
        if self._has_packed_times:
            parsed.time[rows] = times
        return parsed.check_times()


def _cells(rows: list[list[str]], header: TableHeader, role: str) -> list[str]:
    """A time that is spread over several columns is put together."""
    cells = _column(rows, header.columns[role])
    if role != "time":
        return cells
    if "date" in header.columns:
        return [
            f"{day} {time}" if re.match(r"\d\d?:", time) else time
            for day, time in zip(_cells(rows, header, "date"), cells, strict=True)
        ]
    if (at := header.place_of("hour")) is None or not any(hours := _column(rows, at)):
        return cells
    return list(map(_with_hour, cells, hours, _column(rows, header.place_of("minute"))))


def _column(rows: list[list[str]], at: int | None) -> list[str]:
    return [row[at].strip() if at is not None and at < len(row) else "" for row in rows]


def _with_hour(time: str, hour: str, minute: str) -> str:
    if not _DATE_ALONE.fullmatch(time):
        return time
    if not hour:
        return ""
    hour, minute = hour.removesuffix(".0"), minute.removesuffix(".0")
    day = f"{time[:4]}-{time[4:6]}-{time[6:]}" if time.isdecimal() else time
    return f"{day} {hour}" if ":" in hour else f"{day} {hour:0>2}:{minute:0>2}"
