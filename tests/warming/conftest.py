import asyncio
import shutil
import socket

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.services.server import Server, free_ports

NGINX_CONF = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log access.log combined;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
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


class Nginx(Server):
    def __init__(self, program, folder, origin):
        super().__init__(folder)
        (self.port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{self.port}"
        (folder / "nginx.conf").write_text(NGINX_CONF % {"port": self.port, "origin": origin})
        self.command = [program, "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
async def nginx(origin, tmp_path):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        pytest.skip("needs nginx: apt-get install nginx-light")
    server = await asyncio.to_thread(Nginx(program, tmp_path / "nginx", origin.url).start)
    yield server
    server.kill()
