"""Counts as spreadsheets and monitoring tools write them: 1234, 1,234, 1.234,5 or 956.287."""

import re
from collections.abc import Iterable
from statistics import median
from unicodedata import normalize

from pagecast.ingest.parsed import MAX_COUNT

NO_COUNT = -1
MAX_LENGTH = 40
MAX_SAMPLES = 1000
# Beside 987, a 1.234 is in the thousands: as a fraction it would be over this many times smaller.
IMPLAUSIBLE_RATIO = 30

_NUMBER = re.compile(r"\+?\d+(\.\d*)?([eE][+-]?\d\d?)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.' \u2019])\d{3}(?:\1\d{3})*(?:[.,]\d*)?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_count(text: str, decimal_comma: bool) -> int:
    """Rounded, because monitoring tools interpolate their counts. `NO_COUNT` if it is none."""
    if len(text) > MAX_LENGTH:
        return NO_COUNT
    if text.isdecimal():
        return count if (count := int(text)) <= MAX_COUNT else NO_COUNT
    text = normalize("NFKC", text)
    decimal_mark = "," if decimal_comma else "."
    if (grouped := _GROUPED.fullmatch(text)) and grouped[1] != decimal_mark:
        text = text.replace(grouped[1], "")
    if not _NUMBER.fullmatch(text := text.replace(",", ".")):
        return NO_COUNT
    return count if (count := round(float(text))) <= MAX_COUNT else NO_COUNT


def is_count(text: str) -> bool:
    return max(read_count(text, False), read_count(text, True)) != NO_COUNT


def depends_on_locale(text: str) -> bool:
    return not text.isdecimal() and read_count(text, False) != read_count(text, True)


def has_decimal_comma(column: Iterable[str]) -> bool | None:
    """What the counts themselves show. None if all of them make sense either way."""
    whole: list[int] = []
    unclear: list[str] = []
    for text in column:
        if text.isdecimal():
            if len(whole) < MAX_SAMPLES and (count := read_count(text, False)) > 0:
                whole.append(count)
        elif _EITHER_WAY.fullmatch(text):
            if len(unclear) < MAX_SAMPLES:
                unclear.append(text)
        elif (marks := [mark for mark in text if mark in ".,"]) and is_count(text):
            # The last mark is the decimal one, unless it is repeated.
            return (marks[-1] == ",") == (marks.count(marks[-1]) == 1)
    if not (whole and unclear):
        return None
    has_comma = "," in unclear[0]
    if max(whole) >= 1000:  # so this file does not group its thousands
        return has_comma
    if any(text.endswith("000") for text in unclear):  # as a fraction, it would be written whole
        return not has_comma
    as_fraction = median(float(text.replace(",", ".")) for text in unclear)
    if median(whole) > IMPLAUSIBLE_RATIO * as_fraction:
        return not has_comma
    return None
