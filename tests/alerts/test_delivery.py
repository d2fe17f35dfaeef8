"""The notifier, against a receiver on loopback and a real Alertmanager."""

import asyncio
import shutil
import socket
import time
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from pagecast.alerts import destinations
from pagecast.alerts.notifier import Notifier
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.host import Published
from pagecast.settings import Settings
from tests.alerts.ledgers import judge
from tests.services.server import Server, free_ports

PAGE = "/a<!channel>&@here"


class Host:
    def __init__(self, **alerts):
        self.settings, self.notes, self.leader = Settings(alerts=alerts), {}, True
        self.rounds = 0
        self.stream = RequestForecaster("shop", time=int(time.time()) - 10)
        self.sites, self.now = {"shop": Published(self.stream)}, time.time

    def forecast(self, views):
        self.stream.time += 1
        judge(self.stream.alerts, self.stream.time, views, page=PAGE)

    async def settled(self):
        """Wait until the notifier has gone through a whole round that began after this call."""
        rounds = self.rounds
        await until(lambda: self.rounds >= rounds + 2)

    async def leads(self, duty):
        self.rounds += 1
        return self.leader

    async def recall(self, name):
        return self.notes.get(name)

    async def remember(self, name, note):
        self.notes[name] = note


def notifying(host):
    return Notifier(host, host.settings)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.05)


@pytest.fixture
async def receiver():
    class Receiver:
        def __init__(self):
            self.bodies, self.refusals, self.times = [], [], []

        async def post(self, request):
            self.times.append(time.monotonic())
            if self.refusals:
                return self.refusals.pop(0)
            self.bodies.append(await request.json())
            return web.Response()

    receiver, app, (port,) = Receiver(), web.Application(), free_ports(1)
    receiver.url = f"http://127.0.0.1:{port}/T0/secret"
    app.router.add_post("/T0/secret", receiver.post)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    yield receiver
    await runner.cleanup()


async def test_flapping_and_a_lost_post_give_one_firing_and_one_resolution(receiver, caplog):
    host = Host(webhook=receiver.url)
    receiver.refusals.append(web.Response(status=502))
    async with notifying(host):
        host.forecast(101)
        await until(lambda: receiver.times)
        for views in 99, 102, 98, 70:
            host.forecast(views)
        await until(lambda: len(receiver.bodies) == 2)
        await host.settled()
    assert [(b["status"], b["page"]) for b in receiver.bodies] == [
        ("firing", PAGE),
        ("resolved", PAGE),
    ]
    assert "status 502" in caplog.text
    assert "secret" not in caplog.text


async def test_a_restart_repeats_nothing_and_forgets_nothing(receiver):
    host = Host(webhook=receiver.url)
    host.forecast(150)
    async with notifying(host):
        await until(lambda: receiver.bodies)
        await host.settled()
    host.forecast(0)
    async with notifying(host):
        await until(lambda: len(receiver.bodies) == 2)
    assert [body["status"] for body in receiver.bodies] == ["firing", "resolved"]


@pytest.mark.parametrize("excuse", ["catching up", "another worker leads"])
async def test_nothing_is_sent_while(receiver, excuse):
    host = Host(webhook=receiver.url)
    host.leader = excuse == "catching up"
    host.stream.time -= 3600 * host.leader
    host.forecast(150)
    async with notifying(host):
        await host.settled()
        assert receiver.times == []
        host.leader, host.stream.time = True, int(time.time())
        await until(lambda: receiver.bodies)


async def test_slack_gets_plain_text_after_the_pause_it_asked_for(receiver):
    host = Host(slack=receiver.url)
    receiver.refusals.append(web.Response(status=429, headers={"Retry-After": "2"}))
    host.forecast(150)
    async with notifying(host):
        await until(lambda: receiver.bodies)
    (body,) = receiver.bodies
    assert receiver.times[1] - receiver.times[0] >= 2
    assert body["blocks"][0]["text"]["type"] == "plain_text"
    assert "/a&lt;!channel&gt;&amp;@here" in body["blocks"][0]["text"]["text"]
    assert "<" not in body["text"]


class Alertmanager(Server):
    def __init__(self, folder, webhook):
        super().__init__(folder)
        program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
        if program is None:
            pytest.skip("needs Alertmanager: apt-get install prometheus-alertmanager")
        shipped = (Path(__file__).parents[2] / "deploy/alertmanager.yml").read_text()
        config = self.folder / "config.yml"
        config.write_text(shipped.replace("http://127.0.0.1:5001/", webhook))
        (self.port,) = free_ports(1)
        self.command = [
            program,
            f"--config.file={config}",
            f"--storage.path={self.folder}",
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--cluster.listen-address=",
        ]

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


async def test_alertmanager_gets_renews_and_resolves_an_alert(receiver, tmp_path, monkeypatch):
    monkeypatch.setattr(destinations, "RENEW_S", 3)
    with Alertmanager(tmp_path, receiver.url) as server:
        url, (dead_port,) = f"http://127.0.0.1:{server.port}", free_ports(1)
        host = Host(alertmanager=[f"http://127.0.0.1:{dead_port}", url])

        async def active():
            async with aiohttp.ClientSession() as client, client.get(f"{url}/api/v2/alerts") as got:
                return await got.json()

        host.forecast(150)
        async with notifying(host), asyncio.timeout(90):
            await until(lambda: receiver.bodies)
            (first,) = await active()
            while (renewed := (await active())[0])["endsAt"] == first["endsAt"]:
                await asyncio.sleep(0.2)
            host.forecast(0)
            await until(lambda: len(receiver.bodies) == 2)
            assert await active() == []

    assert renewed["endsAt"] > first["endsAt"]
    assert renewed["startsAt"] == first["startsAt"]
    firing, resolved = (body["alerts"][0] for body in receiver.bodies)
    assert (firing["status"], resolved["status"]) == ("firing", "resolved")
    assert firing["labels"] == resolved["labels"]
    assert firing["labels"]["page"] == PAGE
