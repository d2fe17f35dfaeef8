"""The header of a CSV table: where it is, its separator, and which column holds what."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from pagecast.ingest.formats.counts import is_count

HEADER_WITHIN_ROWS = 50
MAX_HEADER_LENGTH = 10_000
SAMPLE_ROWS = 100

_COLUMNS = {
    "time": "time timestamp datetime date_time published published_at pubdate date",
    "date": "date day",
    "count": "count counts uploads requests",
    "page": "page path url link",
    "title": "title headline",
    "site": "site",
    "type": "type",
}
_NO_VALUE = ("", "-", "nan", "null", "none", "undefined", "n/a")
_UNIT = re.compile(r" [A-Za-z/]+$")  # as in 1.2 K; such a column must not be passed over
_ID = re.compile(r"(?i:(^|[\W_])(uu|gu|post|page|user)?id)$|[a-z]I[dD]$")


@dataclass
class TableHeader:
    line: int  # counted from 0
    delimiter: str
    cells: list[str]
    columns: dict[str, int]  # by role

    @property
    def likeness(self) -> tuple[int, bool]:
        """How much the line looks like a header: more known names, and no numbers."""
        return len(self.columns), not any(cell[:1].isdigit() for cell in self.cells)

    def place_of(self, name: str) -> int | None:
        return next((at for at, cell in enumerate(self.cells) if cell.lower() == name), None)

    def numeric_columns(self, rows: list[list[str]]) -> list[int]:
        """The columns of unknown name that hold numbers, apart from ids and row numbers."""
        found = []
        for at, name in enumerate(self.cells):
            is_row_number = not name and at == 0
            if at in self.columns.values() or is_row_number or _ID.search(name):
                continue
            cells = (row[at].strip() for row in rows if at < len(row))
            filled = (cell for cell in cells if cell.lower() not in _NO_VALUE)
            sample = list(islice(filled, SAMPLE_ROWS))
            if sum(is_count(_UNIT.sub("", cell)) for cell in sample) > len(sample) / 2:
                found.append(at)
        return found


def count_key(row: dict[str, object], is_traffic: bool) -> str | None:
    """The key that holds the count of a row in JSON. For traffic, a lone number does."""
    is_page = not is_traffic and row.keys() & {"page", "title"}
    known = ["count"] if is_page else [*_COLUMNS["count"].split(), "value"]
    if key := next((key for key in row if key.lower() in known), None):
        return key
    others = (key for key in row if key.lower() not in ("time", "status") and not _ID.search(key))
    numbers = [key for key in others if type(row[key]) in (int, float)]
    return numbers[0] if is_traffic and len(numbers) == 1 else None


def find_header(lines: Iterable[str]) -> TableHeader | None:
    """The line that names a time column. Of several, the most like a header."""
    headers = []
    for number, line in enumerate(islice(lines, HEADER_WITHIN_ROWS)):
        for delimiter in ",;\t|":
            start = [line[:MAX_HEADER_LENGTH]]
            cells = next(csv.reader(start, delimiter=delimiter, skipinitialspace=True))
            names = [
                re.sub(r"\W+", "_", re.sub(r"\(utc\)", "", c.lower())).strip("_") for c in cells
            ]
            columns: dict[str, int] = {}
            for role, choices in _COLUMNS.items():
                at = next((names.index(name) for name in choices.split() if name in names), None)
                if at is not None and at not in columns.values():
                    columns[role] = at
            if "time" in columns:
                headers.append(TableHeader(number, delimiter, list(map(str.strip, cells)), columns))
    return max(headers, key=lambda header: header.likeness, default=None)
