"""What an answer says about the cache that it came through."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import TypeAlias

from pagecast.cache_status import CacheStatus, read_status
from pagecast.settings.warming import BROWSER_ENCODINGS, WarmingSettings
from pagecast.warming.copies import Sighting
from pagecast.warming.report import Outcome

# Lower-case names, in the order in which each last came; repeated fields are joined by commas.
Headers: TypeAlias = Mapping[str, str]

EDGE_HEADERS = (
    "cf-cache-status",
    "x-vercel-cache",
)  # of networks that no other cache stands before
NGINX_HEADERS = ("x-cache-status", "x-proxy-cache", "x-fastcgi-cache")  # it passes Age on unchanged
STATUS_HEADERS = (
    *EDGE_HEADERS,
    *NGINX_HEADERS,
    *("cache-status", "x-cache", "x-varnish", "x-litespeed-cache"),
)
_SECONDS = r"(\d{1,9})"


@dataclass(frozen=True)
class Answer:
    status: int = 0  # 0: there was none, and `error` says why
    headers: Headers = field(default_factory=dict)
    too_large: bool = False
    error: str = ""


def outcome(answer: Answer) -> tuple[Outcome, str]:
    """What came of a request, and the reason if it was no good."""
    code = answer.status
    if not code:
        return "failed", answer.error
    if code >= 300:
        kind: Outcome = "overloaded" if code == 429 or code >= 500 else "refused"
        hint = " (is warming.target the address that visitors end up at?)" if code < 400 else ""
        return kind, f"the target answers {code}{hint}"
    if answer.too_large:
        return "refused", "the body is larger than warming.max_body_bytes"
    match cache_status(answer.headers):
        case CacheStatus.HIT:
            return "already_cached", ""
        case CacheStatus.STALE:
            return "refreshed", ""
        case CacheStatus.EXPIRED | CacheStatus.MISS:
            return "filled", ""
        case CacheStatus.BYPASS:
            return "uncacheable", obstacle(answer.headers) or "the cache passes them through"
    reason = obstacle(answer.headers)
    return "uncacheable" if reason else "unknown", reason


def why_missed(answer: Answer, settings: WarmingSettings) -> str:
    """Why a page that `answer` should have cached was a miss again."""
    varies = "accept-encoding" in answer.headers.get("vary", "").lower()
    if varies and settings.accept_encoding != BROWSER_ENCODINGS:
        return "the cache varies by Accept-Encoding, and warming.accept_encoding is no browser's"
    return obstacle(answer.headers) or "a second request was a miss too"


def cache_status(headers: Headers) -> CacheStatus:
    return _nearest(headers)[1]


def sighting(answer: Answer) -> Sighting:
    """All that a good answer shows of the cache."""
    headers = answer.headers
    name, status = _nearest(headers)
    age = None if name in NGINX_HEADERS else re.fullmatch(_SECONDS, headers.get("age", ""))
    declared = _declared_lifetime_s(headers), _directive(headers, "stale-while-revalidate")
    hides_stale = "x-varnish" in headers and name not in (*NGINX_HEADERS, *EDGE_HEADERS)
    return Sighting(status, float(age[0]) if age else None, declared, hides_stale)


def _nearest(headers: Headers) -> tuple[str, CacheStatus]:
    """The header of the cache nearest to us, and what it says. Each cache adds its own last."""
    last_first = [name for name in headers if name in STATUS_HEADERS][::-1]
    for name in sorted(last_first, key=lambda name: name not in EDGE_HEADERS):
        if status := _status(name, headers[name]):
            return name, status
    has_aged = re.fullmatch(r"0*[1-9]\d*", headers.get("age", ""))
    return "", CacheStatus.HIT if has_aged else CacheStatus.UNKNOWN


def _status(name: str, value: str) -> CacheStatus:
    if name == "x-varnish":  # this request's number and, on a hit, that of the one that filled
        numbers = value.rpartition(",")[2].split()
        return CacheStatus.HIT if len(numbers) > 1 else CacheStatus.MISS
    if name != "cache-status":
        return read_status(value)
    nearest = re.sub(r'"(\\.|[^"\\])*"', "", value).rpartition(",")[2]  # RFC 9211
    parameters = {part.strip() for part in nearest.split(";")[1:]}
    if parameters & {"hit", "hit=?1"}:
        is_stale = any(one.startswith("ttl=-") for one in parameters)
        return CacheStatus.STALE if is_stale else CacheStatus.HIT
    if parameters & {"fwd=bypass", "stored=?0"}:
        return CacheStatus.BYPASS
    return CacheStatus.EXPIRED if "fwd=stale" in parameters else CacheStatus.MISS


def _directive(headers: Headers, name: str) -> float | None:
    found = re.search(rf'\b{name}="?{_SECONDS}', headers.get("cache-control", ""), re.I)
    return float(found[1]) if found else None


def _declared_lifetime_s(headers: Headers) -> float | None:
    """In the order of RFC 9111, section 4.2.1. A cache may have been told to ignore it."""
    for name in "s-maxage", "max-age":
        if (seconds := _directive(headers, name)) is not None:
            return seconds or None
    if "age" not in headers:  # then Date may be the cache's own, and not the time of the render
        return None
    try:
        expires, date = (
            parsedate_to_datetime(headers.get(name, "")) for name in ("expires", "date")
        )
        return max((expires - date).total_seconds(), 0) or None
    except (ValueError, TypeError, OverflowError):
        return None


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
