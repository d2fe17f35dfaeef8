"""The `[warming]` table: cache warming."""

import re
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from pagecast.settings.section import Section

BROWSER_ENCODINGS = "gzip, deflate, br, zstd"
_AUTHORITY = r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?"


class WarmingSettings(Section):
    target: str | None = None  # None: nothing is fetched
    host: str | None = None  # the Host header, if not the target's
    site: str | None = None
    dry_run: bool = False
    ttl_s: int = Field(60, ge=15, le=86_400)  # assumed until the cache shows its own
    origin_budget: float = Field(0.25, gt=0, le=1000)  # renders added for each of the visitors'
    budget: float = Field(1.0, gt=0, le=1000)  # requests for each page view
    rate_per_s: float = Field(2.0, ge=0.01, le=1000)
    concurrency: int = Field(2, ge=1, le=64)
    timeout_s: float = Field(10.0, gt=0, le=300)
    slow_s: float = Field(2.0, gt=0)
    max_body_bytes: int = Field(10 * 2**20, ge=1024)
    accept_encoding: str = Field(BROWSER_ENCODINGS, pattern=r"^[ -~]+$")
    max_pages: int = Field(2000, ge=0, le=50_000)  # that are candidates, beyond `forecast.top`
    prefetch_waste: float = Field(3.0, gt=0, le=100)  # wasted prefetches that a click is worth
    min_visitors: int = Field(3, ge=2, le=20)
    deny: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()

    @field_validator("target")
    @classmethod
    def _origin_only(cls, target: str | None) -> str | None:
        if target is None:
            return None
        if not re.fullmatch(f"https?://{_AUTHORITY}/?", target, re.I) or urlsplit(target).port == 0:
            raise ValueError("give a scheme and a host only, as in https://www.example.org")
        return target.rstrip("/").lower()

    @field_validator("host")
    @classmethod
    def _host_only(cls, host: str | None) -> str | None:
        if host is not None and not re.fullmatch(_AUTHORITY, host):
            raise ValueError("give a host name only, as in www.example.org")
        return host

    @field_validator("deny", "allow")
    @classmethod
    def _path_patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            if not pattern.startswith(("/", "*")):
                raise ValueError(f"{pattern!r} matches no page; start with / or *, as in /drafts/*")
        return patterns
