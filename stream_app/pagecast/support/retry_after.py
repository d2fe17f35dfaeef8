"""The `Retry-After` header."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz


def retry_after_s(headers: Mapping[str, str], now: float) -> float:
    """The wait that it asks for, in seconds or as a date; 0 without one."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch("[0-9]+", value):
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(mktime_tz(date) - now, 0)
    return 0
