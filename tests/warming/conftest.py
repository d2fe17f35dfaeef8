import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.services.caches import BareNginx

NGINX_CONF = """
    access_log access.log combined;
    proxy_cache_path cache keys_zone=pages:1m;
    server {
        listen 127.0.0.1:%(port)d;
        proxy_cache pages;
        proxy_cache_key $host$request_uri;
        proxy_cache_valid 200 10m;
        add_header X-Cache-Status $upstream_cache_status;
        location / { proxy_pass %(origin)s; }
        location /brief/ { proxy_pass %(origin)s; proxy_cache_valid 200 1s; }
        location /forced/ { proxy_pass %(origin)s; proxy_ignore_headers Cache-Control; }
    }
"""


class Origin:
    """Answers 200 with `headers`, unless `routes` has a handler for the path."""

    def __init__(self):
        self.requests, self.routes, self.headers = [], {}, {}

    @property
    def paths(self):
        return [request.raw_path for request in self.requests]

    async def handle(self, request):
        self.requests.append(request)
        if request.path in self.routes:
            return await self.routes[request.path](request)
        return web.Response(text="A page.", headers=self.headers)


@pytest.fixture
async def origin():
    origin = Origin()
    async with RawTestServer(origin.handle, host="127.0.0.1") as server:
        origin.url = f"http://127.0.0.1:{server.port}"
        yield origin


@pytest.fixture
async def nginx(origin, program, tmp_path):
    program("nginx", "nginx-light")
    server = BareNginx(tmp_path / "nginx")
    server.configure(NGINX_CONF % {"port": server.port, "origin": origin.url})
    yield await asyncio.to_thread(server.start)
    server.kill()
