"""What an answer says about the cache that it came through."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from pagecast.settings.warming import BROWSER_ENCODINGS, WarmingSettings
from pagecast.warming.report import Outcome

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
        case "hit":
            return "already_cached", ""
        case "miss":
            return "filled", ""
        case "bypass":
            return "uncacheable", obstacle(answer.headers) or "the cache passes them through"
    reason = obstacle(answer.headers)
    return "uncacheable" if reason else "unknown", reason


def why_missed(answer: Answer, settings: WarmingSettings) -> str:
    """Why a page that `answer` should have cached was a miss again."""
    varies = "accept-encoding" in answer.headers.get("vary", "").lower()
    if varies and settings.accept_encoding != BROWSER_ENCODINGS:
        return "the cache varies by Accept-Encoding, and warming.accept_encoding is no browser's"
    return obstacle(answer.headers) or "a second request was a miss too"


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
