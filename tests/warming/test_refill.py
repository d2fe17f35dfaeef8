"""Asking for a refill: by POST, and by `pagecast warm --now`."""

import asyncio
import json

import pytest

from pagecast.events import Event
from pagecast.records import to_json_lines
from pagecast.settings import Settings
from pagecast.warming.service import REFILL
from tests.warming.helper import T0, UNSAFE, record, until
from tests.warming.test_command import finish, start
from tests.warming.test_service import serving as warming
from tests.warming.twins import zipf_views
from tests.web.helper import AUTH, TOKEN, HandHost, serving


class Noting(HandHost):
    async def remember(self, name, note):
        self.notes[name] = note


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setenv("PAGECAST_WARMING__RATE_PER_S", "1000")


def test_a_post_needs_the_token_and_a_target():
    for warming_settings, status in ({}, 409), ({"target": "http://127.0.0.1"}, 202):
        host = Noting(Settings(web={"token": TOKEN}, warming=warming_settings))
        with serving(host) as client:
            assert client.post("/v1/warming/refill").status_code == 401
            assert client.post("/v1/warming/refill", headers=AUTH).status_code == status
        assert (REFILL in host.notes) == (status == 202)


async def test_the_leader_takes_up_a_request_that_any_worker_noted(origin):
    async with warming(origin) as host:
        host.queue.put_nowait([record(["/a"])])
        await until(lambda: b'"unknown":1' in host.notes.get("warming", b""))
        host.time = T0 + 15
        host.queue.put_nowait([record(["/a", "/b"], T0 + 15)])
        await until(lambda: "/b" in origin.paths)
        assert origin.paths == ["/a", "/b"]
        host.notes[REFILL] = json.dumps(T0 + 15.0).encode()
        await until(lambda: b'"refills":1' in host.notes.get("warming", b""))
        await until(lambda: origin.paths.count("/a") == 2)


async def test_now_warms_past_the_top_in_order_of_demand_and_within_the_budget(
    nginx, origin, tmp_path, quick
):
    views = [Event(at, visitor=str(at), page=page) for at, page in zipf_views(0, 1200)]
    host = HandHost(Settings(forecast={"emit": ["warm"]}), clock=T0).feed(views, T0 + 1200)

    def ask():
        with serving(host) as client:
            words = "--now", "--from", client.url, "--target", nginx.url

            async def run():
                return await finish(await start(tmp_path, *words))

            return asyncio.run(run())

    code, out, _ = await asyncio.to_thread(ask)
    assert (code, json.loads(out)["verdict"]) == (0, "working")
    ranks = [int(path[1:]) for path in origin.paths]
    assert 120 < len(set(ranks)) == len(ranks) < 250 and max(ranks[:10]) < 20


async def test_now_takes_old_records_but_only_safe_pages(origin, tmp_path):
    process = await start(tmp_path, "--now", "-", "--target", origin.url)
    assert (await finish(process, to_json_lines([record(UNSAFE)])))[0] == 0
    assert origin.paths == ["/news/1"]


async def test_now_gives_up_on_pages_that_are_not_cached(origin, tmp_path, quick):
    origin.headers = {"Cache-Control": "private"}
    process = await start(tmp_path, "--now", "-", "--target", origin.url)
    pages = [f"/{number}" for number in range(100)]
    code, out, _ = await finish(process, to_json_lines([record(pages)]))
    assert code == 1 and "private" in out and len(origin.paths) <= 4


async def test_now_says_when_there_is_nothing_to_warm(tmp_path):
    code, _, err = await finish(await start(tmp_path, "--now", "-", "--dry-run"))
    assert code == 1 and "no page to warm" in err
