"""Records, histories and a clock for the warming tests."""

import asyncio
import selectors

from pagecast.engine.pipeline import Pipeline
from pagecast.events import Batch, Event
from pagecast.records import Warm
from pagecast.records.base import header
from pagecast.records.warm import WarmPage
from pagecast.settings import Settings

T0 = 1_773_100_800
UNSAFE = ["/shop?add-to-cart=7", "/logout", "/%6Cogout", "//other.example.net/x", "/news/1"]


def record(pages, time=T0, site="default", probability=0.5, **fields):
    chances = pages if isinstance(pages, dict) else dict.fromkeys(pages, probability)
    entries = [WarmPage(page, chance) for page, chance in chances.items()]
    return Warm(**header("warm", site, time), pages=entries, **fields)


def warm_only(**tables):
    forecast = {"emit": ["warm"], **tables.pop("forecast", {})}
    return Settings.model_validate({"forecast": forecast, **tables})


def replay(events, settings=None, pipeline=None):
    batches = [Batch.of(sorted(events))] if isinstance(events[0], Event) else events
    steps = (pipeline or Pipeline()).replay(batches, settings or warm_only())
    return [one for records in steps for one in records]


def view(at_s, visitor, page):
    return Event(T0 + at_s, visitor=visitor, page=page)


def background(until_s, every_s=20):
    """A new visitor of the front page, again and again."""
    return [view(at, f"passer-{at}", "/") for at in range(0, until_s, every_s)]


def chances(records, at_s):
    (found,) = (one for one in records if one.time.timestamp() == T0 + at_s)
    return {entry.page: entry.probability for entry in found.pages}


def listed(records):
    return {entry.page for one in records for entry in one.pages}


class _Skipper(selectors.DefaultSelector):
    time = 0.0

    def select(self, timeout=None):
        self.time += max(timeout, 1e-6) if timeout else 0
        return super().select(0)


def in_virtual_time(coroutine):
    """Run on a loop whose clock starts at 0 and jumps over every sleep. Not for sockets."""
    selector = _Skipper()
    loop = asyncio.SelectorEventLoop(selector)
    loop.time = lambda: selector.time
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(coroutine)


class StubHost:
    """What `serve` needs of a host, with a clock that the test sets."""

    def __init__(self, settings):
        self.settings, self.time, self.leader = settings, T0, True
        self.notes, self.queue = {}, asyncio.Queue()

    def now(self):
        return self.time

    async def subscribe(self):
        while True:
            yield await self.queue.get()

    async def recall(self, name):
        return self.notes.get(name)

    async def remember(self, name, note):
        self.notes[name] = note

    async def leads(self, duty):
        return self.leader


async def until(condition, timeout_s=60):
    async with asyncio.timeout(timeout_s):
        while not condition():
            await asyncio.sleep(0.02)
