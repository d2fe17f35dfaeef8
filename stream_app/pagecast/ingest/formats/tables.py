"""Uploads and traffic counts, from CSV as people save it or from JSON Lines."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pagecast.errors import PagecastError
from pagecast.events import Kind
from pagecast.ingest.formats.native import TYPES, find_updates
from pagecast.ingest.formats.times import AmbiguousDateError, parse_time, time_or_nan
from pagecast.ingest.memo import Memo
from pagecast.ingest.parsed import MAX_COUNT, NO_EVENT, Parsed, Reason
from pagecast.ingest.reader import BOM, Reader
from pagecast_models.core.arrays import Floats

HEADER_WITHIN_ROWS = 50
_COLUMNS = {
    "time": "time timestamp datetime date_time published published_at pubdate date",
    "date": "date day",
    "count": "count counts uploads requests",
    "page": "page path url link",
    "title": "title headline",
    "site": "site",
    "type": "type",
}
_NUMBER = re.compile(r"\+?\d{1,10}([.,]\d{0,20})?([eE]\+?\d\d?)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.' \u00a0\u202f\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]0+)?")


def _count(text: str) -> int:
    """Counts are whole, so 1,234 and 1.234 are both thousands. -1 if it is no count."""
    if len(text) < 20 and (grouped := _GROUPED.fullmatch(text)):
        text = text.replace(grouped[1], "")
    count = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else -1.0
    return int(count) if count.is_integer() and count <= MAX_COUNT else -1


@dataclass
class _Header:
    delimiter: str
    cells: list[str]
    columns: dict[str, int]

    @property
    def likeness(self) -> tuple[int, bool]:
        return len(self.columns), not any(cell[:1].isdigit() for cell in self.cells)


def _find_header(text: str) -> tuple[int, _Header] | None:
    """The line that names a time column, and its number. Of several, the most like a header."""
    headers = []
    for number, line in enumerate(islice(io.StringIO(text, newline=""), HEADER_WITHIN_ROWS)):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            names = [
                re.sub(r"\W+", "_", re.sub(r"\(utc\)", "", c.lower())).strip("_") for c in cells
            ]
            columns: dict[str, int] = {}
            for role, choices in _COLUMNS.items():
                at = next((names.index(name) for name in choices.split() if name in names), None)
                if at is not None and at not in columns.values():
                    columns[role] = at
            if "time" in columns:
                headers.append((number, _Header(delimiter, list(map(str.strip, cells)), columns)))
    return max(headers, key=lambda found: found[1].likeness, default=None)


class TableReader:
    """Reads one file, whole or in pieces. `kind` is the type of rows that name none.

    A CSV row that names no site is left for `Homes.place`.
    """

    def __init__(self, name: str, kind: str, reader: Reader) -> None:
        self._name, self._kind, self._reader = name, kind, reader
        self._header: _Header | None = None
        self._day_first = reader.sieve.settings.day_first
        self._is_json = False

    def read(self, data: bytes) -> Parsed:
        data = data.removeprefix(BOM)
        if self._header is None and re.search(rb"^\s*\{", data[:4096], re.MULTILINE):
            self._is_json = True
        if self._is_json or not data.strip():
            return self._reader.read(data.splitlines(), untyped=self._kind)

        text, above = data.decode(errors="replace"), 0
        if self._header is None:
            if not (found := _find_header(text)):
                raise PagecastError(
                    f"{self._name}: no `time` column; start the file with a row such as "
                    "time,count and save it as CSV in UTF-8"
                )
            above, self._header = found[0] + 1, found[1]
        lines = islice(io.StringIO(text, newline=""), above, None)
        rows = csv.reader(
            lines, delimiter=self._header.delimiter, skipinitialspace=True, strict=True
        )
        try:
            parsed = self._read_rows(list(rows), self._header)
        except csv.Error as error:
            raise PagecastError(
                f"{self._name}, line {above + rows.line_num}: {error}; mend the quotes"
            ) from None
        return Parsed.concat([Parsed.skipped(above, Reason.HEADER), parsed])

    def _read_rows(self, rows: list[list[str]], header: _Header) -> Parsed:
        sieve = self._reader.sieve
        cells = {
            role: [row[at].strip() if at < len(row) else "" for row in rows]
            for role, at in header.columns.items()
        }
        if not cells.keys() & {"count", "page", "title"}:
            self._refuse_unnamed_counts(rows, header)
        parsed = Parsed.skipped(len(rows), Reason.NONE)
        parsed.kind.fill(TYPES[self._kind].kind)
        times = cells["time"]
        if "date" in cells:
            times = [
                f"{day} {time}" if re.match(r"\d\d?:", time) else time
                for day, time in zip(cells["date"], times, strict=True)
            ]
        parsed.time = self._times(times)
        if "site" in cells:
            sites = [name and sieve.pages.site[name] for name in cells["site"]]
            parsed.site = np.fromiter(sites, object)
        if "page" in cells:
            parsed.page = sieve.pages.page.column(cells["page"])
            links = np.fromiter(map(sieve.pages.site_of_link, cells["page"]), object)
            parsed.referrer = np.where(parsed.site == "", links, "")
        if "title" in cells:
            parsed.title = np.fromiter(cells["title"], object)
            find_updates(parsed, sieve)
        if "type" in cells and self._kind == "upload":
            parsed.kind[[name.lower() == "update" for name in cells["type"]]] = Kind.UPDATE
        if "count" in cells:
            parsed.amount = Memo(_count).column(cells["count"], np.int64)
            if "page" in cells:  # a row that names a page needs no count
                blank = np.fromiter(cells["count"], object) == ""
                parsed.amount[blank & (parsed.page != "")] = 1
            parsed.drop(parsed.amount < 0, Reason.MALFORMED)
            if header.columns["count"] == len(header.cells) - 1:  # as in an unquoted 1,234
                spilled = [any(row[len(header.cells) :]) for row in rows]
                parsed.drop(np.array(spilled, bool), Reason.MALFORMED)

        for at in np.flatnonzero(parsed.check_times().kind == NO_EVENT).tolist():
            row = [cell.strip() for cell in rows[at]]
            if not any(row) or row == header.cells or row[0].startswith("#"):
                parsed.reason[at] = Reason.HEADER if any(row) else Reason.BLANK
        return parsed

    def _refuse_unnamed_counts(self, rows: list[list[str]], header: _Header) -> None:
        for at, name in enumerate(header.cells):
            sample = [row[at].strip() for row in rows[:100] if at < len(row) and any(row)]
            known = at in header.columns.values() or name.lower().endswith("id")
            if name and not known and sample and min(map(_count, sample)) >= 0:
                raise PagecastError(
                    f"{self._name}: if the column {name[:40]!r} holds the counts, name it `count`; "
                    "if each row counts once, remove it"
                )

    def _times(self, texts: list[str]) -> Floats:
        """Dates such as 01/02/2026 are read in the one order that fits the whole file."""
        zone = self._reader.sieve.zone

        def read(day_first: bool | None) -> Floats:
            return np.array([time_or_nan(text, zone, day_first) for text in texts], float)

        times = read(self._day_first)
        unread = [texts[at] for at in np.flatnonzero(np.isnan(times)).tolist()]
        if self._day_first is None and (example := next(filter(_is_ambiguous, unread), None)):
            orders = {day_first: read(day_first) for day_first in (True, False)}
            lost = {day_first: np.isnan(order).sum() for day_first, order in orders.items()}
            if lost[True] == lost[False]:
                raise PagecastError(
                    f"{self._name}: {example!r} could have the day or the month first; "
                    "set input.day_first to true or false"
                )
            self._day_first = bool(lost[True] < lost[False])
            times = orders[self._day_first]
        known = times[~np.isnan(times)]
        if len(known) and known.min() > 30_000 and known.max() < 70_000:
            raise PagecastError(
                f"{self._name}: {known[0]:g} looks like a spreadsheet's day number; "
                "format the time column as dates and save it again"
            )
        return times


def _is_ambiguous(text: str) -> bool:
    try:
        parse_time(text)
    except ValueError as error:
        return isinstance(error, AmbiguousDateError)
    return False
