"""The real engine and the real server, under a clock that the test moves."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import requests

from pagecast.agents.publish import Broadcast
from pagecast.demo.simulate import REFERRERS, NewsSite
from pagecast.engine.messages import Arrival
from pagecast.engine.pipeline import Pipeline
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.events import Batch, Event, Events, Kind
from pagecast.host import Published, Status
from pagecast.ingest.records import read_records
from pagecast.settings import Settings
from pagecast.support import codec
from pagecast.web.server import listen, serve_on

START = 1_773_136_800  # 2026-03-10T10:00:00Z
NOW = START + 4 * 3600 + 120
SURGE_PAGE = "/science/comet-sighted"
TOKEN = "a-token-for-the-tests"
AUTH = {"authorization": f"Bearer {TOKEN}"}


def news_site():
    return NewsSite(START, sessions_per_minute=15, surge_at=NOW - 600, surge_referrers=REFERRERS)


def news_events():
    """Four simulated hours that end ten minutes into a surge, and with an upload."""
    return Events.concat([news_site().until(NOW), Events.of([Event(NOW - 1, Kind.UPLOAD)])])


def surge_goes_on(host, minutes, every=1):
    """Feed a fork of `news` with what follows. Yields each time that it has been read to."""
    site = news_site()
    site.until(NOW)
    for end in range(NOW + 60 * every, NOW + 60 * minutes + 1, 60 * every):
        host.feed(site.until(end), end)
        yield end


def clicks(start, pages, site="default"):
    """Twenty visitors walk through `pages` within a minute."""
    return [
        Event(start + 20 * step + n, site=site, visitor=f"{start}-{n}", page=page)
        for step, page in enumerate(pages)
        for n in range(20)
    ]


def copied(value):
    return codec.decode(codec.encode(value), type(value))


@dataclass
class HandHost:
    settings: Settings = field(default_factory=lambda: Settings(web={"token": TOKEN}))
    pipeline: Pipeline = field(default_factory=Pipeline)
    clock: float = START
    sites: dict = field(default_factory=dict)
    status: Status = field(default_factory=lambda: Status(ready=True, caught_up=True))
    notes: dict = field(default_factory=dict)
    submitted: list = field(default_factory=list)
    records: list = field(default_factory=list)
    broadcast: Broadcast = field(default_factory=Broadcast)
    loop: asyncio.AbstractEventLoop | None = None

    def feed(self, events, until):
        """Read `events`, and let the windows before `until` close."""
        events = events if isinstance(events, Events) else Events.of(events)
        self.clock = until + 40
        arrivals = [
            Arrival(Batch.of(events), until - 30, caught_up=True),
            *(Arrival(Batch.of(), at, caught_up=True) for at in (until - 15, self.clock)),
        ]
        records = [r for arrival in arrivals for r in self.pipeline.handle(arrival, self.settings)]
        self.records += records
        self.publish()
        if self.loop is not None:
            self.loop.call_soon_threadsafe(self.broadcast.send, records)
        return self

    def publish(self):
        copy: Forecaster = copied(self.pipeline.forecaster)
        self.status.lines = self.pipeline.router.lines
        self.sites = {
            site: Published(copy.requests.get(site), copy.uploads.get(site))
            for site in {*copy.requests, *copy.uploads}
        }

    def fork(self, **settings):
        """A host that goes on from here without disturbing this one."""
        settings = Settings(**settings) if settings else self.settings
        fork = HandHost(settings, copied(self.pipeline), self.clock, records=list(self.records))
        fork.publish()
        return fork

    def now(self):
        return self.clock

    def subscribe(self):
        return self.broadcast.subscribe()

    async def submit(self, lines):
        self.submitted.append(read_records(lines, self.settings)[0])

    async def revise(self, name, change):
        self.notes[name] = change(self.notes.get(name))

    async def recall(self, name):
        return self.notes.get(name)


class Client(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, path, **options):
        return super().request(method, self.url + path, timeout=60, **options)

    def json(self, path, **query):
        response = self.get(path, params=query)
        assert response.status_code == 200, response.text
        return response.json()


@contextmanager
def serving(host):
    """A client of `host`'s server, which runs in a thread."""
    host.loop = loop = asyncio.new_event_loop()

    def run():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(task)
        loop.run_until_complete(loop.shutdown_asyncgens())

    with listen(host.settings.web) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        task = loop.create_task(serve_on(listener, host))
        thread = threading.Thread(target=run)
        thread.start()
        try:
            with Client(url) as client:
                client.get("/healthz")
                yield client
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join()
            loop.close()
            host.loop = None
