import asyncio
from contextlib import asynccontextmanager

import msgspec
import pytest

from pagecast.errors import PagecastError
from pagecast.warming.record_filter import RecordFilter
from pagecast.warming.report import Report
from pagecast.warming.service import Warming
from tests.warming.helper import T0, UNSAFE, StubHost, record, until, warm_only


@asynccontextmanager
async def serving(origin, leader=True):
    host = StubHost(warm_only(warming={"target": origin.url, "rate_per_s": 1000}))
    host.leader = leader
    task = asyncio.create_task(Warming(host, host.settings).run())
    yield host
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_nothing_happens_without_a_target():
    host = StubHost(warm_only())
    async with Warming(host, host.settings):
        await asyncio.sleep(0)
    assert host.notes == {}


async def test_a_target_without_warm_records_is_an_error():
    settings = warm_only(forecast={"emit": ["visits"]}, warming={"target": "http://127.0.0.1"})
    with pytest.raises(PagecastError, match="warm records"):
        Warming(StubHost(settings), settings)


async def test_only_safe_current_pages_of_the_site_are_fetched_and_reported(origin):
    async with serving(origin) as host:
        for one in record(["/old"], T0 - 600), record(["/theirs"], site="shop.example.net"):
            host.queue.put_nowait([one])
            await asyncio.sleep(0.3)
        host.queue.put_nowait([record(UNSAFE, T0 - 30)])
        await until(lambda: b'"unknown":1' in host.notes.get("warming", b""))
    report = msgspec.json.decode(host.notes["warming"], type=Report)
    assert origin.paths == ["/news/1"]
    assert (report.site, report.updated_at, report.verdict) == ("default", T0, "unknown")


async def test_only_the_leader_warms(origin):
    async with serving(origin, leader=False) as host:
        host.queue.put_nowait([record(["/first"], T0 - 15)])
        await asyncio.sleep(0.5)
        assert (origin.paths, host.notes) == ([], {})
        host.leader = True
        await until(lambda: host.notes)
        host.queue.put_nowait([record(["/second"])])
        await until(lambda: origin.paths)
    assert origin.paths == ["/second"]


@pytest.mark.parametrize(
    ("warming", "sites"),
    [
        ({"target": "https://www.example.org"}, {"www.example.org"}),
        ({"target": "http://127.0.0.1", "host": "www.example.org:80"}, {"www.example.org"}),
        ({"target": "https://www.example.org", "site": "blog"}, {"blog"}),
        ({"target": "http://127.0.0.1"}, {"default"}),
    ],
)
def test_a_target_applies_to_one_site(warming, sites):
    names = ["blog", "www.example.org", "default"] * 2
    records = [record(["/"], T0 + number, name) for number, name in enumerate(names)]
    assert {
        one.site for one in RecordFilter(warm_only(warming=warming)).current(records, T0)
    } == sites


def test_a_repeated_record_earns_nothing():
    assert len(RecordFilter(warm_only()).current([record(["/"])] * 2, T0)) == 1
