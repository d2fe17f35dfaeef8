"""Hand the forecasters' state and records to readers without making either side wait."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import replace
from typing import Any, Generic, TypeVar

from pagecast.engine.messages import Stream
from pagecast.engine.stages.forecaster import Forecaster
from pagecast.engine.stages.requests import RequestForecaster
from pagecast.engine.stages.uploads import UploadForecaster
from pagecast.host import Published
from pagecast.records import Record
from pagecast.state.weights import fingerprint
from pagecast.support import codec

T = TypeVar("T")

SHORTEST_PAUSE_S = 0.5
BACKLOG = 256  # batches that a subscriber may fall behind


class Copier(Generic[T]):
    """Copies each stream whose time has moved, pausing longer after larger ones."""

    def __init__(self, copy: Callable[[Any], tuple[T, int]], bytes_per_s: float) -> None:
        """`copy` also returns the size in bytes."""
        self._copy, self._bytes_per_s = copy, bytes_per_s
        self._copied: dict[Stream, tuple[int, float]] = {}  # (the stream's time, not again before)

    def copies(self, forecaster: Forecaster) -> dict[Stream, T]:
        """Call it on the engine's thread: after each batch, and now and then when none comes."""
        streams: dict[Stream, RequestForecaster | UploadForecaster] = {
            **{Stream(site, "requests"): stream for site, stream in forecaster.requests.items()},
            **{Stream(site, "uploads"): stream for site, stream in forecaster.uploads.items()},
        }
        now, copies = time.monotonic(), {}
        for stream, state in streams.items():
            copied, not_before = self._copied.get(stream, (0, now))
            if state.clock != copied and now >= not_before:
                copies[stream], size = self._copy(state)
                pause_s = max(size / self._bytes_per_s, SHORTEST_PAUSE_S)
                self._copied[stream] = state.clock, now + pause_s
        return copies


def encoded(state: object) -> tuple[bytes, int]:
    """A copy for other processes that run the same code."""
    kind: Any = type(state)
    data = fingerprint(kind).encode() + codec.encode(state)
    return data, len(data)


def decoded(stream: Stream, data: bytes) -> object:
    """None for a copy that another release left: its forecaster will soon publish a new one."""
    kind: Any = RequestForecaster if stream.kind == "requests" else UploadForecaster
    stamp = fingerprint(kind).encode()
    return codec.decode(memoryview(data)[len(stamp) :], kind) if data.startswith(stamp) else None


def updated(sites: Mapping[str, Published], copies: Mapping[Stream, Any]) -> dict[str, Published]:
    """A new `Host.sites`, with these copies in place of older ones."""
    sites = dict(sites)
    for (site, kind), copy in copies.items():
        if copy is not None:
            sites[site] = replace(sites.get(site, Published()), **{str(kind): copy})
    return sites


class Broadcast:
    """`Host.subscribe`. Use it from one event loop."""

    def __init__(self) -> None:
        self._subscribers: dict[asyncio.Event, deque[list[Record]]] = {}

    def send(self, records: list[Record]) -> None:
        for ready, backlog in self._subscribers.items() if records else ():
            backlog.append(records)
            ready.set()

    async def subscribe(self) -> AsyncIterator[list[Record]]:
        ready = asyncio.Event()
        backlog = self._subscribers[ready] = deque(maxlen=BACKLOG)
        try:
            while await ready.wait():
                ready.clear()
                while backlog:
                    yield backlog.popleft()
        finally:
            del self._subscribers[ready]
