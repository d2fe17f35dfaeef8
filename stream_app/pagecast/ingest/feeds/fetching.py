"""One conditional request for a feed or sitemap."""

import asyncio
from dataclasses import dataclass
from http import HTTPStatus
from math import isnan
from typing import TYPE_CHECKING

from pagecast.ingest.feeds.entries import Document, FeedError, check_size, parse_feed
from pagecast.ingest.feeds.news import Memory
from pagecast.ingest.formats.times import time_or_nan

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession

TIMEOUT_S = 30
MAX_REDIRECTS = 5
USER_AGENT = "pagecast-feeds (bot)"
DEFAULT_WAIT_S = 300  # after a 429 that does not say how long
MAX_WAIT_S = 86_400


class BusyError(FeedError):
    """The server asks to be left alone for a while."""

    def __init__(self, status: int, wait_s: float) -> None:
        super().__init__(f"it answered {status}; its host is left alone for {wait_s:.0f} s")
        self.wait_s = wait_s


@dataclass
class FetchedFeed:
    document: Document
    url: str  # after redirects
    etag: str
    modified: str


def open_session() -> "ClientSession":
    import aiohttp

    timeout = aiohttp.ClientTimeout(total=TIMEOUT_S)
    return aiohttp.ClientSession(timeout=timeout, headers={"User-Agent": USER_AGENT})


async def fetch(
    session: "ClientSession", url: str, memory: Memory, now: float
) -> FetchedFeed | None:
    """None if it has not changed. Raises `FeedError`."""
    import aiohttp

    conditions = {"If-None-Match": memory.etag, "If-Modified-Since": memory.modified}
    headers = {name: value for name, value in conditions.items() if value}
    body = bytearray()
    try:
        async with session.get(url, headers=headers, max_redirects=MAX_REDIRECTS) as response:
            if response.status == HTTPStatus.NOT_MODIFIED and headers:
                return None
            _check_status(response, now)
            async for piece in response.content.iter_any():
                body += piece
                check_size(len(body))
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        # The error's text holds the address, which may hold a token.
        raise FeedError(f"it could not be fetched ({type(error).__name__})") from None
    url = str(response.url.with_user(None).with_query(None))
    document = await asyncio.to_thread(parse_feed, bytes(body), url, response.charset)
    validators = (response.headers.get(name, "") for name in ("ETag", "Last-Modified"))
    return FetchedFeed(document, url, *(value if value.isascii() else "" for value in validators))


def _check_status(response: "ClientResponse", now: float) -> None:
    """`Retry-After` is a number of seconds, or a date (RFC 9110, 10.2.3)."""
    if response.status == HTTPStatus.OK:
        return
    after = response.headers.get("Retry-After", "").strip()
    wait_s = float(after) if after.isdecimal() else time_or_nan(after) - now
    if isnan(wait_s) and response.status == HTTPStatus.TOO_MANY_REQUESTS:
        wait_s = DEFAULT_WAIT_S
    if wait_s > 0:
        raise BusyError(response.status, min(wait_s, MAX_WAIT_S))
    raise FeedError(f"it answered {response.status}")
