"""What the warmer assumes of nginx and Varnish, and of their logs."""

import asyncio

import aiohttp
import pytest

from pagecast.cache_status import CacheStatus
from pagecast.demo.simulate import AGENTS
from pagecast.events import Kind
from pagecast.ingest.files.history import read_history
from pagecast.settings import Settings
from pagecast.settings.warming import WarmingSettings
from pagecast.warming import answers
from pagecast.warming.fetcher import fetcher
from pagecast.warming.warmer import Warmer
from tests.services.caches import Nginx, Varnish
from tests.services.server import Missing
from tests.warming.helper import record, until

PLAIN, STALE = "plain.example.org", "stale.example.org"


@pytest.fixture(params=[Nginx, Varnish])
async def cache(request, origin, tmp_path):
    try:
        server = request.param(
            tmp_path, int(origin.url.rpartition(":")[2]), [PLAIN, STALE], ttl_s=4
        )
    except Missing as error:
        pytest.skip(str(error))
    await asyncio.to_thread(server.start)
    yield server
    server.kill()


async def test_the_nearest_cache_is_read_and_stale_serving_is_seen(origin, cache):
    origin.headers = {"X-Cache": "MISS"}
    settings = WarmingSettings(target=cache.url, host=STALE, rate_per_s=1000)
    async with fetcher(settings) as fetch:
        warmer = Warmer(settings, fetch)
        warmer.offer(record(["/a"]))
        assert await warmer.warm_now("/a") == "filled"
        assert warmer.report.verdict == "working"
        await asyncio.sleep(5.1)  # its lifetime
        assert await warmer.warm_now("/a") == "refreshed"
        assert warmer.report.stale_s > 0

        await until(lambda: len(origin.paths) == 2)
        await asyncio.to_thread(cache.empty, STALE)
        assert answers.cache_status((await fetch("/a", False)).headers) == CacheStatus.MISS


async def test_the_status_is_read_from_the_log(cache):
    log, headers = cache.access_log(PLAIN), {"Host": PLAIN, "User-Agent": AGENTS[0]}
    if isinstance(cache, Varnish):
        cache.start_log(PLAIN)

    def statuses():
        settings = Settings(input={"format": cache.log_format})
        events = [batch.events for batch in read_history([log], [], [], settings)]
        return [CacheStatus(one) for e in events for one in e.cache[e.kind == Kind.VIEW]]

    async with aiohttp.ClientSession(headers=headers) as browser, asyncio.timeout(60):
        while not (log.exists() and log.stat().st_size):  # varnishncsa takes a moment to attach
            await (await browser.get(f"{cache.url}/logo.png")).read()
            await asyncio.sleep(0.1)
        for page in "/a", "/a", "/b":
            await (await browser.get(cache.url + page)).read()
    await until(lambda: "/b " in log.read_text())
    assert statuses() == [CacheStatus.MISS, CacheStatus.HIT, CacheStatus.MISS]
