import asyncio
import socket

import pytest
from pydantic import ValidationError

from pagecast.errors import PagecastError
from pagecast.settings import Settings
from pagecast.web import server
from pagecast.web.app import create_app
from tests.web.helper import AUTH, TOKEN, HandHost, serving

UPLOAD = {"type": "upload", "page": "/new"}
READS = ["/v1/visits", "/v1/status", "/v1/next?page=/", "/metrics", "/openapi.json"]


@pytest.fixture(scope="module")
def client():
    with serving(HandHost()) as client:
        yield client


@pytest.mark.parametrize("path", READS)
def test_this_machine_reads_without_the_token(client, path):
    assert client.get(path).status_code == 200


@pytest.mark.parametrize("offered", ["", "Bearer", "Bearer wrong", f"Basic {TOKEN}", "Bearer é"])
def test_writing_needs_the_token(client, offered):
    refused = client.post("/v1/events", json=UPLOAD, headers={"authorization": offered})
    assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
    assert client.post("/v1/events", json=UPLOAD, headers=AUTH).status_code == 202


def test_with_no_token_set_nobody_writes():
    host = HandHost(Settings())
    with serving(host) as client:
        refused = client.post("/v1/events", json=UPLOAD, headers={"authorization": "Bearer "})
    assert refused.status_code == 403
    assert "web.token" in refused.json()["detail"]
    assert not host.submitted


@pytest.mark.parametrize("name", ["other.example", "localhost.other.example", "127.0.0.1.example"])
def test_a_name_pointed_at_loopback_reads_only_with_the_token(client, name):
    assert client.get("/v1/visits", headers={"host": name}).status_code == 401
    assert client.get("/v1/visits", headers={"host": name, **AUTH}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"},
        {"sec-fetch-site": "same-site", "sec-fetch-dest": "iframe"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document", "origin": "null"},
    ],
)
def test_other_origins_are_refused_even_with_the_token(client, headers):
    assert client.get("/v1/visits", headers=headers | AUTH).status_code == 403
    assert client.post("/v1/events", json=UPLOAD, headers=headers | AUTH).status_code == 403


def test_a_link_from_elsewhere_opens_the_dashboard(client):
    page = client.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_single_views_need_the_token(client):
    assert client.get("/v1/stream?types=next_page").status_code == 401
    with client.get("/v1/stream?types=next_page", headers=AUTH, stream=True) as response:
        assert response.status_code == 200


def test_off_loopback_only_health_and_the_empty_dashboard_are_open(monkeypatch):
    monkeypatch.setattr(server, "create_app", lambda context, loopback: create_app(context, False))
    with serving(HandHost()) as client:
        assert {client.get(path).status_code for path in READS} == {401}
        assert {client.get(path, headers=AUTH).status_code for path in READS} == {200}
        public = ["/", "/healthz", "/readyz", "/static/main.js"]
        assert {client.get(path).status_code for path in public} == {200}


async def test_a_public_address_needs_a_token(monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(PagecastError, match=r"set web\.token"):
        await server.serve(HandHost(Settings(web={"host": "0.0.0.0", "port": 0})))


async def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(PagecastError, match=f"port {port}: Address already in use"):
            await asyncio.wait_for(server.serve(HandHost(Settings(web={"port": port}))), 30)


def test_a_weak_token_is_refused():
    with pytest.raises(ValidationError, match="16 or more"):
        Settings(web={"token": "secret"})
