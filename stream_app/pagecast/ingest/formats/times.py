"""Times as servers and people write them, to epoch seconds."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from math import isnan, nan

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = {name: number for number, name in enumerate(_MONTHS.split(), 1)}
# The names that RFC 822 defines, and those of Europe, which have one meaning each.
_ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}

_NUMBER = re.compile(r"\d+(\.\d*)?(e\+?\d+)?", re.ASCII)
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(\d{4}|\d{6})?")
_PACKED_HOUR = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)([01]\d|2[0-4])?\.0")
_CLOCK = re.compile(
    r"(?:(?<=\d{4}):|(?<=\d)t|(?<![\d:]))(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?"
    rf"\s*(?:([ap])\.?m\b\.?)?\s*(?:({'|'.join(_ZONES)})\b)?\s*(?:([+-])(\d\d?):?(\d\d)?\b)?"
)
_WORD = re.compile(r"\d+|[^\W\d]+")
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|at|of")
MAX_LENGTH = 64


class AmbiguousDateError(ValueError):
    """A date such as 01/02/2026."""


def parse_time(text: str, zone: tzinfo = UTC, day_first: bool | None = None) -> float:
    """`zone` is that of a time that names none. Raises `ValueError`."""
    if text[4:5] == "-":
        try:
            return _seconds(datetime.fromisoformat(text), zone)
        except ValueError:
            pass
    text = text.strip().lower()
    if len(text) > MAX_LENGTH:
        raise ValueError("too long for a time")
    if compact := _COMPACT.fullmatch(text):
        return _seconds(datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}"), zone)
    if _NUMBER.fullmatch(text):
        return epoch_seconds(float(text))
    if text[8:9] == "t" and text[:8].isdecimal():
        return _seconds(datetime.fromisoformat(text.upper()), zone)
    return _spelled(text, zone, day_first)


def time_or_nan(text: str, zone: tzinfo = UTC, day_first: bool | None = None) -> float:
    try:
        return parse_time(text, zone, day_first)
    except ValueError:
        return nan


def is_ambiguous(text: str) -> bool:
    try:
        parse_time(text)
    except ValueError as error:
        return isinstance(error, AmbiguousDateError)
    return False


def packed_hour(number: float, zone: tzinfo) -> float:
    """The time that the digits of 2026121520 or 20261215 spell, or else NaN."""
    if not (digits := _PACKED_HOUR.fullmatch(str(number))):
        return nan
    day = time_or_nan(digits[1], zone)
    if isnan(day):
        return nan
    return (datetime.fromtimestamp(day, zone) + timedelta(hours=int(digits[2] or 0))).timestamp()


def epoch_seconds(number: float) -> float:
    """Seconds, milliseconds, microseconds or nanoseconds: only one gives a date of our age."""
    return number / (
        1e9 if number > 1e17 else 1e6 if number > 1e14 else 1e3 if number > 1e11 else 1
    )


def _seconds(moment: datetime, zone: tzinfo) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def _spelled(text: str, zone: tzinfo, day_first: bool | None) -> float:
    clock = _CLOCK.search(text)
    if clock is None:
        return datetime.combine(_date(text, day_first), time(), zone).timestamp()
    day = _date(f"{text[: clock.start()]} {text[clock.end() :]}", day_first)
    hour, minute, second, fraction, half, name, sign, hours, minutes = clock.groups("")
    if sign:
        zone = timezone(timedelta(hours=int(sign + hours), minutes=int(sign + (minutes or "0"))))
    elif name:
        zone = timezone(timedelta(hours=_ZONES[name]))
    start = time(int(hour) % 12 + 12 * (half == "p") if half else int(hour), int(minute))
    seconds = float(f"0{second}{fraction}".replace(",", "."))
    if seconds >= 61:
        raise ValueError("no such second")
    return datetime.combine(day, start, zone).timestamp() + seconds


@lru_cache(4096)
def _date(text: str, day_first: bool | None) -> date:
    words = [word for word in _WORD.findall(text) if not _FILLER.fullmatch(word)]
    numbers = [word for word in words if word.isdecimal()]
    names = [_MONTH.get(word[:3], 0) for word in words if not word.isdecimal()]
    if len(words) != 3 or len(names) > 1 or max(map(len, numbers)) > 4:
        raise ValueError("not a date")
    values = [int(number) for number in numbers]
    if len(numbers[0]) == 4:
        return date(values[0], names[0] if names else values[1], values[-1])

    year = values[-1] + (0 if len(numbers[-1]) == 4 else 1900 if values[-1] >= 70 else 2000)
    if names:
        return date(year, names[0], values[0])
    first, second = values[:2]
    if day_first is None:
        day_first = first > 12 or f"{numbers[0]}.{numbers[1]}." in text
        if not day_first and second <= 12 and first != second:
            raise AmbiguousDateError(text)
    return date(year, second, first) if day_first else date(year, first, second)
