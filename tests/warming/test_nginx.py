"""A real nginx `proxy_cache` before a local origin."""

import asyncio
from collections import Counter

import aiohttp
import pytest

from pagecast.demo.simulate import AGENTS, NewsSite
from pagecast.events import Batch, Kind, Lines
from pagecast.ingest.files.history import read_history
from pagecast.settings import Settings
from pagecast.settings.warming import BROWSER_ENCODINGS, WarmingSettings
from pagecast.warming.fetcher import fetcher
from pagecast.warming.warmer import Warmer
from tests.warming.helper import T0, record, replay


@pytest.fixture
async def visit(nginx):
    """A browser's request. Each host name has a cache of its own."""

    async def visit(page, host="www.example.org"):
        async with browser.get(nginx.url + page, headers={"Host": host}) as response:
            await response.read()
            return response.headers["X-Cache-Status"]

    headers = {"User-Agent": AGENTS[0], "Accept-Encoding": BROWSER_ENCODINGS}
    async with aiohttp.ClientSession(headers=headers) as browser:
        yield visit


def settings_for(nginx, **more):
    return WarmingSettings(
        target=nginx.url, host="www.example.org", ttl_s=600, rate_per_s=1000, **more
    )


async def warm(nginx, pages, **more):
    settings = settings_for(nginx, **more)
    async with fetcher(settings) as fetch:
        warmer = Warmer(settings, fetch, lambda: T0)
        warmer.offer(record(pages))
        warmer.finish()
        await warmer.run()
    return warmer.report


async def test_visitors_get_more_hits_with_warming(nginx, visit):
    """After a simulated hour, three minutes of visitors go to a warmed and an unwarmed cache."""
    events = NewsSite(T0, sessions_per_minute=20).until(T0 + 3780)
    views, hits = events[events.kind == Kind.VIEW], Counter()
    settings = settings_for(nginx)
    async with fetcher(settings) as fetch:
        warmer = Warmer(settings, fetch, lambda: now)
        warmer.finish()
        for one in replay([Batch(events, Lines())])[-13:-1]:
            now = one.time.timestamp()
            warmer.offer(one)
            await warmer.run()
            for page in views.page[(views.time >= now) & (views.time < now + 15)]:
                hits["views"] += 1
                hits["warmed"] += await visit(page) == "HIT"
                hits["unwarmed"] += await visit(page, "unwarmed.example.org") == "HIT"

    assert hits["views"] - hits["warmed"] < (hits["views"] - hits["unwarmed"]) / 2
    assert warmer.report.verdict == "working"
    assert sum(warmer.report.requests.values()) <= hits["views"] + 20


async def test_the_browsers_variant_is_warmed(origin, nginx, visit):
    origin.headers = {"Vary": "Accept-Encoding"}
    assert (await warm(nginx, ["/a"])).verdict == "working"
    assert await visit("/a") == "HIT"


@pytest.mark.parametrize(
    ("headers", "settings", "cause"),
    [
        ({"Vary": "Accept-Encoding"}, {"accept_encoding": "identity"}, "Accept-Encoding"),
        ({"Vary": "User-Agent"}, {}, "Vary: User-Agent"),
        ({"Set-Cookie": "id=1"}, {}, "Set-Cookie"),
        ({"Cache-Control": "private"}, {}, "private"),
    ],
)
async def test_warming_that_does_not_work_is_reported(origin, nginx, headers, settings, cause):
    origin.headers = headers
    report = await warm(nginx, ["/a"], **settings)
    assert report.verdict == "not_working" and cause in report.detail


async def test_a_cache_that_ignores_the_origins_headers_is_warmed(origin, nginx, visit):
    origin.headers = {"Cache-Control": "no-cache"}
    assert (await warm(nginx, ["/forced/a"])).verdict == "working"
    assert await visit("/forced/a") == "HIT"


async def test_requests_do_not_extend_a_pages_life(visit):
    """The chooser and the backtest both rest on this."""
    async with asyncio.timeout(30):
        while await visit("/brief/a") != "EXPIRED":
            await asyncio.sleep(0.1)


async def test_the_warmers_log_lines_are_no_views(nginx, visit):
    await warm(nginx, ["/a", "/b"])
    await visit("/c")
    await visit("/d")  # by its answer, /c has been logged
    log = nginx.folder / "access.log"
    assert log.read_text().count("pagecast-warm") == 4
    events = [batch.events for batch in read_history([log], [], [], Settings())]
    assert {page for e in events for page in e.page[e.kind == Kind.VIEW]} - {"/d"} == {"/c"}
