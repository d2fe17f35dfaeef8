"""What a response's headers say about the cache that it came through."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Literal, TypeAlias

CacheStatus: TypeAlias = Literal["hit", "miss", "bypass"]
Headers: TypeAlias = Mapping[str, str]  # lower-case names; repeated fields joined by commas

STATUS_HEADERS = (
    "cf-cache-status",
    "x-vercel-cache",
    "x-cache",
    "x-cache-status",
    "x-proxy-cache",
    "x-fastcgi-cache",
    "x-litespeed-cache",
)
# A stale or revalidated copy is renewed by the request, as a missing one is.
_WORDS: dict[CacheStatus, str] = {
    "bypass": "pass|dynamic|uncacheable",
    "miss": "miss|expired|stale|updating|revalidated|refresh",
    "hit": "hit",
}


def cache_status(headers: Headers) -> CacheStatus | None:
    """Of the cache nearest to us, which is the last in a list."""
    if standard := headers.get("cache-status"):  # RFC 9211
        nearest = re.sub(r'"(\\.|[^"\\])*"', "", standard).rpartition(",")[2]
        parameters = {part.strip() for part in nearest.split(";")[1:]}
        if parameters & {"hit", "hit=?1"}:
            return "hit"
        return "bypass" if parameters & {"fwd=bypass", "stored=?0"} else "miss"
    for name in STATUS_HEADERS:
        nearest = headers.get(name, "").rpartition(",")[2].lower().partition(" from ")[0]
        for status, words in _WORDS.items():
            if re.search(words, nearest):
                return status
    return "hit" if re.fullmatch(r"0*[1-9]\d*", headers.get("age", "")) else None


def obstacle(headers: Headers) -> str:
    """Why a shared cache would not serve this response to visitors, unless told to; or ""."""
    control = headers.get("cache-control", "").lower()
    if found := re.search(r"\b(private|no-store|no-cache|s-maxage=0+)\b(?!=)", control):
        return f"the origin sends Cache-Control: {found[1]}"
    if re.search(r"\bmax-age=0+\b", control) and "s-maxage" not in control:
        return "the origin sends Cache-Control: max-age=0"
    if "set-cookie" in headers:
        return "the origin sends Set-Cookie"
    if found := re.search(r"\*|user-agent", headers.get("vary", ""), re.I):
        return f"the origin sends Vary: {found[0]}"
    return ""


def retry_after_s(headers: Headers, now: float) -> float:
    """The wait that `Retry-After` asks for, in seconds or as a date; 0 without one."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch("[0-9]+", value):
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(mktime_tz(date) - now, 0)
    return 0
