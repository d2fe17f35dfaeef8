import asyncio

import pytest
from aiohttp import web

from pagecast.settings.warming import WarmingSettings
from pagecast.support.retry_after import retry_after_s
from pagecast.warming import answers
from pagecast.warming.fetcher import fetcher
from tests.services.server import free_ports


async def fetched(target, *pages, **settings):
    async with fetcher(WarmingSettings(target=target, **settings)) as fetch:
        return [await fetch(page, False) for page in pages]


async def test_it_asks_as_a_new_visitors_browser_and_names_itself(origin, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_ports(1)[0]}")
    monkeypatch.setenv("no_proxy", "")
    origin.headers = {"Set-Cookie": "id=1"}
    target = origin.url.replace("127.0.0.1", "localhost")  # cookie jars ignore addresses
    await fetched(target, "/a%2Fb?q=%C3%A9", "/é", host="www.example.org")
    assert origin.paths == ["/a%2Fb?q=%C3%A9", "/%C3%A9"]
    headers = origin.requests[1].headers
    assert "Cookie" not in headers and "pagecast-warm" in headers["User-Agent"]
    assert headers["Host"] == "www.example.org"
    assert headers["Accept-Encoding"] == "gzip, deflate, br, zstd"


async def test_redirects_are_not_followed(origin):
    async def moved(_):
        return web.Response(status=302, headers={"Location": "/elsewhere"})

    origin.routes["/a"] = moved
    (answer,) = await fetched(origin.url, "/a")
    assert (answers.outcome(answer)[0], origin.paths) == ("refused", ["/a"])


@pytest.mark.parametrize(
    ("chunk", "timeout_s", "reason"), [(2**16, 60, "max_body_bytes"), (1, 0.3, "within 0.3 s")]
)
async def test_an_endless_body_is_cut_off(origin, chunk, timeout_s, reason):
    async def endless(request):
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(b"x" * chunk)
            await asyncio.sleep(0.01)

    origin.routes["/a"] = endless
    (answer,) = await fetched(origin.url, "/a", max_body_bytes=100_000, timeout_s=timeout_s)
    assert reason in answers.outcome(answer)[1]


async def test_a_target_that_is_down_is_an_outcome():
    (answer,) = await fetched(f"http://127.0.0.1:{free_ports(1)[0]}", "/a")
    assert answers.outcome(answer)[0] == "failed"


@pytest.mark.parametrize(
    ("name", "value", "status"),
    [
        ("x-cache-status", "EXPIRED", "expired"),
        ("x-cache-status", "STALE", "stale"),
        ("x-varnish", "32770", "miss"),
        ("x-varnish", "7, 32770 3", "hit"),
        ("cache-status", "Edge; hit; ttl=-4", "stale"),
        ("x-cache-status", "BYPASS", "bypass"),
        ("cf-cache-status", "HIT", "hit"),
        ("x-cache", "MISS, HIT", "hit"),
        ("x-cache", "HIT, MISS", "miss"),
        ("x-cache", "RefreshHit from cloudfront", "expired"),
        ("x-cache", "HIT from compass.example.org", "hit"),
        ("cache-status", 'Origin; hit, "Edge, hit"; fwd=uri-miss; stored', "miss"),
        ("cache-status", "Edge; hit; ttl=30", "hit"),
        ("cache-status", "Edge; fwd=bypass", "bypass"),
        ("age", "12", "hit"),
        ("age", "0", "unknown"),
    ],
)
def test_cache_status(name, value, status):
    assert answers.cache_status({name: value}).name.lower() == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"x-cache": "MISS", "x-cache-status": "HIT"}, "HIT"),
        ({"x-cache-status": "HIT", "x-varnish": "5", "age": "0"}, "MISS"),
        ({"x-varnish": "5 3", "age": "9", "x-cache-status": "MISS"}, "MISS"),
        ({"cf-cache-status": "HIT", "x-cache": "MISS"}, "HIT"),
    ],
)
def test_the_nearest_cache_is_believed(headers, status):
    assert answers.cache_status(headers).name == status


@pytest.mark.parametrize(
    ("control", "declared"),
    [
        ("max-age=10, s-maxage=300, stale-while-revalidate=60", (300, 60)),
        ("public, Max-Age=120", (120, None)),
        ("max-age=0", (None, None)),
        ("max-age=soon", (None, None)),
    ],
)
def test_declared_lifetimes(control, declared):
    assert answers.sighting(answers.Answer(200, {"cache-control": control})).declared == declared


@pytest.mark.parametrize(
    ("value", "wait_s"), [("30", 30), ("Thu, 01 Jan 1970 00:02:00 GMT", 20), ("-1", 0), ("soon", 0)]
)
def test_retry_after(value, wait_s):
    assert retry_after_s({"retry-after": value}, now=100) == wait_s
