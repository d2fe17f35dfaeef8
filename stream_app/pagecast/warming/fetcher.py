"""GET a page from the target as a new visitor's browser would, and from nowhere else."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeAlias

import aiohttp
from yarl import URL

from pagecast.settings.warming import BROWSER_ENCODINGS, WarmingSettings
from pagecast.warming.answers import Answer
from pagecast.warming.hints import as_url

# Readers skip log lines with "pagecast-warm", so warming never feeds the model.
USER_AGENT = "Mozilla/5.0 (compatible; pagecast-warm)"
# A check differs as the next visitor would, so it misses if only our own variant was cached.
CHECK_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; pagecast-warm; check)",
    "Accept-Encoding": BROWSER_ENCODINGS,
}


Fetch: TypeAlias = Callable[[str, bool], Awaitable[Answer]]  # a page, and whether it is a check


@asynccontextmanager
async def fetcher(settings: WarmingSettings) -> AsyncIterator[Fetch]:
    """No cookies, no redirects, and no proxy or credentials from the environment."""
    headers = {
        "User-Agent": USER_AGENT,
        "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
        "Accept-Encoding": settings.accept_encoding,
    }
    server_name = None
    if settings.host:
        headers["Host"] = settings.host
        if str(settings.target).startswith("https:"):
            server_name = URL(f"//{settings.host}").host

    async def fetch(page: str, check: bool) -> Answer:
        try:
            async with session.get(
                URL(f"{settings.target}{as_url(page)}", encoded=True),
                headers=CHECK_HEADERS if check else None,
                allow_redirects=False,
                server_hostname=server_name,
            ) as response:
                return await _read(response, settings.max_body_bytes)
        except TimeoutError:
            return Answer(error=f"no answer within {settings.timeout_s:g} s")
        except aiohttp.ClientConnectorError as error:
            return Answer(error=str(error))
        except aiohttp.ClientError as error:
            return Answer(error=f"the answer was broken ({type(error).__name__})")

    async with aiohttp.ClientSession(
        headers=headers,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=settings.timeout_s),
        auto_decompress=False,
        trust_env=False,
    ) as session:
        yield fetch


async def _read(response: aiohttp.ClientResponse, max_bytes: int) -> Answer:
    """A cache may drop what its client did not wait for, so the body is read, then discarded."""
    headers: dict[str, str] = {}
    for name, value in response.headers.items():
        earlier = headers.pop(name.lower(), None)
        headers[name.lower()] = value if earlier is None else f"{earlier}, {value}"
    size = 0
    async for chunk in response.content.iter_any():
        size += len(chunk)
        if size > max_bytes:
            response.close()
            break
    return Answer(response.status, headers, too_large=size > max_bytes)
